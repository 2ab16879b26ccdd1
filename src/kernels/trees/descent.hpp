#pragma once

#include "shoal/core/buffer.hpp"
#include "shoal/core/rows.hpp"

namespace shoal::kernels {

/// A tree with only numeric splits, packed for vector code. A node is two words as wide as the
/// rows' values: its threshold, and `left_child << column_bits() | column`. The right child follows
/// the left one. A leaf has an infinite threshold, and is its own child.
class PackedTree {
public:
    static bool holds(Index nodes, Index columns, Precision precision);
    PackedTree(Index nodes, Index columns, Precision precision);

    /// A value goes left if it is at most the threshold.
    void set(Index node, Index column, double threshold, Index child);

    Precision precision() const { return precision_; }
    int column_bits() const { return column_bits_; }
    const void* words() const { return words_.data(); }

private:
    Precision precision_;
    int column_bits_;
    RawBuffer words_;
};

/// Finds the leaf of each row. The rows must have the tree's precision, and no missing values.
void descend(const PackedTree& tree, const Rows& rows, std::int32_t* leaves);

}  // namespace shoal::kernels
