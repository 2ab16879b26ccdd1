#pragma once

#include <cmath>
#include <span>

#include "shoal/core/matrix.hpp"
#include "shoal/core/rows.hpp"

namespace shoal::kernels {

/// A symmetric matrix is packed as the rows of its lower triangle, one after another.
constexpr Index packed_size(Index order) {
    return order * (order + 1) / 2;
}

/// The row that holds this entry of a packed triangle.
inline Index packed_row_of(Index entry) {
    auto row = static_cast<Index>(std::sqrt(2 * static_cast<double>(entry)));
    return packed_size(row) > entry ? row - 1 : row;
}

inline Matrix unpacked(std::span<const double> packed, Index order) {
    Matrix whole(order, order);
    for (Index i = 0; i < order; ++i) {
        for (Index j = 0; j <= i; ++j) whole(i, j) = whole(j, i) = packed[packed_size(i) + j];
    }
    return whole;
}

/// Scatter moments are one array: the total weight, the p means, and the packed triangle of the
/// scatter matrix, which is the sum of w (x - mean)(x - mean)'.
constexpr Index scatter_moments_size(Index columns) {
    return 1 + columns + packed_size(columns);
}

/// Adds rows to scatter moments. They are centred on their own mean first, so a large mean costs no
/// digits, and a constant column gives exact zeros. No weights mean ones.
void add_to_scatter(const Rows& rows, std::span<const double> weights, std::span<double> moments);

/// Adds X'X to a packed triangle, in double.
void add_gram_matrix(const Rows& rows, double* packed);

/// Merges `more` into `moments` by Chan's update. To merge a slice of the matrix, both arrays may
/// hold, after the weight and the means, only whole rows of the triangle from `first_row` on.
void merge_scatter(Index columns, std::span<double> moments, std::span<const double> more,
                   Index first_row = 0);

}  // namespace shoal::kernels
