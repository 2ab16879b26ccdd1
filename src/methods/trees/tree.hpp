#pragma once

#include <bit>
#include <functional>

#include "shoal/core/record.hpp"

namespace shoal::trees {

/// A tree as flat arrays, with its nodes in breadth-first order: the form in which it is stored and
/// sent.
struct Tree {
    // The bits of `flags`.
    static constexpr unsigned missing_left = 1;
    static constexpr unsigned by_subset = 2;

    std::vector<std::int32_t> feature;  ///< -1 for a leaf
    std::vector<std::int32_t> child;    ///< The left one. The right one is next.
    std::vector<std::uint8_t> flags;

    /// A split on a number: the largest value that goes left. On a category: where its bits begin
    /// in `subsets`. A regression's leaf: the prediction. A leaf of classes: its row in
    /// `probabilities`, or -1 - c if it holds only class c.
    Vector value;
    std::vector<std::uint8_t> subsets;
    Vector probabilities;

    Index size() const { return std::ssize(feature); }
    Index leaves() const { return std::ranges::count(feature, -1); }

    /// Adds `share` of a leaf's prediction to `sums`, which has an entry for each class, or just
    /// one.
    void add_leaf(double leaf_value, Index classes, double share, double* sums) const {
        if (classes == 0) {
            sums[0] += share * leaf_value;
        } else if (leaf_value < 0) {
            sums[static_cast<Index>(-1 - leaf_value)] += share;
        } else {
            const double* row = &probabilities[static_cast<Index>(leaf_value) * classes];
            for (Index c = 0; c < classes; ++c) sums[c] += share * row[c];
        }
    }

    /// Calls `use(name, array)` for each array, always in this order.
    template <class Self, class Use>
    static void for_each_array(Self& tree, Use use) {
        use("feature", tree.feature);
        use("child", tree.child);
        use("flags", tree.flags);
        use("value", tree.value);
        use("subsets", tree.subsets);
        use("probabilities", tree.probabilities);
    }
    void serialize(Archive& archive) { for_each_array(*this, std::ref(archive)); }
};

/// Whether every walk from the root ends in a leaf, and reads only within the arrays. `levels` has
/// each column's count of them, and 0 for numbers.
bool is_sound(const Tree& tree, std::span<const Index> levels, Index classes);

/// A tree laid out for taking many rows through it.
class Walker {
public:
    explicit Walker(Tree tree);

    const Tree& tree() const { return tree_; }

    /// Finds the leaf of each of `count` rows, where `value_of(i, column)` is a value of row i. A
    /// group of rows takes each step together, so that their waits for memory overlap.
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

private:
    /// A leaf sends everything left, to itself.
    struct Step {
        double value;
        std::int32_t child;
        std::uint32_t column : 24;
        std::uint32_t flags : 8;
    };

    bool goes_left(const Step& step, double x) const {
        if (x != x || (step.flags & Tree::by_subset) != 0) [[unlikely]] {
            if (x != x) return (step.flags & Tree::missing_left) != 0;
            const auto level = static_cast<Index>(x);
            return (tree_.subsets[static_cast<Index>(step.value) + level / 8] >> (level % 8) & 1) !=
                   0;
        }
        return x <= step.value;
    }

    Tree tree_;
    std::vector<Step> steps_;
};

}  // namespace shoal::trees
