#pragma once

#include <array>

#include "shoal/table/table.hpp"

// Dense blocks in messages.

namespace shoal {

/// What a receiver must know of a block, to lay its arrays out.
struct BlockHeader {
    Index number;
    Index first_row;
    Index rows;
    Index has_offsets;

    static BlockHeader of(const Block& block);

    /// The block whose arrays lie in `space`, or are yet to come there.
    Block in(const BlockSpace& space, const Schema& schema) const;
};

/// In the order of a `BlockSpace`.
std::array<std::span<const std::byte>, 5> arrays_of(const Block& block);

/// Appends the header and the arrays, each padded to whole doubles.
void append_block(const Block& block, Bytes& message);

/// Takes a block off the front of a message, into which it then points.
Block take_block(std::span<const std::byte>& message, const Schema& schema);

/// The most that one of the table's blocks takes in a message.
Index packed_block_bytes(const Table& table);

}  // namespace shoal
