#pragma once

#include <span>

#include "shoal/core/rows.hpp"

namespace shoal::kernels {

/// Whether there is no NaN and no infinity.
bool all_finite(const Rows& rows);

/// The weighted mean of each column and its sum of squares about that mean, in double. A constant
/// column gets exactly its value and exactly 0. Returns the total weight; no weights mean ones.
double column_moments(const Rows& rows, std::span<const double> weights, double* mean,
                      double* squares);

}  // namespace shoal::kernels
