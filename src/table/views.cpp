#include "table/views.hpp"

namespace shoal {
namespace {

Schema with_weights(Schema schema, bool weighted) {
    schema.weighted = schema.weighted || weighted;
    return schema;
}

}  // namespace

Block MappedTable::read(Index number, const BlockSpace& space) const {
    const Scratch<std::byte> input(partition().block_rows() * source_.schema().dense_width() *
                                   bytes_of(source_.schema().precision));
    BlockSpace inner = space;
    inner.features = input.data();
    return map_features(map_, source_.read(number, inner), space.features);
}

SubsetTable::SubsetTable(const Table& source, Draws draws, Index rows, bool repeats)
    : Table(source.team(), with_weights(source.schema(), repeats), source.partition(), rows),
      source_(source),
      draws_(std::move(draws)),
      repeats_(repeats) {}

Block SubsetTable::read(Index number, const BlockSpace& space) const {
    const Block whole = source_.read(number, space);
    const Scratch<std::uint8_t> draws(whole.rows());
    draws_(whole, draws.data());
    const Scratch<std::int32_t> drawn(whole.rows() + 1);
    Index count = 0;
    for (Index i = 0; i < whole.rows(); ++i) {
        drawn[count] = static_cast<std::int32_t>(i);
        count += draws[i] > 0 ? 1 : 0;
    }
    Block block = copy_rows(whole, drawn.first(count), space);
    if (!repeats_) return block;
    for (Index i = 0; i < count; ++i) space.weights[i] = block.weight(i) * draws[drawn[i]];
    block.weights = std::span(space.weights, count);
    return block;
}

Block TargetTable::read(Index number, const BlockSpace& space) const {
    const ScratchBlock scratch(source_);
    BlockSpace inner = space;
    inner.features = scratch.space().features;
    Block block = source_.read(number, inner);
    block.features = {block.target.data(), block.rows(), 1};
    return block;
}

}  // namespace shoal
