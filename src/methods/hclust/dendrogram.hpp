#pragma once

#include "shoal/learn/plots.hpp"

// What follows from a linkage matrix alone.

namespace shoal::hclust {

/// Of the clusters that hold two leaves.
struct Join {
    Index first;
    Index second;
    double height;
};

Matrix linkage_of(const std::vector<Join>& joins);

/// Whether it joins each node once, and only nodes that are there.
bool is_linkage(const Matrix& linkage);

/// The merges that lie lower than one of their two parts.
Index count_inversions(const Matrix& linkage);

/// The cluster of each leaf, numbered by their first leaves. By count, the last k - 1 merges are
/// undone. By height, those above it, and those that rest on one.
std::vector<std::int32_t> cut_by_count(const Matrix& linkage, Index k);
std::vector<std::int32_t> cut_by_height(const Matrix& linkage, double height);

/// The top of the tree. `clusters` has that of each leaf.
Plot dendrogram(const Matrix& linkage, const std::vector<std::int32_t>& clusters,
                const std::string& height_name);

}  // namespace shoal::hclust
