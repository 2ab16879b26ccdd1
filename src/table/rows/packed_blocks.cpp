#include "table/rows/packed_blocks.hpp"

#include "parallel/all_to_all.hpp"

namespace shoal {
namespace {

/// Stands before a block's arrays in a message. Each is padded to whole doubles.
struct BlockHeader {
    Index number;
    Index first_row;
    Index rows;
    Index has_offsets;
};

}  // namespace

void append_block(const Block& block, Bytes& message) {
    const BlockHeader header{block.number, block.first_row, block.rows(),
                             block.offsets.empty() ? 0 : 1};
    for (const auto bytes :
         {std::as_bytes(std::span<const BlockHeader>(&header, 1)), block.features.bytes(),
          std::as_bytes(block.weights), std::as_bytes(block.target), std::as_bytes(block.offsets),
          block.keys.bytes()}) {
        message.insert(message.end(), bytes.begin(), bytes.end());
        message.resize(round_up(std::ssize(message), 8));
    }
}

Block take_block(std::span<const std::byte>& message, const Schema& schema) {
    const auto take = [&]<class T>(T /*type*/, Index count) {
        return take_values<const T>(message, count);
    };
    const BlockHeader header = take(BlockHeader(), 1).front();
    const Index n = header.rows;
    const Index keys = std::ssize(schema.keys);
    return {header.number,
            header.first_row,
            {take(std::byte(), n * schema.width() * bytes_of(schema.precision)).data(),
             schema.precision, n, schema.width()},
            take(0.0, schema.weighted ? n : 0),
            take(0.0, schema.target ? n : 0),
            take(std::int32_t(), n * header.has_offsets),
            {take(0.0, n * keys).data(), n, keys}};
}

Index packed_block_bytes(const Table& table) {
    const Schema& schema = table.schema();
    return 64 + table.partition().block_rows() * (schema.width() * bytes_of(schema.precision) + 20 +
                                                  8 * std::ssize(schema.keys));
}

}  // namespace shoal
