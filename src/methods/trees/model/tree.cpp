#include "methods/trees/model/tree.hpp"

#include <cmath>

namespace shoal::trees {
namespace {

bool is_index_below(double value, Index end) {
    return value >= 0 && value < static_cast<double>(end) && value == std::floor(value);
}

}  // namespace

void Tree::shift_pointers(Index subset_bytes, Index probability_rows, Index classes) {
    for (Index node = 0; node < size() && (subset_bytes != 0 || probability_rows != 0); ++node) {
        if (has_subset(node)) value[node] += static_cast<double>(subset_bytes);
        if (has_probabilities(node, classes)) value[node] += static_cast<double>(probability_rows);
    }
}

bool is_sound(const Tree& tree, std::span<const Index> levels, Index classes, Index first,
              Index all_nodes) {
    const std::size_t n = tree.feature.size();
    if (n == 0 || tree.child.size() != n || tree.flags.size() != n || tree.value.size() != n)
        return false;
    if (!std::ranges::all_of(tree.probabilities,
                             [](double share) { return share >= 0 && share <= 1; }))
        return false;
    // In breadth-first order each split's children are the next two that no split has claimed. That
    // rules out cycles, shared nodes and children out of range at once.
    Index claimed = 1;
    if (first > 0) {
        const auto split = std::ranges::find_if(tree.feature, [](auto own) { return own >= 0; });
        claimed =
            split == tree.feature.end() ? all_nodes : tree.child[split - tree.feature.begin()];
    }
    for (Index i = 0; i < tree.size(); ++i) {
        const double value = tree.value[i];
        const Index column = tree.feature[i];
        if (first + i >= claimed || !std::isfinite(value) || column < -1 ||
            column >= std::ssize(levels))
            return false;
        if (column < 0) {
            if (classes > 0 && !is_index_below(-1 - value, classes) &&
                !is_index_below(value, std::ssize(tree.probabilities) / classes))
                return false;
            continue;
        }
        if (tree.child[i] != claimed ||
            ((tree.flags[i] & Tree::by_subset) != 0) != (levels[column] > 0))
            return false;
        if (levels[column] > 0 &&
            !is_index_below(value, std::ssize(tree.subsets) - ceil_div(levels[column], 8) + 1))
            return false;
        claimed += 2;
    }
    return claimed <= all_nodes && (claimed == all_nodes || first + tree.size() < all_nodes);
}

}  // namespace shoal::trees
