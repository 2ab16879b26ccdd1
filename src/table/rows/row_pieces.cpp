#include "table/rows/row_pieces.hpp"

#include <cstring>
#include <limits>
#include <mutex>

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

void apply_to_block(const RowMap& map, Index sweep, const Block& block, Range rows,
                    Index piece_start, std::span<void* const> arrays,
                    const RowOutputs::Keeper& keeper) {
    std::vector<void*> places;
    for (std::size_t i = 0; i < map.outputs.size(); ++i) {
        places.push_back(static_cast<std::byte*>(arrays[i]) +
                         (rows.begin - piece_start) * map.outputs[i].row_bytes());
    }
    if (block.rows() > 0) map.apply(block, RowOutputs(places, sweep, &keeper));
    for (std::size_t i = 0; i < places.size() && sweep + 1 == map.sweeps; ++i)
        spread_out(block, rows.size(), map.outputs[i], places[i]);
}

/// A rank that has no blocks, or has failed, still takes part in a map's exchange.
void compute_piece(const Table& table, const std::vector<RowMap>& maps, Range blocks,
                   std::span<void* const> arrays, const RowOutputs::Keeper& keeper,
                   std::optional<Error>& failure) {
    const Index piece_start = table.partition().rows_in(blocks).begin;
    for (const RowMap& map : maps) {
        for (Index sweep = 0; sweep < map.sweeps; ++sweep) {
            if (map.exchange && sweep > 0) {
                const auto shared = failure_of([&] { map.exchange(table.team()); });
                if (!failure) failure = shared;
            }
            if (!failure && !blocks.empty() && map.begin_sweep)
                failure = failure_of([&] { map.begin_sweep(sweep); });
            if (failure) continue;
            failure = table.team().for_each(blocks, [&](Index number) {
                const Range rows = table.partition().rows_in(number);
                const auto apply = [&](const Block& block) {
                    apply_to_block(map, sweep, block, rows, piece_start, arrays, keeper);
                };
                if (map.sees_dropped_rows)
                    return apply(
                        {number, rows.begin, {nullptr, Precision::float64, rows.size(), 0}});
                table.with_block(number, apply);
            });
        }
        arrays = arrays.subspan(map.outputs.size());
    }
}

}  // namespace

std::optional<Error> for_each_piece(
    const Table& table, const std::vector<RowMap>& maps, Index buffer_bytes,
    const std::function<std::optional<Error>(const RowPiece&)>& take) {
    const Partition& partition = table.partition();
    const std::vector<RowOutput> outputs = outputs_of(maps);
    Index row_bytes = 1;
    for (const RowOutput& output : outputs)
        row_bytes += output.row_bytes() +
                     (output.is_varying ? output.text_width + 2 * Index{sizeof(std::string)} : 0);
    Index fitting_rows = buffer_bytes / row_bytes;
    for (const RowMap& map : maps) {
        row_bytes += map.held_bytes;
        buffer_bytes += map.holding_memory;
    }
    fitting_rows = std::min(fitting_rows, buffer_bytes / row_bytes);
    const Index piece_blocks = std::max<Index>(1, fitting_rows / partition.block_rows());
    const Index piece_rows = std::min(piece_blocks * partition.block_rows(), partition.most_rows());
    const Index pieces = ceil_div(partition.most_rows(), std::max<Index>(piece_rows, 1));

    std::vector<RawBuffer> buffers;
    std::vector<void*> arrays;
    arrays.reserve(outputs.size());
    for (const RowOutput& output : outputs) {
        arrays.push_back(buffers.emplace_back(1 + piece_rows * output.row_bytes()).data());
    }

    // The observer hears of pieces, not of the blocks in each.
    Team& team = table.team();
    const Team::Observer observer = team.exchange_observer({});
    const Range mine = partition.my_blocks();
    std::optional<Error> failure;
    for (Index piece = 0; piece < pieces; ++piece) {
        const Index first = std::min(mine.end, mine.begin + piece * piece_blocks);
        const Range blocks{first, std::min(mine.end, first + piece_blocks)};
        const Range rows = partition.rows_in(blocks);
        std::mutex mutex;
        std::vector<std::shared_ptr<const void>> kept;
        const RowOutputs::Keeper keeper = [&](std::shared_ptr<const void> owner) {
            const std::lock_guard lock(mutex);
            kept.push_back(std::move(owner));
        };
        compute_piece(table, maps, blocks, arrays, keeper, failure);
        const auto refusal = take({failure ? Range{} : rows, arrays});
        if (!failure) failure = refusal;
        if (observer) observer(static_cast<double>(piece + 1) / static_cast<double>(pieces));
    }
    team.exchange_observer(observer);
    return failure;
}

}  // namespace shoal
