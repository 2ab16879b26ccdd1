#pragma once

#include "io/source/source.hpp"
#include "learn/validation/losses.hpp"
#include "workflow/job.hpp"

namespace shoal::workflow {

/// Some consecutive rows of a result.
struct PredictedRows {
    Matrix raw;  ///< The prediction, or each class's probability. NaN where there is none
    Array predictions;
    Array targets;
    Array ids;       ///< Empty if the result has none
    Vector weights;  ///< Likewise

    bool has(Index i) const { return !std::isnan(raw(i, 0)); }
};

/// The predictions in a result, for rows that its model has not seen, with their targets.
class StoredPredictions {
public:
    /// Collective. Throws an `Error` if the result has none.
    StoredPredictions(Job& job, const Data& operand);

    const std::string& path() const { return path_; }
    const std::string& scored_on() const { return scored_on_; }
    const Words& classes() const { return classes_; }
    bool is_regression() const { return is_regression_; }
    Index rows() const { return source_->layout().rows; }

    /// Whether its scores went by weights, and whether it has kept those.
    bool is_weighted() const { return is_weighted_; }
    bool has_weights() const { return weight_field_.has_value(); }

    const Objective& objective() const { return objective_; }

    /// The loss that chose or fitted its model, unless that is the usual one.
    std::optional<Loss> own_loss() const { return own_loss_; }

    PredictedRows read(Range rows) const;

    /// Empty if the row has none, or has a class that the model does not know.
    std::string target_of(const PredictedRows& rows, Index i) const;

private:
    void find_fields(const Words& wanted);

    std::string path_;
    TableOperand table_;
    std::string scored_on_;
    bool is_regression_ = false;
    bool is_weighted_ = false;
    Words classes_;
    Objective objective_;
    std::optional<Loss> own_loss_;
    std::unique_ptr<Source> source_;
    std::vector<Index> raw_fields_;
    std::vector<Index> fields_;  // the prediction, the target, and perhaps the id
    std::optional<Index> weight_field_;
};

/// The table that `loss_difference` takes, for results of the same rows. With classes, it has those
/// of both models. It refers to the results, and has A's weights if it is `weighted`.
std::unique_ptr<Table> paired_table(Team& team, const StoredPredictions& a,
                                    const StoredPredictions& b, bool weighted);

}  // namespace shoal::workflow
