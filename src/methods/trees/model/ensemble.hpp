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

/// Reads a run's nodes, with the subsets and probabilities that they point to. For a slice, the
/// pointers in `value` are rebased to the parts that were read. Each array is read once, by `read`
/// or else locally, and nothing is validated.
Tree read_nodes(const TreeEnsemble& ensemble, const Schema& schema, const NodeRun& run,
                const ArrayReader& read = {});

/// One of the whole trees in what `read_nodes` gave for `run`.
Tree tree_among(const TreeEnsemble& ensemble, const Tree& nodes, const NodeRun& run, Index number);

/// Whether what `read_nodes` gave for one tree, or a slice of it, holds together.
bool is_sound_in(const TreeEnsemble& ensemble, const Schema& schema, const Tree& nodes,
                 const NodeRun& run);

Tree read_tree(const TreeEnsemble& ensemble, Index number);

/// Appends one more tree's sizes to the ensemble's `_starts` vectors.
void count_tree(TreeEnsemble& ensemble, Index nodes, Index subset_bytes, Index probabilities);
inline void count_tree(TreeEnsemble& ensemble, const Tree& tree) {
    count_tree(ensemble, tree.size(), std::ssize(tree.subsets), std::ssize(tree.probabilities));
}

/// Makes the ensemble's arrays read their data from `tree_at`, a tree at a time. `count_tree` must
/// have been called for all trees.
void serve_trees_from(TreeEnsemble& ensemble, std::function<Tree(Index)> tree_at);

/// How many class probabilities a leaf has. It is 0 for boosting, whose leaves are plain numbers.
inline Index leaf_classes(const TreeEnsemble& ensemble) {
    return ensemble.start.empty() ? ensemble.classes : 0;
}

/// Turns the scores of boosting into probabilities in place. Two classes have one score, the
/// log-odds of the second.
void scores_to_probabilities(double* values, Index classes);

/// Turns some rows' scores into what a boosted model predicts, in place: probabilities, a mean
/// count, or the score itself.
void scores_to_predictions(const TreeEnsemble& ensemble, double* values, Index rows);

/// A power of two that is at most 1 / count. A sum of `count` values that are each multiplied by it
/// cannot overflow, and rounds just as the unscaled sum would.
double averaging_share(Index count);

}  // namespace shoal::trees
