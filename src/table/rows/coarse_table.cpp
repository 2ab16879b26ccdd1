#include "table/rows/coarse_table.hpp"

#include "table/rows/move_rows.hpp"
#include "table/rows/packed_blocks.hpp"

namespace shoal {
namespace {

Partition coarsened(Partition partition, Index least_rows) {
    const auto leaf_rows = [&] { return partition.rows_in(partition.blocks_in({0, 1})).size(); };
    // The ranks of a long table would have to hold too many of each other's rows.
    if (partition.leaves() >= 64) return partition;
    while (partition.leaves() >= 16 && leaf_rows() < least_rows)
        partition = partition.with_leaves_in_pairs();
    return partition;
}

Range blocks_of(const Partition& partition, int rank) {
    return partition.blocks_in(partition.leaves_of(rank));
}

}  // namespace

CoarseTable::CoarseTable(const Table& source, Index least_rows)
    : Table(source.team(), source.schema(), coarsened(source.partition(), least_rows),
            source.rows()),
      source_(source) {
    if (partition().leaves() == source.partition().leaves()) return;
    const Communicator& ranks = communicator();
    std::vector<Bytes> leaving(ranks.size());
    ranks.agree([&] {
        for (int rank = 0; rank < ranks.size(); ++rank) {
            const Range theirs =
                common_rows(source.partition().my_blocks(), blocks_of(partition(), rank));
            for (Index number = theirs.begin; number < theirs.end && rank != ranks.rank(); ++number)
                source.with_block(number,
                                  [&](const Block& block) { append_block(block, leaving[rank]); });
        }
    });
    messages_ = ranks.exchange([&](int to) { return std::move(leaving[to]); });
    for (std::span<const std::byte> rest : messages_) {
        while (!rest.empty()) {
            const Block block = take_block(rest, schema());
            received_.emplace(block.number, block);
        }
    }
}

Index CoarseTable::bytes_for(const Table& source, Index least_rows, Index columns) {
    return most_moved_blocks(source.partition(), least_rows) * block_bytes(source, columns);
}

Index CoarseTable::block_bytes(const Table& source, Index columns) {
    return packed_block_bytes(source) * ceil_div(columns, std::max<Index>(source.columns(), 1));
}

Index CoarseTable::most_moved_blocks(const Partition& fine, Index least_rows) {
    const Partition coarse = coarsened(fine, least_rows);
    Index most = 0;
    for (int rank = 0; rank < coarse.ranks(); ++rank) {
        const Range before = blocks_of(fine, rank);
        const Range after = blocks_of(coarse, rank);
        most = std::max(most, before.size() + after.size() - 2 * common_rows(before, after).size());
    }
    return most;
}

Block CoarseTable::read(Index number, const BlockSpace& space) const {
    const auto found = received_.find(number);
    return found != received_.end() ? found->second : source_.read(number, space);
}

}  // namespace shoal
