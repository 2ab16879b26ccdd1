#include "shoal/table/resident_table.hpp"

#include <cstring>

namespace shoal {
namespace {

/// Moves values to their lasting place, unless the source has put them there already.
template <class T>
std::span<const T> settled(std::span<const T> values, T* place) {
    if (values.empty()) return {};
    if (values.data() != place) std::memcpy(place, values.data(), values.size_bytes());
    return {place, values.size()};
}

Index row_bytes(const Table& table) {
    return table.columns() * bytes_of(table.schema().precision);
}

}  // namespace

ResidentTable::ResidentTable(const Table& source)
    : Table(source.team(), source.schema(), source.partition(), source.rows()) {
    const Range mine = partition().my_blocks();
    const Index rows = partition().my_rows().size();
    // Pages that no block writes to, such as the weights of a table without them, cost nothing.
    communicator().agree([&] {
        features_.reserve(rows * row_bytes(source));
        weights_.reserve(rows);
        target_.reserve(rows);
        offsets_.reserve(rows);
        blocks_.resize(mine.size());
    });
    communicator().agree_on(team().for_each(mine, [&](Index number) {
        const Index first = partition().local_offset(number);
        std::byte* features = features_.data() + first * row_bytes(source);
        Block block =
            source.read(number, {features, &weights_[first], &target_[first], &offsets_[first]});
        settled(block.features.bytes(), features);
        block.features = {features, schema().precision, block.rows(), columns()};
        block.weights = settled(block.weights, &weights_[first]);
        block.target = settled(block.target, &target_[first]);
        block.offsets = settled(block.offsets, &offsets_[first]);
        blocks_[number - mine.begin] = block;
    }));
}

Index ResidentTable::bytes_for(const Table& source) {
    const Index extras = (source.schema().weighted ? 8 : 0) + (source.schema().target ? 8 : 0) +
                         (source.rows() < source.partition().rows() ? 4 : 0);
    return source.partition().most_rows() * (row_bytes(source) + extras);
}

Block ResidentTable::read(Index block, const BlockSpace& /*space*/) const {
    return blocks_[block - partition().my_blocks().begin];
}

}  // namespace shoal
