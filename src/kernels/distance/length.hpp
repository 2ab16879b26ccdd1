#pragma once

#include <cmath>
#include <numeric>
#include <span>

namespace shoal::kernels {

/// 1 / sqrt(factor |x|²), or 0 for a vector of zeros. `squares` is the plain sum of the squares,
/// which is used unless it has overflowed or lost digits to underflow.
template <class T>
double inverse_length(std::span<const T> x, double squares, double factor = 1) {
    if (squares > 0x1p-900 && squares < 0x1p900) return 1 / std::sqrt(factor * squares);
    const double length = std::accumulate(
        x.begin(), x.end(), 0.0, [](double sum, double next) { return std::hypot(sum, next); });
    return length > 0 ? 1 / (std::sqrt(factor) * length) : 0;
}

}  // namespace shoal::kernels
