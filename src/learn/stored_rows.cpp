#include "shoal/learn/stored_rows.hpp"

#include <cstring>
#include <numeric>

#include "shoal/table/resident_table.hpp"
#include "table/dealing.hpp"
#include "table/statistics.hpp"

namespace shoal {

StoredRows StoredRows::of(const Table& table, const Tag& tag) {
    column_moments(table);
    const Range blocks = table.partition().my_blocks();
    const Index p = table.columns();
    const Precision precision = table.schema().precision;

    // Each block's kept rows follow those of the blocks before it.
    std::vector<Index> starts(blocks.size() + 1);
    const auto kept_rows = [](const Block& block) {
        std::vector<std::int32_t> kept;
        for (Index i = 0; i < block.rows(); ++i) {
            if (block.weight(i) > 0) kept.push_back(static_cast<std::int32_t>(i));
        }
        return kept;
    };
    for_each_block(table, [&](const Block& block) {
        starts[1 + block.number - blocks.begin] = std::ssize(kept_rows(block));
    });
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    const Index mine = starts.back();
    Array features(type_of(precision), {mine, p});
    Array target(Type::f64, {table.schema().target ? mine : 0});
    Array tags(Type::f64, {tag ? mine : 0});
    Array weights(Type::f64, {table.schema().weighted ? mine : 0});
    for_each_block(table, [&](const Block& block) {
        const Scratch<double> tagged(block.rows());
        if (tag) tag(block, tagged.data());
        const Index row_bytes = p * bytes_of(precision);
        Index at = starts[block.number - blocks.begin];
        for (const Index i : kept_rows(block)) {
            std::memcpy(&features.bytes()[at * row_bytes],
                        block.features.slice(i, 1).bytes().data(), row_bytes);
            if (target.size() > 0) target.data<double>()[at] = block.target[i];
            if (tag) tags.data<double>()[at] = tagged[i];
            if (weights.size() > 0) weights.data<double>()[at] = block.weight(i);
            ++at;
        }
    });

    const Communicator& ranks = table.communicator();
    const Index first = ranks.sum_before(mine);
    const Index count = ranks.combined(mine, Communicator::Operation::sum);
    const Partition partition = partition_for(table.team(), count, 1);
    const auto dealt = [&](Array values, Index columns) {
        Shape shape = values.shape();
        shape[0] = partition.my_rows().size();
        if (ranks.size() > 1) {
            Array share(values.type(), shape);
            move_to_owners(ranks, partition, {first, first + mine}, values.bytes(),
                           std::max<Index>(columns, 1) * bytes_of(values.type()),
                           share.bytes().data());
            values = std::move(share);
        }
        return LongArray::in_shares(std::move(values), partition.my_rows().begin, count);
    };
    StoredRows stored{dealt(std::move(features), p)};
    if (tag) stored.tags = dealt(std::move(tags), 0);
    if (table.schema().target) stored.target = dealt(std::move(target), 0);
    if (table.schema().weighted) stored.weights = dealt(std::move(weights), 0);
    return stored;
}

Index StoredRows::bytes_for(const Table& table) {
    return 3 * ResidentTable::bytes_for(table);  // while they move to their ranks
}

void StoredRows::serialize(Archive& archive) {
    archive("features", features);
    for (const auto& [name, array] :
         {std::pair("target", &target), std::pair("weights", &weights)}) {
        if (archive.loading() ? archive.has(name) : array->size > 0) archive(name, *array);
    }
}

bool StoredRows::fits(const Schema& schema) const {
    const auto is_column = [&](const LongArray& array) {
        return array.size == 0 ||
               (array.size == size() && array.columns == 0 && array.type == Type::f64);
    };
    return size() > 0 && features.columns == schema.width() && is_real(features.type) &&
           is_column(target) && is_column(weights);
}

}  // namespace shoal
