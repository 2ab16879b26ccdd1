#pragma once

#include "methods/trees/grow/grow_best_first.hpp"
#include "methods/trees/grow/training.hpp"

namespace shoal::trees {

/// The scores of this rank's rows, and the steps of gradient boosting on them (Friedman, 2001).
/// For classes, both the splits and the leaves go by the second-order expansion of the loss (Chen
/// and Guestrin, 2016).
class Booster {
public:
    Booster(const Context& context, const CodedTable& coded, const Boosting::Options& options);

    Index width() const { return width_; }
    const Vector& start() const { return start_; }
    const Vector& scores() const { return scores_; }

    /// Scaled so that they stay within the range of a double. `in_true_units` undoes the scaling.
    struct Losses {
        double training;
        double validation;
    };

    /// Collective. Computes the residuals of the present scores, and their MSE or mean log loss.
    Losses update_residuals();
    Vector in_true_units(Vector losses) const;

    /// Collective. Fits a tree to the residuals of one score, and adds it to that score.
    GrownTree add_new_tree(Index round, Index score);

    void add_known_tree(const Tree& tree, Index score) { add_tree(tree, score, all_rows_); }

private:
    /// The initial scores: the mean target, the log-odds, or the logarithms of the classes' shares.
    Vector find_start() const;
    void set_residuals(Range range, double* losses);

    void set_penalties();
    void choose_rows(Index round);
    void choose_columns(Index tree);
    void set_derivatives(const double* residuals);

    /// A leaf's Newton step: the sum of its residuals, divided by the sum of its hessians plus the
    /// ridge.
    double step_of(const Node& leaf) const;
    void add_tree(const Tree& tree, Index score, std::span<const std::uint32_t> rows);

    const CodedTable& coded_;
    const Boosting::Options& options_;
    Index classes_;
    Index width_;
    Random random_;
    Rules rules_;
    CodedRows rows_;
    BestFirstGrower grower_;
    std::vector<std::uint8_t> is_held_;  // whether each row is held out for validation
    std::vector<std::uint32_t> all_rows_;
    std::vector<std::uint32_t> training_rows_;  // the rows that this round trains on
    std::vector<std::uint32_t> idle_rows_;
    Vector start_;
    Vector scores_;                         // rows x width
    Vector residuals_;                      // width x rows
    std::vector<Derivatives> derivatives_;  // for the tree being grown; empty in a regression
    std::vector<std::uint32_t> order_;      // the training rows, by leaf
    std::vector<std::uint32_t> leaf_of_row_;
    Vector steps_;  // the previous tree's leaf values, and a 0 for the idle rows

    /// Whether each root's histograms are derived from those of the previous tree's leaves. If so,
    /// `last_residuals_` and `last_order_` keep `residuals_` and `order_` as they were for that
    /// tree.
    bool carries_ = false;
    Vector last_residuals_;
    std::vector<std::uint32_t> last_order_;
};

}  // namespace shoal::trees
