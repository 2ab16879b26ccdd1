#pragma once

#include "shoal/learn/plots.hpp"

// What follows from a linkage matrix alone.

namespace shoal::hclust {

/// A merge of the cluster that contains leaf `first` with the one that contains leaf `second`.
struct Join {
    Index first;
    Index second;
    double height;
};

Matrix linkage_of(const std::vector<Join>& joins);

/// Whether the matrix is a valid linkage: each merge joins nodes that already exist, and no node is
/// joined twice.
bool is_linkage(const Matrix& linkage);

/// The merges that lie lower than one of their two parts.
Index count_inversions(const Matrix& linkage);

/// The cluster of each leaf, with clusters numbered in the order of their first leaves. Cutting by
/// count undoes the last k - 1 merges. Cutting by height undoes the merges above `height`, and any
/// merge that contains an undone one.
std::vector<std::int32_t> cut_by_count(const Matrix& linkage, Index k);
std::vector<std::int32_t> cut_by_height(const Matrix& linkage, double height);

/// Draws the last merges of the tree. `clusters` has the cluster of each leaf.
Plot dendrogram(const Matrix& linkage, const std::vector<std::int32_t>& clusters,
                const std::string& height_name);

}  // namespace shoal::hclust
