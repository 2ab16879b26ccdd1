#pragma once

#include "shoal/table/table.hpp"

namespace shoal {

/// Room for the blocks of many rows. Pages that no block writes to, such as the weights of a table
/// without them, cost nothing.
class RowRoom {
public:
    void reserve(Index rows, const Schema& schema);
    BlockSpace space() const;

private:
    Buffer<std::byte> features_;
    Buffer<double> weights_;
    Buffer<double> target_;
    Buffer<std::int32_t> offsets_;
    Buffer<double> keys_;
};

/// This rank's blocks of another table, read once and kept in memory.
class ResidentTable final : public Table {
public:
    /// What becomes of the features of a block that the source already has in memory.
    enum class Features : std::uint8_t {
        copied,
        borrowed  ///< They must outlive this table, and `space_of` does not lead to them
    };

    /// Collective. `source` is not needed afterwards.
    explicit ResidentTable(const Table& source, Features features = Features::copied);

    /// Collective. An empty table with room for the blocks of `source`, partitioned over `team`.
    ResidentTable(const Table& source, Team& team);

    /// The memory that a resident copy takes on the fullest of `ranks` ranks, by default the
    /// source's.
    static Index bytes_for(const Table& source, std::optional<int> ranks = {});

    /// Where a block lies. Whoever writes there must `put` the block again before it is read.
    BlockSpace space_of(Index block) const;
    /// Stores one of this rank's blocks, which may lie in its space already.
    void put(Block block, Features features = Features::copied);

    Block read(Index block, const BlockSpace& space) const override;

private:
    RowRoom room_;
    Index first_block_;
    std::vector<Block> blocks_;
};

}  // namespace shoal
