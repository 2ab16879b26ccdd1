#pragma once

#include "shoal/core/buffer.hpp"
#include "shoal/core/rows.hpp"

namespace shoal::trees {

/// A tree with only numeric splits, packed so that a step down takes few instructions and no
/// branch. The right child follows the left one. A leaf has an infinite threshold, and is its own
/// child.
class PackedTree {
public:
    static bool holds(Index nodes, Index columns, Precision precision);
    PackedTree(Index nodes, Index columns, Precision precision);

    /// A value goes left if it is at most the threshold.
    void set(Index node, Index column, double threshold, Index child, bool missing_goes_left);

    Precision precision() const { return precision_; }

    /// The rows must have the tree's precision. `complete` says that no value is missing.
    void find_leaves(const Rows& rows, bool complete, std::int32_t* leaves) const;

private:
    Precision precision_;
    int column_bits_;
    RawBuffer nodes_;
};

}  // namespace shoal::trees
