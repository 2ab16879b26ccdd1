#include "statistics/moments.hpp"

#include <fmt/format.h>

#include <array>
#include <atomic>
#include <cmath>

#include "kernels/algebra/columns.hpp"
#include "kernels/algebra/scatter.hpp"
#include "kernels/algebra/sparse.hpp"
#include "shoal/core/random.hpp"
#include "table/rows/coarse_table.hpp"

namespace shoal {
namespace {

/// Each partial holds the weight, then p means, then p sums of squares.
void merge_column_moments(Partial moments, std::span<const double> more) {
    if (more[0] == 0) return;
    const std::size_t p = moments.size() / 2;
    const MomentMerge merge(moments[0], more[0]);
    for (std::size_t j = 1; j <= p; ++j) merge(moments[j], moments[p + j], more[j], more[p + j]);
    moments[0] += more[0];
}

/// Of the `CoarseTable` that a scatter matrix is summed over. Clearing and merging a partial that
/// is too large for the cache costs as much as a few hundred rows.
Index scatter_leaf_rows(Index columns) {
    return columns > 256 ? 1024 : 0;
}

}  // namespace

Vector ColumnMoments::scales(Precision precision) const {
    Vector scales(mean.size());
    for (std::size_t j = 0; j < mean.size(); ++j)
        scales[j] = divisor_for(mean[j], std::sqrt(squares[j] / weight), precision);
    return scales;
}

ColumnMoments ColumnMoments::without_rounding(Precision precision) const {
    ColumnMoments moments = *this;
    for (std::size_t j = 0; j < mean.size(); ++j) {
        if (is_constant(mean[j], std::sqrt(squares[j] / weight), precision)) moments.squares[j] = 0;
    }
    return moments;
}

double block_moments(const Block& block, double* mean, double* squares) {
    return block.sparse
               ? kernels::sparse_column_moments(*block.sparse, block.weights, mean, squares)
               : kernels::column_moments(block.features, block.weights, mean, squares);
}

ColumnMoments column_moments(const Table& table) {
    const Index p = table.columns();
    const auto accumulate = [&](const Block& block, Partial partial) {
        const Scratch<double> own(1 + 2 * p);
        own[0] = block_moments(block, &own[1], &own[1 + p]);
        merge_column_moments(partial, own.first(1 + 2 * p));
    };
    const Vector total = reduce(table, 1 + 2 * p, accumulate, merge_column_moments);
    const auto means = total.begin() + 1;
    ColumnMoments moments{total[0], {means, means + p}, {means + p, total.end()}};
    require_usable(moments, table.schema());
    return moments;
}

void require_usable(const ColumnMoments& moments, const Schema& schema) {
    if (moments.weight == 0) throw input_error("no row has a weight above zero");
    for (Index j = 0; j < schema.width(); ++j) {
        if (std::isfinite(moments.squares[j])) continue;
        throw input_error(fmt::format(
            "the values of column {} are so large that their squares overflow. Rescale it",
            schema.features[j].name));
    }
}

std::uint64_t fingerprint(const Table& table) {
    std::atomic<std::uint64_t> sum = 0;
    for_each_block(table, [&](const Block& block) {
        std::uint64_t hash = hash_bytes(block.features.bytes(), block.first_row);
        hash = hash_bytes(std::as_bytes(block.weights), hash);
        hash = hash_bytes(std::as_bytes(block.target), hash);
        hash = hash_bytes(block.keys.bytes(), hash);
        if (block.sparse) hash = hash_bytes(pack(*block.sparse), hash);
        sum += hash_bytes(std::as_bytes(block.offsets), hash);
    });
    // In halves, so that the signed sum over the ranks cannot overflow.
    std::array halves{static_cast<Index>(sum & 0xffffffff), static_cast<Index>(sum >> 32)};
    table.communicator().combine(halves, Communicator::Operation::sum);
    const std::uint64_t values =
        static_cast<std::uint64_t>(halves[0]) + (static_cast<std::uint64_t>(halves[1]) << 32);
    // Whether numbers stand for dates or Booleans changes no fit, and the first release did not
    // know.
    Schema schema = table.schema();
    for (Column& column : schema.features) column.kind = Column::Kind::plain;
    if (schema.target) schema.target->kind = Column::Kind::plain;
    return hash_bytes(pack(schema), values);
}

Index scatter_moving_bytes(const Table& table, Index columns) {
    return CoarseTable::bytes_for(table, scatter_leaf_rows(columns), columns);
}

Vector packed_scatter(const Table& table, Team::Receivers receivers) {
    const Index p = table.columns();
    const Index size = kernels::scatter_moments_size(p);
    const Index header = 1 + p;
    const auto accumulate = [](const Block& block, Partial moments) {
        kernels::add_to_scatter(block.features, block.weights, moments);
    };
    const PanelMerge by_rows{
        [=](Index first, Partial moments, std::span<const double> more) {
            kernels::merge_scatter(p, moments, more, kernels::packed_row_of(first - header));
        },
        header,
        [=](Index place) {
            return header + kernels::packed_size(kernels::packed_row_of(place - header));
        }};
    const CoarseTable coarse(table, scatter_leaf_rows(p));
    return receivers == Team::Receivers::all ? reduce(coarse, size, accumulate, by_rows)
                                             : reduce_to_root(coarse, size, accumulate, by_rows);
}

ColumnMoments columns_of_scatter(std::span<const double> packed, const Schema& schema) {
    const Index p = schema.width();
    ColumnMoments moments{packed[0], {&packed[1], &packed[1 + p]}, Vector(p)};
    for (Index i = 0; i < p; ++i) moments.squares[i] = packed[1 + p + kernels::packed_size(i) + i];
    require_usable(moments, schema);
    return moments;
}

Scatter scatter_of(const Table& table) {
    const Vector packed = packed_scatter(table);
    Scatter scatter;
    scatter.columns = table.communicator().from_root([&] {
        scatter.matrix =
            kernels::unpacked(std::span(packed).subspan(1 + table.columns()), table.columns());
        return columns_of_scatter(packed, table.schema());
    });
    return scatter;
}

}  // namespace shoal
