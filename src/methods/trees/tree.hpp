#pragma once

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
        std::int32_t walking[group];
        for (Index first = 0; first < count; first += group) {
            Index active = std::min(group, count - first);
            for (Index at = 0; at < active; ++at) {
                walking[at] = static_cast<std::int32_t>(first + at);
                leaves[first + at] = 0;
            }
            while (active > 0 && steps_.size() > 1) {
                Index still = 0;
                for (Index at = 0; at < active; ++at) {
                    const std::int32_t i = walking[at];
                    const Step& step = steps_[leaves[i]];
                    const std::int32_t right = goes_left(step, value_of(i, step.column)) ? 0 : 1;
                    leaves[i] = step.child + right;
                    __builtin_prefetch(&steps_[leaves[i]]);
                    walking[still] = i;
                    still += step.inner >> right & 1;
                }
                active = still;
            }
        }
    }

private:
    struct Step {
        double value;
        std::int32_t child;
        std::uint32_t column : 28;
        std::uint32_t flags : 2;
        std::uint32_t inner : 2;  // a bit for each child that is no leaf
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
