#pragma once

#include <memory>

#include "learn/calibration.hpp"
#include "learn/roc.hpp"
#include "parallel/per_thread.hpp"
#include "shoal/learn/objective.hpp"
#include "shoal/learn/summary.hpp"
#include "shoal/table/row_map.hpp"

// The first output of a supervised method's map, in doubles: `probability`, or `prediction` for a
// regression. It is NaN for a row with no prediction. The metrics below are computed from it.

namespace shoal {

RowOutput raw_prediction(Index classes);

/// The likeliest class, the first among equals, or -1 if the probabilities are NaN.
Index likeliest_class(const double* probabilities, Index classes);

/// Turns scores into probabilities in place.
void softmax(double* values, Index classes);

/// One row's squared error or, for classes, its 0-1 loss.
inline double usual_loss(const double* raw, Index classes, double y) {
    if (classes == 0) return (*raw - y) * (*raw - y);
    return likeliest_class(raw, classes) == static_cast<Index>(y) ? 0 : 1;
}

struct ScoreOptions {
    bool with_curves = true;

    /// Whether undefined metrics are NaN: R² of a constant target, and a precision, recall or F1
    /// that is 0/0. Otherwise they are 0 or 1, as in scikit-learn.
    bool undefined_is_nan = false;

    /// A quantile adds `quantile`, `pinball`, `share_below` and `share_equal`, and Poisson
    /// `poisson_deviance`.
    Objective objective;
};

/// Accumulates a table's metrics block by block. The order of the blocks does not change a bit of
/// the result. A row counts by its weight.
class Scores {
public:
    /// Collective. `predictor` must give the predictions that `add` receives. It is applied only if
    /// the probabilities lie too close together for the curves to be accurate after one pass.
    Scores(const Table& table, RowMap predictor, const ScoreOptions& options = {});
    Scores(const Scores&) = delete;
    Scores& operator=(const Scores&) = delete;

    /// Threads may call it at once, with different blocks. A block that comes again is ignored.
    void add(const Block& block, const double* raw);

    /// Collective. Sets `mse`, `mae` and `r2`, or `error`, `confusion`, `precision`, `recall`,
    /// `f1`, `log_loss`, `brier`, and with curves what `RocCounter` and `CalibrationCounter` set.
    /// Also `scored_rows`, their `scored_weight` if they have weights, and `scored_on`, which is
    /// `kind`: "training", "out-of-bag", "out-of-fold" or "test".
    void finish(const std::string& kind, Record& metrics);

    /// Collective. Like `finish`, but leaves the scores that `metrics` has already as they are.
    void complete(const std::string& kind, Record& metrics);

    /// The histograms behind the curves, after `finish`.
    const RocCounter& curves() const { return roc_; }

private:
    void finish_regression(const Vector& sums, Record& metrics) const;
    void finish_confusion(Record& metrics);

    const Table& table_;
    RowMap predictor_;
    ScoreOptions options_;
    Index classes_;
    ClassUnits units_;
    Matrix block_sums_;
    RocCounter roc_;
    CalibrationCounter calibration_;
    Index confusion_size_;
    PerThread<std::vector<Index>> confusion_;  // the last row counts classes unknown to the model
};

/// Collective. Applies a supervised map, and hands each block with its predictions to `use`, on
/// many threads. Every rank calls `after_piece` equally often, with the blocks since the last call.
void for_each_prediction(const Table& table, RowMap map,
                         const std::function<void(const Block&, const double* raw)>& use,
                         const std::function<std::optional<Error>(Range blocks)>& after_piece = {});

/// Collective. The metrics of a supervised map on a table, as from `Scores`.
void score_table(const Table& table, const RowMap& map, const std::string& kind, Record& metrics,
                 const ScoreOptions& options = {});

/// Says what the metrics of `Scores` are, and on which rows. `classes` names them.
void summarize_scores(const Record& metrics, const std::vector<std::string>& classes,
                      Summary& summary);

/// Which rows the scores among the metrics are of: "training", "test", "out-of-bag" or
/// "out-of-fold". Nothing, if no rows have been scored.
std::optional<std::string> scored_on(const Record& metrics);

/// Whether the metrics have all that `Scores` sets. Least squares gets its MSE from the fit, but
/// the MAE takes a pass over the rows.
bool has_all_scores(const Record& metrics);

/// The memory that grows with the classes in any job that predicts and scores them.
Index scores_bytes(const Table& table);

}  // namespace shoal
