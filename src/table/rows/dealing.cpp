#include "table/rows/dealing.hpp"

#include "table/rows/move_rows.hpp"
#include "table/rows/packed_blocks.hpp"

namespace shoal {
namespace {

/// How many blocks each rank sends in a round. A source that has to produce them needs that room.
Index blocks_in_round(const Table& table) {
    const Index own = ceil_div(table.partition().most_rows(), table.partition().block_rows());
    return std::max<Index>(1, std::min(own, (Index{4} << 20) / packed_block_bytes(table)));
}

/// Sends blocks from where they lie in the source straight to their places in the copies.
class Dealer {
public:
    /// Collective.
    Dealer(const Table& source, ResidentTable& copy)
        : source_(source),
          copy_(copy),
          world_(source.communicator()),
          shares_(world_.gather_each(
              Share{source.partition().my_blocks(), copy.partition().my_blocks()})) {
        world_.agree([&] {
            room_.reserve(blocks_in_round(source) * source.partition().block_rows(),
                          source.schema());
        });
    }

    /// Collective. Deals the blocks at these places in each rank's share of the source.
    void deal(Range places) const {
        const Range mine = held_by(world_.rank(), places);
        const Index block_rows = source_.partition().block_rows();
        std::vector<Block> leaving(mine.size());
        world_.agree_on(source_.team().for_each(mine, [&](Index number) {
            const Index at = number - mine.begin;
            leaving[at] =
                source_.read(number, room_.space().after(at * block_rows, source_.schema()));
        }));
        send_arrays(leaving, places, send_headers(leaving, places));
    }

private:
    struct Share {
        Range held;
        Range wanted;
    };
    using Headers = std::vector<std::vector<BlockHeader>>;  // by the rank that they come from

    Range held_by(int rank, Range places) const {
        const Range held = shares_[rank].held;
        return common_rows(held, {held.begin + places.begin, held.begin + places.end});
    }

    /// Those of this rank's `leaving` things, one for each block, that another rank wants.
    template <class T>
    std::span<const T> wanted_by(int rank, const std::vector<T>& leaving, Range places) const {
        const Range mine = held_by(world_.rank(), places);
        const Range wanted = common_rows(mine, shares_[rank].wanted);
        if (wanted.empty()) return {};
        return std::span(leaving).subspan(wanted.begin - mine.begin, wanted.size());
    }

    Headers send_headers(const std::vector<Block>& blocks, Range places) const {
        std::vector<BlockHeader> leaving(blocks.size());
        std::ranges::transform(blocks, leaving.begin(), BlockHeader::of);
        Headers coming(world_.size());
        std::vector<Communicator::Outgoing> outgoing;
        std::vector<Communicator::Incoming> incoming;
        for (int rank = 0; rank < world_.size(); ++rank) {
            if (rank == world_.rank()) continue;
            coming[rank].resize(
                common_rows(held_by(rank, places), shares_[world_.rank()].wanted).size());
            outgoing.push_back({rank, std::as_bytes(wanted_by(rank, leaving, places))});
            incoming.push_back({rank, std::as_writable_bytes(std::span(coming[rank]))});
        }
        world_.transfer(outgoing, incoming);
        return coming;
    }

    void send_arrays(const std::vector<Block>& leaving, Range places, const Headers& coming) const {
        std::vector<Communicator::Outgoing> outgoing;
        std::vector<Communicator::Incoming> incoming;
        // Each rank begins with its own neighbour, so that all do not send to the same rank at
        // once.
        for (int step = 1; step < world_.size(); ++step) {
            const int rank = (world_.rank() + step) % world_.size();
            for (const Block& block : wanted_by(rank, leaving, places)) {
                for (const auto array : arrays_of(block)) outgoing.push_back({rank, array});
            }
            for (const BlockHeader& header : coming[rank]) {
                const Block block = header.in(copy_.space_of(header.number), copy_.schema());
                copy_.put(block);
                // The copy's own memory, which a block only lets others read.
                for (const auto array : arrays_of(block))
                    incoming.push_back(
                        {rank, {const_cast<std::byte*>(array.data()), array.size()}});
            }
        }
        world_.transfer(outgoing, incoming);
        for (const Block& block : wanted_by(world_.rank(), leaving, places)) copy_.put(block);
    }

    const Table& source_;
    ResidentTable& copy_;
    const Communicator& world_;
    std::vector<Share> shares_;  // of each rank's blocks
    RowRoom room_;               // for the blocks of a round
};

}  // namespace

std::unique_ptr<ResidentTable> deal_to_groups(const Table& source, Team& group) {
    std::unique_ptr<ResidentTable> copy;
    source.communicator().agree([&] { copy = std::make_unique<ResidentTable>(source, group); });
    const Dealer dealer(source, *copy);
    const Index each = blocks_in_round(source);
    for (Index done = 0; done * source.partition().block_rows() < source.partition().most_rows();
         done += each)
        dealer.deal({done, done + each});
    return copy;
}

Index dealing_bytes(const Table& source) {
    return blocks_in_round(source) * packed_block_bytes(source);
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
