#include "table/dealing.hpp"

#include <cstring>
#include <utility>

namespace shoal {
namespace {

/// Stands before a block's arrays in a message. Each is padded to whole doubles.
struct BlockHeader {
    Index number;
    Index first_row;
    Index rows;
    Index has_offsets;
};

Bytes pack_block(const Block& block) {
    const BlockHeader header{block.number, block.first_row, block.rows(),
                             block.offsets.empty() ? 0 : 1};
    Bytes message;
    for (const auto bytes :
         {std::as_bytes(std::span<const BlockHeader>(&header, 1)), block.features.bytes(),
          std::as_bytes(block.weights), std::as_bytes(block.target), std::as_bytes(block.offsets),
          block.keys.bytes()}) {
        message.insert(message.end(), bytes.begin(), bytes.end());
        message.resize(round_up(std::ssize(message), 8));
    }
    return message;
}

/// The block points into the message.
Block take_block(std::span<const std::byte>& message, const Schema& schema) {
    const auto take = [&]<class T>(T /*type*/, Index count) {
        const auto* first = reinterpret_cast<const T*>(message.data());
        message = message.subspan(round_up(count * Index{sizeof(T)}, 8));
        return std::span(first, count);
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

/// What each rank sends in one round: so much that a rank which hears from all gets about 16 MiB.
Index blocks_in_round(const Table& table) {
    return std::max<Index>(
        1, (Index{16} << 20) / table.partition().ranks() / packed_block_bytes(table));
}

}  // namespace

Range ranks_of_group(Index group, Index groups, Index ranks) {
    return {ceil_div(ranks * group, groups), ceil_div(ranks * (group + 1), groups)};
}

std::unique_ptr<ResidentTable> deal_to_groups(const Table& source, Index groups, Team& group) {
    const Communicator& world = source.communicator();
    std::unique_ptr<ResidentTable> copy;
    world.agree([&] { copy = std::make_unique<ResidentTable>(source, group); });

    const auto blocks_of = [&](int rank) {
        const Range ranks = ranks_of_group(rank * groups / world.size(), groups, world.size());
        return source.partition()
            .dealt_to(static_cast<int>(ranks.size()), static_cast<int>(rank - ranks.begin))
            .my_blocks();
    };
    const Range mine = source.partition().my_blocks();
    const Index each = blocks_in_round(source);
    for (Index done = 0; done * source.partition().block_rows() < source.partition().most_rows();
         done += each) {
        const Range round{std::min(mine.begin + done, mine.end),
                          std::min(mine.begin + done + each, mine.end)};
        std::vector<Bytes> packed(round.size());
        world.agree_on(source.team().for_each(round, [&](Index number) {
            source.with_block(number, [&](const Block& block) {
                packed[number - round.begin] = pack_block(block);
            });
        }));
        const auto message_for = [&](int rank) {
            const Range wanted = blocks_of(rank);
            Bytes message;
            for (Index number = std::max(round.begin, wanted.begin);
                 number < std::min(round.end, wanted.end); ++number)
                message.insert(message.end(), packed[number - round.begin].begin(),
                               packed[number - round.begin].end());
            return message;
        };
        for (const Bytes& message : world.exchange(message_for)) {
            for (std::span<const std::byte> rest = message; !rest.empty();)
                copy->put(take_block(rest, source.schema()));
        }
    }
    return copy;
}

Index dealing_bytes(const Table& source) {
    const Index blocks =
        std::min(blocks_in_round(source),
                 ceil_div(source.partition().most_rows(), source.partition().block_rows()));
    return (source.partition().ranks() + 3) * blocks * packed_block_bytes(source);
}

void move_to_owners(const Communicator& ranks, const Partition& partition, Range held,
                    std::span<const std::byte> values, Index entry_bytes, void* place) {
    const auto part_for = [&](int rank) {
        const Range owned = partition.dealt_to(ranks.size(), rank).my_rows();
        const Index begin = std::clamp(owned.begin, held.begin, held.end);
        const Index end = std::clamp(owned.end, held.begin, held.end);
        return values.subspan((begin - held.begin) * entry_bytes, (end - begin) * entry_bytes);
    };
    // Most rows stay where they are, and need no copy in a message.
    const std::vector<Bytes> received = ranks.exchange([&](int to) {
        const auto part = part_for(to);
        return to == ranks.rank() ? Bytes() : Bytes(part.begin(), part.end());
    });
    auto* next = static_cast<std::byte*>(place);
    for (int from = 0; from < ranks.size(); ++from) {
        const auto part = from == ranks.rank() ? part_for(from) : std::span(received[from]);
        next = std::copy(part.begin(), part.end(), next);
    }
}

}  // namespace shoal
