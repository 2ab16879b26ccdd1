#pragma once

#include <map>

#include "shoal/table/table.hpp"

namespace shoal {

/// A dense table's blocks, in longer leaves. A short table has short leaves, so that it spreads
/// over some ranks, but a partial of p-by-p numbers can then take longer to merge than to make.
///
/// The few blocks that fall to another rank are sent there. All others are read from the source.
/// What a rank knows only of its own blocks, such as their folds, does not come with them.
class CoarseTable final : public Table {
public:
    /// Collective. A leaf of a short table gets at least `least_rows`, as far as that keeps eight
    /// leaves.
    CoarseTable(const Table& source, Index least_rows);

    /// The most that a rank sends and keeps, once the source's columns have become so many.
    static Index bytes_for(const Table& source, Index least_rows, Index columns);
    /// Its two factors.
    static Index block_bytes(const Table& source, Index columns);
    static Index most_moved_blocks(const Partition& fine, Index least_rows);

    Block read(Index number, const BlockSpace& space) const override;

private:
    const Table& source_;
    std::vector<Bytes> messages_;
    std::map<Index, Block> received_;  // they point into the messages
};

}  // namespace shoal
