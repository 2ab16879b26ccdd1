#pragma once

#include <optional>

#include "shoal/core/matrix.hpp"

namespace shoal::kernels {

/// The lower-triangular L with L L' = A, from the lower triangle of A. Nothing if the square of
/// some pivot is not above `least_share` of its entry of A's diagonal.
std::optional<Matrix> cholesky(const Matrix& a, double least_share);

Matrix inverse_of_lower(const Matrix& lower);

}  // namespace shoal::kernels
