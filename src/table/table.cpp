#include "shoal/table/table.hpp"

#include <cstring>

#include "parallel/per_thread.hpp"

namespace shoal {

BlockSpace BlockSpace::after(Index rows, const Schema& schema) const {
    return {static_cast<std::byte*>(features) +
                rows * schema.dense_width() * bytes_of(schema.precision),
            weights + rows, target + rows, offsets + rows, keys + rows * std::ssize(schema.keys)};
}

Block copy_rows(const Block& block, std::span<const std::int32_t> rows, const BlockSpace& space) {
    const Index n = std::ssize(rows);
    const auto matrix = [&](const Rows& from, void* to) {
        const std::size_t bytes = from.columns() * bytes_of(from.precision());
        // Consecutive rows are moved with one memmove.
        for (Index first = 0, end = 1; first < n && bytes > 0; first = end++) {
            while (end < n && rows[end] == rows[end - 1] + 1) ++end;
            std::byte* const place = static_cast<std::byte*>(to) + first * bytes;
            const std::byte* const run = from.bytes().data() + rows[first] * bytes;
            if (place != run) std::memmove(place, run, (end - first) * bytes);
        }
        return Rows(to, from.precision(), n, from.columns());
    };
    const auto column = [&](std::span<const double> from, double* to) {
        for (Index i = 0; i < n && !from.empty(); ++i) to[i] = from[rows[i]];
        return std::span(to, from.empty() ? 0 : n);
    };
    for (Index i = 0; i < n; ++i)
        space.offsets[i] = block.offsets.empty() ? rows[i] : block.offsets[rows[i]];
    std::shared_ptr<SparseRows> sparse;
    if (block.sparse) sparse = std::make_shared<SparseRows>(SparseRows{block.sparse->columns});
    for (Index i = 0; i < n && sparse; ++i) sparse->append(*block.sparse, {rows[i], rows[i] + 1});
    return {block.number,
            block.first_row,
            matrix(block.features, space.features),
            column(block.weights, space.weights),
            column(block.target, space.target),
            std::span(space.offsets, n),
            matrix(block.keys, space.keys),
            sparse};
}

ScratchBlock::ScratchBlock(const Table& table)
    : features_(table.partition().block_rows() * table.schema().dense_width() *
                bytes_of(table.schema().precision)),
      weights_(table.partition().block_rows()),
      target_(table.partition().block_rows()),
      offsets_(table.partition().block_rows()),
      keys_(table.partition().block_rows() * std::ssize(table.schema().keys)) {}

void Table::with_block(Index block, const std::function<void(const Block&)>& use) const {
    const ScratchBlock scratch(*this);
    use(read(block, scratch.space()));
}

Partition partition_for(const Team& team, Index rows, Index columns, Partition::Blocks size) {
    return {rows, columns, team.communicator().size(), team.communicator().rank(), size};
}

namespace {

template <class AnyMerge>
Vector reduce_blocks(const Table& table, Index size, const Accumulate& accumulate,
                     const AnyMerge& merge, Team::Receivers receivers) {
    const auto sum_leaf = [&](Index leaf, Partial partial) {
        const Range blocks = table.partition().blocks_in({leaf, leaf + 1});
        for (Index number = blocks.begin; number < blocks.end; ++number) {
            table.with_block(number, [&](const Block& block) {
                if (block.rows() > 0) accumulate(block, partial);
            });
        }
    };
    return table.team().reduce(table.partition().my_leaves(), size, sum_leaf, merge, receivers);
}

}  // namespace

Vector reduce(const Table& table, Index size, const Accumulate& accumulate, const Merge& merge) {
    return reduce_blocks(table, size, accumulate, merge, Team::Receivers::all);
}

Vector reduce(const Table& table, Index size, const Accumulate& accumulate,
              const PanelMerge& merge) {
    return reduce_blocks(table, size, accumulate, merge, Team::Receivers::all);
}

Vector reduce_to_root(const Table& table, Index size, const Accumulate& accumulate,
                      const Merge& merge) {
    return reduce_blocks(table, size, accumulate, merge, Team::Receivers::root);
}

Vector reduce_to_root(const Table& table, Index size, const Accumulate& accumulate,
                      const PanelMerge& merge) {
    return reduce_blocks(table, size, accumulate, merge, Team::Receivers::root);
}

Vector reduce_block_partials(const Table& table, const Matrix& partials, const Merge& merge) {
    const Partition& partition = table.partition();
    const auto sum_leaf = [&](Index leaf, Partial partial) {
        const Range blocks = partition.blocks_in({leaf, leaf + 1});
        for (Index block = blocks.begin; block < blocks.end; ++block)
            merge(partial, partials.row(block - partition.my_blocks().begin));
    };
    return table.team().reduce(partition.my_leaves(), partials.columns(), sum_leaf, merge,
                               Team::Receivers::all);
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
