#pragma once

#include "shoal/learn/folds.hpp"
#include "shoal/learn/learner.hpp"

namespace shoal {

/// For a score that should be high, the loss is 1 less it.
enum class Loss : std::uint8_t {
    mse,
    r2,
    error,
    log_loss,
    brier,
    auc,
    precision,
    recall,
    f1,
    mae,
    average_precision,
    pinball,
    poisson_deviance
};

struct ValidationOptions {
    enum class Rule : std::uint8_t { best, one_standard_error };
    enum class Layout : std::uint8_t { automatic, replicated, sharded };

    FoldOptions folds;
    std::vector<std::string> grid;  ///< Each as `KEY=a,b,c`
    std::optional<Loss> loss;
    Rule rule = Rule::best;
    Layout layout = Layout::automatic;
    /// The number of outer folds, inside each of which the whole choice is repeated.
    std::optional<Index> nested;

    void describe(OptionList& options);
};

/// A learner that estimates the test error of each candidate of a grid over `learner`'s options,
/// and fits the best on all rows. The metrics of that fit are below `fit`.
///
/// The model's `training_predictor` gives `fold` and the out-of-fold predictions. Until the best
/// candidate is known, those of all lie beside the checkpoint or, if there is none, in memory.
std::unique_ptr<Learner> cross_validated(std::unique_ptr<Learner> learner,
                                         ValidationOptions options);

/// The summary of a cross-validation, and then that of its model.
void summarize_validation(const Model& model, const Record& metrics, Summary& summary);

void plot_validation(const Model& model, const Record& metrics, const RowSample& sample,
                     Plots& plots);

}  // namespace shoal
