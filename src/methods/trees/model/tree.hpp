#pragma once

#include <functional>

#include "shoal/core/record.hpp"

namespace shoal::trees {

/// Whether a subset, which has a bit for each level, holds this one.
inline bool has_level(const std::uint8_t* subset, Index level) {
    return (subset[level / 8] >> (level % 8) & 1) != 0;
}

/// A tree as flat arrays, with its nodes in breadth-first order: the form in which it is stored and
/// sent.
struct Tree {
    // The bits of `flags`.
    static constexpr unsigned missing_left = 1;
    static constexpr unsigned by_subset = 2;

    std::vector<std::int32_t> feature;  ///< -1 for a leaf
    std::vector<std::int32_t> child;    ///< The left child; the right child follows it
    std::vector<std::uint8_t> flags;

    /// A split on a number: the largest value that goes left. On a category: where its bits begin
    /// in `subsets`. A regression's leaf: the prediction. A leaf of classes: its row in
    /// `probabilities`, or -1 - c if it holds only class c.
    Vector value;
    std::vector<std::uint8_t> subsets;
    Vector probabilities;

    Index size() const { return std::ssize(feature); }
    Index leaves() const { return std::ranges::count(feature, -1); }

    void reserve(Index nodes) {
        feature.reserve(nodes);
        child.reserve(nodes);
        flags.reserve(nodes);
        value.reserve(nodes);
    }

    /// Whether a node's `value` points into `subsets`, or into `probabilities`.
    bool has_subset(Index node) const {
        return feature[node] >= 0 && (flags[node] & by_subset) != 0;
    }
    bool has_probabilities(Index node, Index classes) const {
        return feature[node] < 0 && classes > 0 && value[node] >= 0;
    }
    /// Adds these offsets to every `value` that points into `subsets` or `probabilities`.
    void shift_pointers(Index subset_bytes, Index probability_rows, Index classes);

    /// Whether a split with these flags and this value sends `x` to its left child.
    bool goes_left(unsigned split_flags, double split_value, double x) const {
        if (x != x || (split_flags & by_subset) != 0) [[unlikely]] {
            if (x != x) return (split_flags & missing_left) != 0;
            return has_level(&subsets[static_cast<Index>(split_value)], static_cast<Index>(x));
        }
        return x <= split_value;
    }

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
/// each column's number of levels, or 0 for a numeric column. `tree` may be a slice, beginning at
/// node `first`, of a tree with `all_nodes` nodes.
bool is_sound(const Tree& tree, std::span<const Index> levels, Index classes, Index first,
              Index all_nodes);

}  // namespace shoal::trees
