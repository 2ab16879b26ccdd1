#include "shoal/table/table.hpp"

#include "parallel/per_thread.hpp"

namespace shoal {

void Table::with_block(Index block, const std::function<void(const Block&)>& use) const {
    const Index rows = partition_.block_rows();
    const Scratch<std::byte> features(rows * columns() * bytes_of(schema_.precision));
    const Scratch<double> weights(rows);
    const Scratch<double> target(rows);
    const Scratch<std::int32_t> offsets(rows);
    use(read(block, {features.data(), weights.data(), target.data(), offsets.data()}));
}

Partition partition_for(const Team& team, Index rows, Index columns, Partition::Blocks size) {
    return {rows, columns, team.communicator().size(), team.communicator().rank(), size};
}

Vector reduce_to_root(const Table& table, Index size, const Accumulate& accumulate,
                      const Merge& merge) {
    const auto sum_leaf = [&](Index leaf, Partial partial) {
        const Range blocks = table.partition().blocks_in({leaf, leaf + 1});
        for (Index number = blocks.begin; number < blocks.end; ++number) {
            table.with_block(number, [&](const Block& block) {
                if (block.rows() > 0) accumulate(block, partial);
            });
        }
    };
    return table.team().reduce(table.partition().my_leaves(), size, sum_leaf, merge);
}

Vector reduce(const Table& table, Index size, const Accumulate& accumulate, const Merge& merge) {
    Vector total = reduce_to_root(table, size, accumulate, merge);
    total.resize(size);
    table.communicator().broadcast_bytes(std::as_writable_bytes(std::span(total)));
    return total;
}

std::vector<Index> count_over(const Table& table, Index size,
                              const std::function<void(const Block&, std::span<Index>)>& count) {
    PerThread<std::vector<Index>> counts{std::vector<Index>(size)};
    for_each_block(table, [&](const Block& block) { count(block, counts.mine()); });
    std::vector<Index> total = std::move(counts).total(add_counts);
    table.communicator().combine(total, Communicator::Operation::sum);
    return total;
}

void for_each_block(const Table& table, const std::function<void(const Block&)>& visit) {
    table.communicator().agree_on(table.team().for_each(
        table.partition().my_blocks(), [&](Index number) { table.with_block(number, visit); }));
}

}  // namespace shoal
