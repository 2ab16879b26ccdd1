#pragma once

#include "methods/trees/grow/training.hpp"

namespace shoal::trees {

/// A whole tree, before any pruning, on every rank.
class UnprunedTree {
public:
    /// Collective.
    UnprunedTree(const Context& context, const CodedTable& coded,
                 const DecisionTree::Options& options);

    /// The smallest subtree with the least RSS, or misclassified weight, plus `alpha` for each
    /// leaf.
    GrownTree pruned(std::optional<double> alpha) const;

    /// An alpha for each subtree that is the best for some alpha, falling. Past the 32 smallest
    /// subtrees, only some more.
    Vector telling_alphas() const;

    /// Sets `pruning/sizes` and `pruning/saving`: the leaves of such subtrees, and how far their
    /// cost lies below a single leaf's.
    void describe_subtrees(Record& metrics) const;

private:
    Rules rules_;
    int cost_exponent_;  // from the user's units to the draft's
    Draft draft_;
};

/// Collective. The one of `whole`'s alphas with the least error in 10-fold cross-validation, and of
/// equals the largest. The curve goes to `pruning` in the metrics.
double cross_validated_alpha(Context& context, const Table& table, const UnprunedTree& whole,
                             const DecisionTree::Options& options, Record& metrics);

}  // namespace shoal::trees
