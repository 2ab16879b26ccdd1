#pragma once

#include "methods/trees/walker.hpp"
#include "shoal/methods/trees.hpp"

namespace shoal::trees {

Tree read_tree(const TreeEnsemble& ensemble, Index number);

/// Notes the sizes of one more tree. `serve_trees_from` supplies its contents.
void count_tree(TreeEnsemble& ensemble, const Tree& tree);

/// Makes the ensemble's arrays read from `tree_at`, a tree at a time.
void serve_trees_from(TreeEnsemble& ensemble, std::function<Tree(Index)> tree_at);

/// Turns the scores of boosting into probabilities in place. Two classes have one score, the
/// log-odds of the second.
void scores_to_probabilities(double* values, Index classes);

/// A power of two near 1 / count. A sum of values times this cannot overflow, and rounds as their
/// own would.
double averaging_share(Index count);

}  // namespace shoal::trees
