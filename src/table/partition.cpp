#include "shoal/table/partition.hpp"

#include <algorithm>
#include <bit>

namespace shoal {
namespace {

Index power_of_two_below(Index value) {
    return static_cast<Index>(
        std::bit_floor(static_cast<std::uint64_t>(std::max<Index>(value, 1))));
}

/// About a thousand rows. More in a wide table, whose partials are large and slow to merge; fewer
/// in a small one, so that it still spreads over some ranks.
Index rows_in_leaf(Index rows, Index columns) {
    const Index wanted = std::max<Index>(1024, power_of_two_below(4 * columns));
    return std::min(wanted, std::max<Index>(4, power_of_two_below(rows / 24)));
}

/// As many rows as fit the L2 cache, but at least 256 for matrix products, if memory allows.
Index rows_in_block(Index columns) {
    const Index in_cache = power_of_two_below((Index{1} << 18) / std::max<Index>(columns, 1));
    const Index in_memory = power_of_two_below((Index{1} << 21) / std::max<Index>(columns, 1));
    return std::min<Index>({1024, std::max<Index>(in_cache, 256), in_memory});
}

/// Ranks get runs of this many leaves. A rank sends a partial for each whole subtree that it owns,
/// so a run is as long as it can be, if the busiest rank is to get at most 3% more than it must.
Index granule_for(Index leaves, Index ranks) {
    const Index least = ceil_div(leaves, ranks);
    Index granule = power_of_two_below(least + least / 32);
    while (round_up(least, granule) > least + least / 32) granule /= 2;
    return granule;
}

}  // namespace

Partition::Partition(Index rows, Index columns, int ranks, int rank, Blocks size)
    : rows_(rows),
      block_rows_(std::min(rows_in_block(columns), rows_in_leaf(rows, columns))),
      leaf_blocks_(rows_in_leaf(rows, columns) / block_rows_),
      ranks_(ranks),
      rank_(rank) {
    if (size == Blocks::sparse) {
        block_rows_ = std::min<Index>(1024, rows_in_leaf(rows, columns));
        leaf_blocks_ = rows_in_leaf(rows, columns) / block_rows_;
    }
    if (size != Blocks::large) return;
    const Index wanted =
        std::min<Index>({16384, rows / 16, (Index{1} << 19) / std::max<Index>(columns, 1)});
    block_rows_ = std::max(block_rows_, power_of_two_below(wanted));
    leaf_blocks_ = 1;
}

Partition Partition::dealt_to(int ranks, int rank) const {
    Partition other = *this;
    other.ranks_ = ranks;
    other.rank_ = rank;
    return other;
}

Partition Partition::with_leaves_in_pairs() const {
    Partition other = *this;
    other.leaf_blocks_ *= 2;
    return other;
}

Index Partition::boundary(int rank) const {
    const Index granule = granule_for(leaves(), ranks_);
    return std::min(leaves(), ceil_div(ceil_div(leaves(), granule) * rank, ranks_) * granule);
}

Range Partition::blocks_in(Range leaves) const {
    return {std::min(blocks(), leaves.begin * leaf_blocks_),
            std::min(blocks(), leaves.end * leaf_blocks_)};
}

Range Partition::rows_in(Range blocks) const {
    return {std::min(rows_, blocks.begin * block_rows_), std::min(rows_, blocks.end * block_rows_)};
}

int Partition::owner_of(Index row) const {
    const Index leaf = row / block_rows_ / leaf_blocks_;
    int low = 0;
    for (int high = ranks_; high - low > 1;) {
        const int middle = (low + high) / 2;
        (boundary(middle) <= leaf ? low : high) = middle;
    }
    return low;
}

// Rounding boundaries up gives the first rank the largest share.
Index Partition::most_leaves() const {
    return leaves_of(0).size();
}

Index Partition::most_rows() const {
    return rows_in(blocks_in(leaves_of(0))).size();
}

}  // namespace shoal
