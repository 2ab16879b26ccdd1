#pragma once

#include <deque>

#include "methods/trees/model/tree.hpp"
#include "methods/trees/split/split.hpp"
#include "parallel/orderless_sums.hpp"

namespace shoal::trees {

/// A finished tree, with statistics of its columns and nodes.
struct GrownTree {
    Tree tree;
    Vector gains;             ///< The total gain of the splits on each column
    std::vector<Index> rows;  ///< The row count of each node, if the draft `keeps_inner`

    void serialize(Archive& archive);
};

/// A tree while it grows. Its nodes are numbered as they come, so that parts can be grown anywhere
/// and in any order; `finish` puts them in the one order that a `Tree` has.
class Draft {
public:
    Draft() = default;

    /// With `keeps_inner`, a split remembers what it would predict as a leaf, for `prune`.
    explicit Draft(bool keeps_inner) : keeps_inner_(keeps_inner), entries_(1) {}

    void set_leaf(const Rules& rules, const Node& node);
    void set_leaf_value(Index number, double value) { entries_[number].prediction = value; }

    /// Records a node's split, and gives `left` and `right` their numbers in the draft.
    void set_split(const Rules& rules, const Node& node, const Split& split, Node& left,
                   Node& right);

    /// Puts another draft in the place of a node.
    void graft(Index number, const Draft& subtree, Index classes);

    /// Cuts back to the smallest subtree with the least cost plus `alpha` for each leaf. The cost
    /// is the RSS in the units of the gains, or the fixed-point weight that is misclassified.
    void prune(const Rules& rules, double alpha);

    /// The subtree that `prune` gives for a penalty just below `alpha`. `saving` is how much lower
    /// its cost is than that of a single leaf.
    struct Subtree {
        double alpha;
        double leaves;
        double saving;
    };
    /// The cost-complexity sequence: a subtree for each alpha above 0 at which the result of
    /// `prune` changes, the smallest tree first.
    std::vector<Subtree> best_subtrees(const Rules& rules) const;

    GrownTree finish(const Rules& rules) const;

    Index bytes() const {
        return std::ssize(entries_) * Index{sizeof(Entry)} + std::ssize(subsets_) +
               std::ssize(probabilities_) * Index{sizeof(double)};
    }

    /// The gains by column, in a form that does not depend on how a tree is cut into drafts.
    OrderlessSums gains(const Rules& rules) const;

    void serialize(Archive& archive);

private:
    struct Entry {
        std::int32_t column = -1;
        std::int32_t child = 0;
        double threshold = 0;   // or the start of its subset
        double prediction = 0;  // as a leaf's `value` in a `Tree`
        double gain = 0;
        Index misclassified = 0;
        Index rows : 56 = 0;
        std::uint64_t flags : 8 = 0;
    };

    double saving_of(const Rules& rules, const Entry& split) const;

    bool keeps_inner_ = false;
    std::deque<Entry> entries_;  // a vector would touch three times the memory as it doubles
    std::vector<std::uint8_t> subsets_;
    Vector probabilities_;
};

/// Grows the whole subtree below `root`, depth first. `root` must have its range and totals, and
/// all its samples must be on this rank.
Draft grow_subtree(const Frame& frame, const Rules& rules, Sample* samples, Node root,
                   bool keeps_inner);

}  // namespace shoal::trees
