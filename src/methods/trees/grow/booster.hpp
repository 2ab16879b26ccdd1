#pragma once

#include "methods/trees/grow/grow_best_first.hpp"
#include "methods/trees/grow/training.hpp"
#include "statistics/group_quantiles.hpp"

namespace shoal::trees {

/// The scores of this rank's rows, and the steps of gradient boosting on them (Friedman, 2001).
/// For classes and counts, both the splits and the leaves go by the second-order expansion of the
/// loss (Chen and Guestrin, 2016).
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

    /// Collective. Computes the residuals of the present scores, and their mean loss.
    Losses update_residuals();
    Vector in_true_units(Vector losses) const;

    /// Collective. Fits a tree to the residuals of one score, and adds it to that score.
    GrownTree add_new_tree(Index round, Index score);

    void add_known_tree(const Tree& tree, Index score) { add_tree(tree, score, all_rows_); }

private:
    bool is_poisson() const { return options_.objective.kind == Objective::Kind::poisson; }
    bool is_quantile() const { return options_.objective.predicts_quantile(); }

    /// The initial scores: the constant with the least loss.
    Vector find_start();
    void set_residuals(Range range, double* losses);
    void set_squared_residuals(Range range, double* losses);

    /// `derivatives_` are in units of 2^hessian_exponent.
    void set_penalties(int hessian_exponent = 0);
    double derivative_unit() const;
    void choose_rows(Index round);
    void choose_columns(Index tree);
    void set_derivatives(const double* residuals);

    /// For each leaf of the last tree: the sum of its residuals, divided by the sum of its hessians
    /// plus the ridge.
    Vector newton_steps() const;
    /// The share of a leaf's step that the ridge leaves.
    double ridge_share(const Node& leaf) const;
    void add_tree(const Tree& tree, Index score, std::span<const std::uint32_t> rows);

    // The other objectives, in `booster_objectives.cpp`. All but the residuals are collective.
    void set_quantile_residuals(Range range, double* losses);
    Vector quantiles_of(const Vector& values, std::span<const std::uint32_t> rows,
                        std::span<const Range> groups);
    double target_quantile();
    Vector quantile_steps();
    void require_counts() const;
    double ridge_rows_for_counts() const;
    void set_count_residuals(Range range, double* losses);
    /// Returns the exponent of their unit.
    int set_count_derivatives();
    Vector count_steps() const;

    const CodedTable& coded_;
    const Boosting::Options& options_;
    Index classes_;
    Index width_;
    Random random_;
    Rules rules_;
    int loss_exponent_;       // losses are those of targets that were divided by 2 to this power
    double mean_weight_ = 0;  // in the frame's fixed point
    double ridge_rows_ = 1;   // the default ridge, in rows of that weight
    double mean_target_ = 0;  // of a regression's training rows
    CodedRows rows_;
    BestFirstGrower grower_;
    std::vector<std::uint8_t> is_held_;  // whether each row is held out for validation
    std::vector<std::uint32_t> all_rows_;
    std::vector<std::uint32_t> training_rows_;  // the rows that this round trains on
    std::vector<std::uint32_t> idle_rows_;
    Vector start_;
    Vector scores_;                         // rows x width
    Vector residuals_;                      // width x rows
    std::vector<Derivatives> derivatives_;  // of classes or counts, for the tree being grown
    Vector slopes_;                         // of a quantile's loss: what its trees are fitted to
    std::vector<WeightedValue> ranked_;     // room for finding quantiles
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
