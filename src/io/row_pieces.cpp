#include "io/row_pieces.hpp"

#include <cstring>
#include <limits>

namespace shoal {
namespace {

void fill_as_missing(const RowOutput& output, std::byte* entry) {
    visit_type(output.type, [&](auto zero) {
        using T = decltype(zero);
        T missing = zero;
        if constexpr (std::is_floating_point_v<T>) {
            missing = std::numeric_limits<T>::quiet_NaN();
        } else if constexpr (std::is_signed_v<T>) {
            missing = -1;
        }
        for (Index at = 0; at < output.row_bytes(); at += Index{sizeof(T)}) {
            std::memcpy(entry + at, &missing, sizeof(T));
        }
    });
}

/// Moves the entries of a compacted block to their rows' places, last first, and fills the gaps.
void spread_out(const Block& block, Index all_rows, const RowOutput& output, void* array) {
    const Index bytes = output.row_bytes();
    auto* entries = static_cast<std::byte*>(array);
    Index kept = block.rows() - 1;
    for (Index row = all_rows - 1; row > kept; --row) {
        if (kept >= 0 && block.global_row(kept) == block.first_row + row) {
            std::memcpy(entries + row * bytes, entries + kept-- * bytes, bytes);
        } else {
            fill_as_missing(output, entries + row * bytes);
        }
    }
}

}  // namespace

std::optional<Error> for_each_piece(
    const Table& table, const std::vector<RowMap>& maps, Index buffer_bytes,
    const std::function<std::optional<Error>(const RowPiece&)>& take) {
    const Partition& partition = table.partition();
    const std::vector<RowOutput> outputs = outputs_of(maps);
    Index row_bytes = 1;
    for (const RowOutput& output : outputs) row_bytes += output.row_bytes();
    const Index piece_blocks =
        std::max<Index>(1, buffer_bytes / row_bytes / partition.block_rows());
    const Index piece_rows = std::min(piece_blocks * partition.block_rows(), partition.most_rows());
    const Index pieces = ceil_div(partition.most_rows(), std::max<Index>(piece_rows, 1));

    std::vector<RawBuffer> buffers;
    std::vector<void*> arrays;
    for (const RowOutput& output : outputs) {
        arrays.push_back(buffers.emplace_back(1 + piece_rows * output.row_bytes()).data());
    }
    const auto compute = [&](const Block& block, Index first_row) {
        std::vector<void*> places;
        for (std::size_t i = 0; i < arrays.size(); ++i) {
            places.push_back(static_cast<std::byte*>(arrays[i]) +
                             (block.first_row - first_row) * outputs[i].row_bytes());
        }
        const Index all_rows = partition.rows_in(block.number).size();
        const Block whole{
            block.number, block.first_row, {nullptr, Precision::float64, all_rows, 0}};
        std::span<void* const> rest = places;
        for (const RowMap& map : maps) {
            const Block& given = map.sees_dropped_rows ? whole : block;
            if (given.rows() > 0) map.apply(given, RowOutputs(rest));
            for (std::size_t i = 0; i < map.outputs.size(); ++i)
                spread_out(given, all_rows, map.outputs[i], rest[i]);
            rest = rest.subspan(map.outputs.size());
        }
    };

    // The observer hears of pieces, not of the blocks in each.
    Team& team = table.team();
    const Team::Observer observer = team.exchange_observer({});
    const Range mine = partition.my_blocks();
    std::optional<Error> failure;
    for (Index piece = 0; piece < pieces; ++piece) {
        const Index first = std::min(mine.end, mine.begin + piece * piece_blocks);
        const Range blocks{first, std::min(mine.end, first + piece_blocks)};
        const Range rows = partition.rows_in(blocks);
        if (!failure) {
            failure = team.for_each(blocks, [&](Index number) {
                table.with_block(number, [&](const Block& block) { compute(block, rows.begin); });
            });
        }
        const auto refusal = take({failure ? Range{} : rows, arrays});
        if (!failure) failure = refusal;
        if (observer) observer(static_cast<double>(piece + 1) / static_cast<double>(pieces));
    }
    team.exchange_observer(observer);
    return failure;
}

}  // namespace shoal
