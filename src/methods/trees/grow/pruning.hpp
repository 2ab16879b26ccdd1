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

    /// The candidates for cross-validation, in falling order: one alpha for each subtree of the
    /// cost-complexity sequence. Past the 32 smallest subtrees, they thin out geometrically.
    Vector telling_alphas() const;

    /// Sets `pruning/sizes` and `pruning/saving`: the leaf counts of subtrees in the
    /// cost-complexity sequence, and how far the cost of each lies below that of a single leaf.
    void describe_subtrees(Record& metrics) const;

private:
    Rules rules_;
    int cost_exponent_;  // a cost in the user's units times 2^this is in the draft's
    Draft draft_;
};

/// Collective. Returns the one of `whole.telling_alphas()` with the least error in 10-fold
/// cross-validation. The largest alpha wins ties. The curve goes to `pruning` in the metrics.
double cross_validated_alpha(Context& context, const Table& table, const UnprunedTree& whole,
                             const DecisionTree::Options& options, Record& metrics);

}  // namespace shoal::trees
