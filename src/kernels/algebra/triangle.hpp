#pragma once

#include <span>

#include "shoal/core/rows.hpp"

// The R of a QR decomposition, updated by Householder reflections as rows arrive. It is packed as
// the rows of its upper triangle, and starts as zeros.

namespace shoal::kernels {

/// Entry (i, j) of a packed R, with j >= i, is at `triangle_row(order, i) + j`.
constexpr Index triangle_row(Index order, Index i) {
    return i * order - i * (i + 1) / 2;
}

/// Some rows of a regression. Each stands for [1, x, y] times the root of its weight.
struct RegressionRows {
    Rows features;
    std::span<const double> target;
    std::span<const double> weights;  ///< None mean ones
    std::span<const std::int32_t> chosen;
};

/// The order of R is 2 more than the number of columns.
void add_to_triangle(const RegressionRows& rows, double* triangle);

/// Updates `triangle` to the R of its own data rows and those of `other` together.
void merge_triangles(Index order, double* triangle, const double* other);

}  // namespace shoal::kernels
