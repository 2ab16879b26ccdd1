#include "shoal/learn/stored_rows.hpp"

#include <numeric>

#include "shoal/table/resident_table.hpp"
#include "shoal/table/row_map.hpp"
#include "statistics/moments.hpp"
#include "table/rows/dealing.hpp"

namespace shoal {

namespace {

/// Collective. `parts` are this rank's rows, which begin at `first`.
StoredRows::Sparse dealt_sparse(const Communicator& ranks, const Partition& partition, Index first,
                                std::vector<SparseRows> parts, Precision precision) {
    std::vector<SparseRows> by_owner(ranks.size());
    for (SparseRows& part : parts) {
        for (Index row = 0; row < part.rows(); ++row)
            by_owner[partition.owner_of(first++)].append(part, {row, row + 1});
        part = {};
    }
    SparseRows mine;
    for (const Bytes& bytes :
         ranks.exchange([&](int to) { return pack(std::exchange(by_owner[to], {})); })) {
        const auto part = unpack<SparseRows>(bytes);
        mine.append(part, {0, part.rows()});
    }
    const Index entries = mine.starts.back();
    const Index before = ranks.sum_before(entries);
    const Index all = ranks.combined(entries, Communicator::Operation::sum);
    for (Index& start : mine.starts) start += before;
    const auto bounds = [&](Index shift) {
        return LongArray::in_shares(
            Array(std::span<const Index>(mine.starts).subspan(shift, mine.rows()), {mine.rows()}),
            partition.my_rows().begin, partition.rows());
    };
    Array values(type_of(precision), {entries});
    store_reals(mine.values, precision, values.bytes().data(), 0);
    return {bounds(1), bounds(0),
            LongArray::in_shares(Array(std::span<const std::int32_t>(mine.indices), {entries}),
                                 before, all),
            LongArray::in_shares(std::move(values), before, all)};
}

}  // namespace

SparseRows StoredRows::read_sparse(Range rows) const {
    SparseRows found{features.columns};
    if (rows.empty()) return found;
    found.starts = sparse.starts.read(rows).to_vector<Index>();
    found.starts.push_back(sparse.ends.read({rows.end - 1, rows.end}).to_vector<Index>().front());
    const Range entries{found.starts.front(), found.starts.back()};
    if (entries.begin >= 0 && entries.begin <= entries.end && entries.end <= sparse.values.size) {
        for (Index& start : found.starts) start -= entries.begin;
        found.indices = sparse.indices.read(entries).to_vector<std::int32_t>();
        found.values = sparse.values.read(entries).to_vector<double>();
    }
    if (!found.is_sound())
        throw input_error("the model is damaged: its sparse rows do not fit together");
    return found;
}

StoredRows StoredRows::of(const Table& table, const Tag& tag) {
    column_moments(table);
    const Range blocks = table.partition().my_blocks();
    const Index p = table.schema().dense_width();
    const Precision precision = table.schema().precision;

    // Where each block's kept rows start among this rank's.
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
    std::vector<SparseRows> by_block(blocks.size(), {table.columns()});
    for_each_block(table, [&](const Block& block) {
        const Scratch<double> tagged(block.rows());
        if (tag) tag(block, tagged.data());
        const Index row_bytes = p * bytes_of(precision);
        Index at = starts[block.number - blocks.begin];
        for (const Index i : kept_rows(block)) {
            std::ranges::copy(block.features.slice(i, 1).bytes(),
                              features.bytes().begin() + at * row_bytes);
            if (block.sparse)
                by_block[block.number - blocks.begin].append(*block.sparse, {i, i + 1});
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
    StoredRows stored{p > 0 ? dealt(std::move(features), p)
                            : LongArray{.size = count, .columns = table.columns()}};
    if (p == 0)
        stored.sparse = dealt_sparse(ranks, partition, first, std::move(by_block), precision);
    if (tag) stored.tags = dealt(std::move(tags), 0);
    if (table.schema().target) stored.target = dealt(std::move(target), 0);
    if (table.schema().weighted) stored.weights = dealt(std::move(weights), 0);
    return stored;
}

Index StoredRows::bytes_for(const Table& table) {
    return 3 * ResidentTable::bytes_for(table);  // the peak, while rows move between ranks
}

void StoredRows::serialize(Archive& archive) {
    if (archive.loading() ? archive.has("ends") : is_sparse()) {
        archive("starts", sparse.starts);
        archive("ends", sparse.ends);
        archive("indices", sparse.indices);
        archive("values", sparse.values);
        archive("columns", features.columns);
        features.size = sparse.ends.size;
    } else {
        archive("features", features);
    }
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
    return size() > 0 && sparse.starts.size == sparse.ends.size &&
           sparse.indices.size == sparse.values.size && features.columns == schema.width() &&
           is_real(features.type) && is_column(target) && is_column(weights);
}

}  // namespace shoal
