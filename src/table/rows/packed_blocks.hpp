#pragma once

#include "shoal/table/table.hpp"

// Dense blocks in messages.

namespace shoal {

void append_block(const Block& block, Bytes& message);

/// Takes a block off the front of a message, into which it then points.
Block take_block(std::span<const std::byte>& message, const Schema& schema);

/// The most that one of the table's blocks takes in a message.
Index packed_block_bytes(const Table& table);

}  // namespace shoal
