#include "learn/explain/altered_rows.hpp"

#include <fmt/format.h>

#include "learn/scores.hpp"

namespace shoal {
namespace {

std::shared_ptr<const SparseRows> with_sparse_column(const SparseRows& rows, Index column,
                                                     std::span<const double> values) {
    auto altered = std::make_shared<SparseRows>(SparseRows{rows.columns});
    for (Index i = 0; i < rows.rows(); ++i) {
        rows.for_each(i, [&](Index j, double x) { altered->add(j, j == column ? 0 : x); });
        altered->add(column, values[i]);
        altered->end_row();
    }
    return altered;
}

/// A copy of the rows in `space`, with these values in one column.
Rows with_dense_column(const Rows& rows, Index column, std::span<const double> values,
                       void* space) {
    rows.visit([&](const auto* x) {
        using T = Pointee<decltype(x)>;
        T* const altered = static_cast<T*>(space);
        std::copy_n(x, rows.rows() * rows.columns(), altered);
        for (Index i = 0; i < rows.rows(); ++i)
            altered[i * rows.columns() + column] = static_cast<T>(values[i]);
    });
    return {space, rows.precision(), rows.rows(), rows.columns()};
}

}  // namespace

double value_in(const Block& block, Index i, Index column) {
    if (!block.sparse) return block.features(i, column);
    const Range entries = block.sparse->entries(i);
    const auto indices = std::span(block.sparse->indices).subspan(entries.begin, entries.size());
    const auto found = std::ranges::lower_bound(indices, column);
    return found != indices.end() && *found == column
               ? block.sparse->values[entries.begin + (found - indices.begin())]
               : 0;
}

std::optional<Index> key_of_feature(const Schema& schema, Index column) {
    const auto found = std::ranges::find(schema.keys, schema.features[column].name, &Key::name);
    return found == schema.keys.end() ? std::nullopt
                                      : std::optional<Index>(found - schema.keys.begin());
}

RowMap with_column_replaced(RowMap predictor, const Schema& schema, Index column,
                            std::function<Replacement(Index row)> replacement) {
    predictor.apply = [column, name = schema.features[column].name,
                       key = key_of_feature(schema, column), replace = std::move(replacement),
                       apply = std::move(predictor.apply)](Block block, const RowOutputs& out) {
        const Index rows = block.rows();
        const Scratch<double> values(rows);
        const Scratch<double> key_values(rows);
        for (Index i = 0; i < rows; ++i) {
            const Replacement own = replace(block.global_row(i));
            values[i] = own.value;
            key_values[i] = own.key;
        }
        const Scratch<std::byte> features(std::ssize(block.features.bytes()));
        const Scratch<std::byte> keys(std::ssize(block.keys.bytes()));
        if (block.sparse) {
            block.sparse = with_sparse_column(*block.sparse, column, values.first(rows));
        } else {
            block.features =
                with_dense_column(block.features, column, values.first(rows), features.data());
        }
        if (key)
            block.keys = with_dense_column(block.keys, *key, key_values.first(rows), keys.data());
        try {
            apply(block, out);
        } catch (const Error& error) {
            if (error.kind() != ErrorKind::row) throw;
            throw row_error(error.row(), fmt::format("with another value in column {}, {}", name,
                                                     fault_of_row(error)));
        }
    };
    return predictor;
}

void for_each_variant(
    const Table& table, const std::vector<RowMap>& variants,
    const std::function<void(Index variant, const Block&, const double* raw)>& use) {
    const RowMap& first = variants.front();
    if (first.sweeps > 1) {
        for (Index v = 0; v < std::ssize(variants); ++v) {
            for_each_prediction(table, variants[v],
                                [&](const Block& block, const double* raw) { use(v, block, raw); });
        }
        return;
    }
    if (first.begin_sweep) table.communicator().agree([&] { first.begin_sweep(0); });
    for_each_block(table, [&](const Block& block) {
        if (block.rows() == 0) return;
        const auto bytes_of_output = [&](const RowOutput& output) {
            return round_up(block.rows() * output.row_bytes(), 64);
        };
        Index bytes = 0;
        for (const RowOutput& output : first.outputs) bytes += bytes_of_output(output);
        const Scratch<std::byte> space(bytes);
        std::vector<void*> arrays;
        bytes = 0;
        for (const RowOutput& output : first.outputs) {
            arrays.push_back(&space[bytes]);
            bytes += bytes_of_output(output);
        }
        const RowOutputs out(arrays, 0);
        for (Index v = 0; v < std::ssize(variants); ++v) {
            variants[v].apply(block, out);
            use(v, block, out.get<double>(0));
        }
    });
}

Index variants_in_pass(const Table& table, const RowMap& predictor, Index bytes, Index memory) {
    const Index fitting = predictor.sweeps > 1 ? 1 : std::min(most_variants, 1 + memory / bytes);
    return table.communicator().combined(fitting, Communicator::Operation::min);
}

}  // namespace shoal
