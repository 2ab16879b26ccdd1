#include "table/rows/packed_blocks.hpp"

#include "parallel/all_to_all.hpp"

namespace shoal {

BlockHeader BlockHeader::of(const Block& block) {
    return {block.number, block.first_row, block.rows(), block.offsets.empty() ? 0 : 1};
}

Block BlockHeader::in(const BlockSpace& space, const Schema& schema) const {
    return {number,
            first_row,
            {space.features, schema.precision, rows, schema.width()},
            std::span(space.weights, schema.weighted ? rows : 0),
            std::span(space.target, schema.target ? rows : 0),
            std::span(space.offsets, rows * has_offsets),
            {space.keys, rows, std::ssize(schema.keys)}};
}

std::array<std::span<const std::byte>, 5> arrays_of(const Block& block) {
    return {block.features.bytes(), std::as_bytes(block.weights), std::as_bytes(block.target),
            std::as_bytes(block.offsets), block.keys.bytes()};
}

void append_block(const Block& block, Bytes& message) {
    const auto append = [&](std::span<const std::byte> bytes) {
        message.insert(message.end(), bytes.begin(), bytes.end());
        message.resize(round_up(std::ssize(message), 8));
    };
    const BlockHeader header = BlockHeader::of(block);
    append(std::as_bytes(std::span(&header, 1)));
    std::ranges::for_each(arrays_of(block), append);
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
