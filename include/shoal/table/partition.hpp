#pragma once

#include "shoal/core/types.hpp"

namespace shoal {

/// How a table's rows are cut up and dealt to the ranks.
///
/// A block is what a method sees at a time. A leaf is a run of blocks that add to one partial, in
/// order. Both follow from the table's shape alone, which is why results do not depend on the
/// ranks. A rank owns a run of whole leaves, perhaps none.
class Partition {
public:
    /// Large blocks suit one pass with a model that is too large for the cache: each part of the
    /// model that is fetched then serves more rows. Sparse rows are short, however many columns
    /// there are.
    enum class Blocks : std::uint8_t { usual, large, sparse };

    Partition(Index rows, Index columns, int ranks, int rank, Blocks size = Blocks::usual);

    /// The same blocks and leaves, dealt to other ranks.
    Partition dealt_to(int ranks, int rank) const;
    /// The same blocks, with every two leaves joined into one.
    Partition with_leaves_in_pairs() const;

    int ranks() const { return ranks_; }
    Index rows() const { return rows_; }
    Index block_rows() const { return block_rows_; }
    Index blocks() const { return ceil_div(rows_, block_rows_); }
    Index leaves() const { return ceil_div(blocks(), leaf_blocks_); }

    Range leaves_of(int rank) const { return {boundary(rank), boundary(rank + 1)}; }
    Range blocks_in(Range leaves) const;
    Range rows_in(Range blocks) const;
    Range rows_in(Index block) const { return rows_in({block, block + 1}); }

    Range my_leaves() const { return leaves_of(rank_); }
    Range my_blocks() const { return blocks_in(my_leaves()); }
    Range my_rows() const { return rows_in(my_blocks()); }

    int owner_of(Index row) const;

    /// The most that any rank owns.
    Index most_leaves() const;
    Index most_rows() const;

    /// Where one of this rank's blocks starts in an array with an entry for each of its rows.
    Index local_offset(Index block) const { return (block - my_blocks().begin) * block_rows_; }

private:
    Index boundary(int rank) const;

    Index rows_;
    Index block_rows_;
    Index leaf_blocks_;
    int ranks_;
    int rank_;
};

}  // namespace shoal
