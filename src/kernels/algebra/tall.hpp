#pragma once

#include "kernels/simd/padded.hpp"

// Products of tall matrices of doubles: row-major, with a `width` of whole cache lines.

namespace shoal::kernels {

/// out = A'B, for at least one row.
void tall_inner_products(const double* a, const double* b, Index rows, Index width, double* out);

/// out += A M, for a square M. `rows` is a multiple of `tile_rows`.
void add_combinations(const double* a, const double* m, Index rows, Index width, double* out);

}  // namespace shoal::kernels
