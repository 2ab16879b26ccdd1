#pragma once

#include <span>

#include "kernels/simd/padded.hpp"
#include "shoal/core/matrix.hpp"

// Products with a strip Y: all rows of a few columns of a table that has few rows. A strip stays in
// the cache between its two products, so Y Y' U costs one trip through memory.

namespace shoal::kernels {

constexpr Index strip_columns = 8 * tile_rows;

/// A strip has its rows rounded up to `tile_rows`, with zeros, and so has U. The rows of U and of
/// the results are whole cache lines.
///
/// Writes F Y' U, which has a row for each of the strip's columns. F is the diagonal of `factors`.
/// The products are in the precision of U, which is at least that of the strip.
void strip_loadings(const Rows& strip, const double* factors, const Rows& u, double* loadings);

/// Adds Y F F Y' U to `sums`, which are in the precision of U.
void add_strip_product(const Rows& strip, const double* factors, const Rows& u, void* sums);

/// Replaces each value by (value - mean) times the scale of its column and that of its row.
void standardize_strip(Precision precision, void* strip, const double* means,
                       const double* column_scales, std::span<const double> row_scales);

}  // namespace shoal::kernels
