#pragma once

#include "shoal/table/table.hpp"

namespace shoal {

/// This rank's blocks of another table, read once and kept in memory.
class ResidentTable final : public Table {
public:
    /// Collective. `source` is not needed afterwards.
    explicit ResidentTable(const Table& source);

    /// The memory that it takes on the fullest rank.
    static Index bytes_for(const Table& source);

    Block read(Index block, const BlockSpace& space) const override;

private:
    Buffer<std::byte> features_;
    Buffer<double> weights_;
    Buffer<double> target_;
    Buffer<std::int32_t> offsets_;
    std::vector<Block> blocks_;
};

}  // namespace shoal
