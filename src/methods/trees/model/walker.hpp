#pragma once

#include <bit>
#include <optional>

#include "methods/trees/model/packed_tree.hpp"
#include "methods/trees/model/tree.hpp"

namespace shoal::trees {

/// A tree laid out for taking many rows through it. Its nodes are in depth-first order, with
/// siblings together, so that the last steps of a walk share a cache line.
class Walker {
public:
    explicit Walker(Tree tree);

    /// Also builds a `PackedTree`, unless the tree splits on a category or is too large for one.
    void prepare_for(Precision precision);

    /// Finds the leaf of each row. `complete` says that no value is missing.
    void find_leaves(const Rows& rows, bool complete, std::int32_t* leaves) const;

    /// Finds the leaves of `count` rows, where `value_of(i, column)` is a value of row i. A group
    /// of rows takes each step together, so that their waits for memory overlap.
    template <class ValueOf>
    void find_leaves(Index count, ValueOf value_of, std::int32_t* leaves) const {
        constexpr Index group = 64;
        constexpr int steps_between_checks = 3;
        std::int32_t rows[group];
        std::int32_t nodes[group];
        for (Index first = 0; first < count; first += group) {
            Index active = std::min(group, count - first);
            for (Index at = 0; at < active; ++at) {
                rows[at] = static_cast<std::int32_t>(first + at);
                nodes[at] = 0;
            }
            while (active > 0) {
                for (int repeat = 0; repeat < steps_between_checks; ++repeat) {
                    for (Index at = 0; at < active; ++at) {
                        const Step& step = steps_[nodes[at]];
                        nodes[at] =
                            step.child + (goes_left(step, value_of(rows[at], step.column)) ? 0 : 1);
                        __builtin_prefetch(&steps_[nodes[at]]);
                    }
                }
                std::uint64_t walking = 0;
                for (Index at = 0; at < active; ++at) {
                    leaves[rows[at]] = nodes[at];
                    walking |= static_cast<std::uint64_t>(steps_[nodes[at]].child != nodes[at])
                               << at;
                }
                for (active = 0; walking != 0; walking &= walking - 1, ++active) {
                    rows[active] = rows[std::countr_zero(walking)];
                    nodes[active] = nodes[std::countr_zero(walking)];
                }
            }
        }
    }

    Index size() const { return std::ssize(steps_); }
    double value_of_leaf(Index leaf) const { return tree_.value[leaf]; }

    /// As `Tree::add_leaf`, for a leaf that `find_leaves` gave.
    void add_leaf(Index leaf, Index classes, double share, double* sums) const {
        tree_.add_leaf(tree_.value[leaf], classes, share, sums);
    }

private:
    /// A leaf sends everything left, to itself.
    struct Step {
        double value;
        std::int32_t child;
        std::uint32_t column : 24;
        std::uint32_t flags : 8;
    };

    bool goes_left(const Step& step, double x) const {
        return tree_.goes_left(step.flags, step.value, x);
    }

    Tree tree_;  // only `value`, in the order of `steps_`, and the arrays it points into
    std::vector<Step> steps_;
    std::optional<PackedTree> packed_;
};

}  // namespace shoal::trees
