#pragma once

#include <span>

#include "kernels/simd/padded.hpp"
#include "shoal/core/sparse_rows.hpp"

// A scatter matrix times a few vectors, straight from the rows: Z' W (Z A - offset), where Z is the
// rows less a centre, and W their weights.

namespace shoal::kernels {

struct ScatterFactors {
    /// A: a row for each column of the table, and a multiple of 16 columns. The products and the
    /// sums have its precision, which is that of the rows or double.
    Rows matrix;
    Rows center;  ///< One row, in that precision. Sparse rows are not centred.
    std::span<const double> offset;
    double weight_unit = 1;  ///< Multiplies every weight
};

/// Each visit to A and to the sums serves up to this many dense rows. Blocks of a wide table have
/// fewer, and are best passed together.
constexpr Index rows_at_a_visit = 16 * tile_rows;

/// `sums` has the shape of A, with its rows rounded up to `tile_rows`. No weights mean ones.
void add_scatter_product(const ScatterFactors& factors, std::span<const Rows> blocks,
                         std::span<const double> weights, void* sums);
void add_scatter_product(const ScatterFactors& factors, const SparseRows& rows,
                         std::span<const double> weights, void* sums);

/// sums += more, for arrays of `bytes` bytes that hold numbers of the given precision.
void add_numbers(Precision precision, void* sums, const void* more, Index bytes);

}  // namespace shoal::kernels
