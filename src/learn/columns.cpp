#include "learn/columns.hpp"

#include <fmt/format.h>

#include <cmath>

#include "kernels/algebra/columns.hpp"
#include "kernels/algebra/sparse.hpp"

namespace shoal {

RowOutput features_output(Index columns, Precision precision) {
    return {"features", type_of(precision), {columns}};
}

std::vector<Index> number_columns(const Schema& schema) {
    std::vector<Index> numbers;
    for (Index j = 0; j < schema.width(); ++j) {
        if (!schema.features[j].is_category()) numbers.push_back(j);
    }
    return numbers;
}

RowMap pick_columns(const std::vector<Index>& chosen, Precision precision) {
    return {{features_output(std::ssize(chosen), precision)},
            [chosen](const Block& block, const RowOutputs& out) {
                block.features.visit([&](const auto* x) {
                    auto* next = out.get<Pointee<decltype(x)>>(0);
                    for (Index i = 0; i < block.rows(); ++i, x += block.features.columns()) {
                        for (const Index j : chosen) *next++ = x[j];
                    }
                });
            }};
}

Splice::Splice(Index columns, std::vector<Index> chosen, Index made)
    : columns_(columns), chosen_(std::move(chosen)) {
    Index next = 0;
    for (Index j = 0; j < columns; ++j) {
        if (!std::ranges::binary_search(chosen_, j)) {
            sources_.push_back(j);
            continue;
        }
        for (const Index end = made == std::ssize(chosen_) ? next + 1 : made; next < end; ++next)
            sources_.push_back(~next);
    }
}

std::vector<Column> Splice::columns(const Schema& input, const std::vector<Column>& made) const {
    std::vector<Column> all;
    all.reserve(sources_.size());
    for (const Index source : sources_)
        all.push_back(source >= 0 ? input.features[source] : made[~source]);
    return all;
}

std::vector<Index> Splice::origins(const std::vector<Index>& of_made) const {
    std::vector<Index> all = sources_;
    for (Index& source : all) source = source >= 0 ? source : chosen_[of_made[~source]];
    return all;
}

RowMap Splice::around(RowMap step, Precision input) const {
    if (std::ssize(chosen_) == columns_) return step;
    const RowMap inner = chained(pick_columns(chosen_, input), std::move(step));
    const Precision precision = precision_of(inner);
    return {{features_output(std::ssize(sources_), precision)},
            [=, sources = sources_](const Block& block, const RowOutputs& out) {
                const Scratch<std::byte> space(block.rows() * inner.outputs.front().row_bytes());
                const Rows made = map_features(inner, block, space.data()).features;
                Vector row(sources.size());
                for (Index i = 0; i < block.rows(); ++i) {
                    for (std::size_t j = 0; j < row.size(); ++j)
                        row[j] =
                            sources[j] >= 0 ? block.features(i, sources[j]) : made(i, ~sources[j]);
                    store_reals(row, precision, out.get(0), i * std::ssize(row));
                }
            }};
}

RowMap checked(RowMap map, const std::vector<Column>& columns, std::string_view maker,
               std::string_view taker, bool allows_missing) {
    map.apply = [=, precision = precision_of(map), apply = std::move(map.apply)](
                    const Block& block, const RowOutputs& out) {
        apply(block, out);
        const Rows made(out.get(0), precision, block.rows(), std::ssize(columns));
        if (kernels::all_finite(made)) return;
        for (Index i = 0; i < made.rows(); ++i) {
            for (Index j = 0; j < made.columns(); ++j) {
                if (std::isinf(made(i, j)))
                    throw row_error(block.global_row(i),
                                    fmt::format("{} makes column {} overflow. Rescale it first",
                                                maker, columns[j].name));
                if (allows_missing || !std::isnan(made(i, j))) continue;
                throw row_error(
                    block.global_row(i),
                    fmt::format("column {} is still missing after {}, and {} needs it. "
                                "Fit with a --step impute that covers it, or give --missing drop",
                                columns[j].name, maker, taker));
            }
        }
    };
    return map;
}

namespace {

/// For each column, the levels that get a dummy.
std::vector<Range> levels_with_dummies(const Schema& schema, DummyCoding coding) {
    std::vector<Range> levels;
    Index first = coding == DummyCoding::without_first ? 1 : 0;
    for (const Column& column : schema.features) {
        levels.push_back(column.is_category() ? Range{first, std::ssize(column.levels)} : Range());
        if (column.is_category() && coding == DummyCoding::one_category_whole) first = 1;
    }
    return levels;
}

}  // namespace

std::vector<Column> dummy_columns(const Schema& schema, DummyCoding coding) {
    const std::vector<Range> levels = levels_with_dummies(schema, coding);
    std::vector<Column> columns;
    for (Index j = 0; j < schema.width(); ++j) {
        const Column& column = schema.features[j];
        if (!column.is_category()) columns.push_back(column);
        for (Index level = levels[j].begin; level < levels[j].end; ++level)
            columns.push_back({column.name + '=' + column.levels[level]});
    }
    return columns;
}

RowMap dummy_map(const Schema& schema, DummyCoding coding, Precision precision) {
    const std::vector<Range> levels = levels_with_dummies(schema, coding);
    Index width = 0;
    for (const Range own : levels) width += own.end == 0 ? 1 : own.size();
    return {{features_output(width, precision)}, [=](const Block& block, const RowOutputs& out) {
                block.features.visit([&](const auto* x) {
                    using T = Pointee<decltype(x)>;
                    T* next = out.get<T>(0);
                    for (Index i = 0; i < block.rows(); ++i) {
                        for (const Range own : levels) {
                            const T value = *x++;
                            if (own.end == 0) *next++ = value;
                            for (Index level = own.begin; level < own.end; ++level)
                                *next++ = std::isnan(value)
                                              ? value
                                              : static_cast<T>(value == static_cast<T>(level));
                        }
                    }
                });
            }};
}

RowMap affine_row_map(std::string output, Precision precision, kernels::AffineMap map) {
    const auto shared = std::make_shared<kernels::AffineMap>(std::move(map));
    const Index width = shared->matrix.columns();
    // Centring would make sparse rows dense, so they get the image of 0 as an offset instead.
    Vector offset(width);
    const Vector zeros(shared->matrix.rows());
    kernels::apply_map_in_double(*shared, {zeros.data(), 1, std::ssize(zeros)}, offset.data());
    return {{{std::move(output), type_of(precision), {width}}},
            [=](const Block& block, const RowOutputs& out) {
                if (!block.sparse) return kernels::apply_map(*shared, block.features, out.get(0));
                const Scratch<double> images(block.rows() * width);
                kernels::sparse_product(*block.sparse, shared->matrix, offset, images.data());
                store_reals(images.first(block.rows() * width), precision, out.get(0), 0);
            }};
}

std::vector<Column> numbered_columns(const std::string& prefix, Index count) {
    std::vector<Column> columns(count);
    for (Index i = 0; i < count; ++i) columns[i].name = prefix + std::to_string(i);
    return columns;
}

}  // namespace shoal
