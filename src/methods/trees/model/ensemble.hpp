#pragma once

#include "methods/trees/model/walker.hpp"
#include "shoal/methods/trees.hpp"

namespace shoal::trees {

/// Where each tree begins in the array of this name, and then where the last ends.
const std::vector<Index>& starts_in(const TreeEnsemble& ensemble, std::string_view array);

/// Some consecutive nodes of an ensemble: a run of whole trees, or a slice of one.
struct NodeRun {
    Range trees;
    Range nodes;  ///< Counted over all trees

    static NodeRun of_trees(const TreeEnsemble& ensemble, Range trees) {
        return {trees, {ensemble.node_starts[trees.begin], ensemble.node_starts[trees.end]}};
    }
    bool is_slice(const TreeEnsemble& ensemble) const {
        return nodes != of_trees(ensemble, trees).nodes;
    }
};

using ArrayReader = std::function<Array(const LongArray&, Range)>;

/// The arrays of the nodes, with the subsets and probabilities that they point to, into which a
/// slice's values then count. It reads once from each array, by default locally, and checks
/// nothing.
Tree read_nodes(const TreeEnsemble& ensemble, const Schema& schema, const NodeRun& run,
                const ArrayReader& read = {});

/// One of the whole trees in what `read_nodes` gave for `run`.
Tree tree_among(const TreeEnsemble& ensemble, const Tree& nodes, const NodeRun& run, Index number);

/// Whether what `read_nodes` gave for one tree, or a slice of it, holds together.
bool is_sound_in(const TreeEnsemble& ensemble, const Schema& schema, const Tree& nodes,
                 const NodeRun& run);

Tree read_tree(const TreeEnsemble& ensemble, Index number);

/// Notes the sizes of one more tree.
void count_tree(TreeEnsemble& ensemble, Index nodes, Index subset_bytes, Index probabilities);
inline void count_tree(TreeEnsemble& ensemble, const Tree& tree) {
    count_tree(ensemble, tree.size(), std::ssize(tree.subsets), std::ssize(tree.probabilities));
}

/// Makes the arrays of an ensemble whose trees are counted read from `tree_at`, a tree at a time.
void serve_trees_from(TreeEnsemble& ensemble, std::function<Tree(Index)> tree_at);

/// The classes that a leaf has shares of. The leaves of boosting are plain numbers.
inline Index leaf_classes(const TreeEnsemble& ensemble) {
    return ensemble.start.empty() ? ensemble.classes : 0;
}

/// Turns the scores of boosting into probabilities in place. Two classes have one score, the
/// log-odds of the second.
void scores_to_probabilities(double* values, Index classes);

/// A power of two near 1 / count. A sum of values times this cannot overflow, and rounds as their
/// own would.
double averaging_share(Index count);

}  // namespace shoal::trees
