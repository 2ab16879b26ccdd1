#include "table/rows/dealing.hpp"

#include <cstring>
#include <utility>

#include "parallel/all_to_all.hpp"
#include "parallel/shares.hpp"
#include "table/rows/packed_blocks.hpp"

namespace shoal {
namespace {

/// A bound on how many ranks send blocks to one rank: about one for each group, plus one at either
/// end of the receiver's range.
Index senders_to_a_rank(const Table& table, Index groups) {
    const Index ranks = table.partition().ranks();
    return std::min(ranks, ceil_div(ranks, ranks / groups) + 2);
}

/// How many blocks each rank sends in a round, chosen so that a rank receives about 4 MiB.
Index blocks_in_round(const Table& table, Index groups) {
    const Index own = ceil_div(table.partition().most_rows(), table.partition().block_rows());
    return std::max<Index>(1, std::min(own, (Index{4} << 20) / senders_to_a_rank(table, groups) /
                                                packed_block_bytes(table)));
}

/// The rank that gets a block in each group.
std::vector<int> takers_of(const Partition& partition, Index groups, Index block) {
    std::vector<int> takers;
    for (Index group = 0; group < groups; ++group) {
        const Range ranks = even_share(group, groups, partition.ranks());
        takers.push_back(static_cast<int>(ranks.begin) +
                         partition.dealt_to(static_cast<int>(ranks.size()), 0)
                             .owner_of(partition.rows_in(block).begin));
    }
    return takers;
}

}  // namespace

std::unique_ptr<ResidentTable> deal_to_groups(const Table& source, Index groups, Team& group) {
    const Communicator& world = source.communicator();
    std::unique_ptr<ResidentTable> copy;
    world.agree([&] { copy = std::make_unique<ResidentTable>(source, group); });

    const Range mine = source.partition().my_blocks();
    const Index each = blocks_in_round(source, groups);
    std::vector<Bytes> packed(each);
    AllToAll messages(world);
    for (Index done = 0; done * source.partition().block_rows() < source.partition().most_rows();
         done += each) {
        const Range round{std::min(mine.begin + done, mine.end),
                          std::min(mine.begin + done + each, mine.end)};
        world.agree_on(source.team().for_each(round, [&](Index number) {
            source.with_block(number, [&](const Block& block) {
                packed[number - round.begin].clear();
                append_block(block, packed[number - round.begin]);
            });
        }));

        std::vector<Index> sizes(world.size());
        std::vector<std::tuple<const Bytes*, int, Index>> places;
        for (Index number = round.begin; number < round.end; ++number) {
            const Bytes& block = packed[number - round.begin];
            for (const int taker : takers_of(source.partition(), groups, number)) {
                places.emplace_back(&block, taker, sizes[taker]);
                sizes[taker] += std::ssize(block);
            }
        }
        messages.prepare(sizes);
        for (const auto& [block, taker, offset] : places)
            std::ranges::copy(*block, messages.outgoing(taker).begin() + offset);
        messages.run();
        for (int from = 0; from < world.size(); ++from) {
            for (std::span<const std::byte> rest = messages.incoming(from); !rest.empty();)
                copy->put(take_block(rest, source.schema()));
        }
    }
    return copy;
}

Index dealing_bytes(const Table& source, Index groups) {
    return (2 * senders_to_a_rank(source, groups) + 1) * blocks_in_round(source, groups) *
           packed_block_bytes(source);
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
