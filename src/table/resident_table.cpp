#include "shoal/table/resident_table.hpp"

#include <cstring>

namespace shoal {
namespace {

/// Copies values to their place in the table, unless the source has written them there already.
template <class T>
std::span<const T> settled(std::span<const T> values, T* place) {
    if (values.empty()) return {};
    if (values.data() != place) std::memcpy(place, values.data(), values.size_bytes());
    return {place, values.size()};
}

Rows settled(const Rows& rows, void* place) {
    settled(rows.bytes(), static_cast<std::byte*>(place));
    return {place, rows.precision(), rows.rows(), rows.columns()};
}

}  // namespace

void RowRoom::reserve(Index rows, const Schema& schema) {
    features_.reserve(rows * schema.dense_width() * bytes_of(schema.precision));
    weights_.reserve(rows);
    target_.reserve(rows);
    offsets_.reserve(rows);
    keys_.reserve(rows * std::ssize(schema.keys));
}

BlockSpace RowRoom::space() const {
    return {features_.data(), weights_.data(), target_.data(), offsets_.data(), keys_.data()};
}

ResidentTable::ResidentTable(const Table& source, Team& team)
    : Table(team, source.schema(),
            source.partition().dealt_to(team.communicator().size(), team.communicator().rank()),
            source.rows()),
      first_block_(partition().my_blocks().begin) {
    communicator().agree([&] {
        room_.reserve(partition().my_rows().size(), schema());
        blocks_.resize(partition().my_blocks().size());
    });
}

ResidentTable::ResidentTable(const Table& source, Features features)
    : ResidentTable(source, source.team()) {
    communicator().agree_on(team().for_each(partition().my_blocks(), [&](Index number) {
        put(source.read(number, space_of(number)), features);
    }));
}

Index ResidentTable::bytes_for(const Table& source, std::optional<int> ranks) {
    const Schema& schema = source.schema();
    const Index doubles =
        (schema.weighted ? 1 : 0) + (schema.target ? 1 : 0) + std::ssize(schema.keys);
    const Index rows =
        source.partition().dealt_to(ranks.value_or(source.partition().ranks()), 0).most_rows();
    return rows * (schema.dense_width() * bytes_of(schema.precision) +
                   (schema.sparse_entries ? 8 + 14 * *schema.sparse_entries : 0) + 8 * doubles + 4);
}

BlockSpace ResidentTable::space_of(Index block) const {
    return room_.space().after((block - first_block_) * partition().block_rows(), schema());
}

void ResidentTable::put(Block block, Features features) {
    const BlockSpace space = space_of(block.number);
    if (features == Features::copied) block.features = settled(block.features, space.features);
    block.weights = settled(block.weights, space.weights);
    block.target = settled(block.target, space.target);
    block.offsets = settled(block.offsets, space.offsets);
    block.keys = settled(block.keys, space.keys);
    blocks_[block.number - first_block_] = block;
}

Block ResidentTable::read(Index block, const BlockSpace& /*space*/) const {
    return blocks_[block - first_block_];
}

}  // namespace shoal
