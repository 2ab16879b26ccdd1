#include "kernels/distance/center_panel.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace shoal::kernels {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();

double median_of(Vector& values) {
    const auto middle = values.begin() + std::ssize(values) / 2;
    std::nth_element(values.begin(), middle, values.end());
    return *middle;
}

/// The power of two that brings a typical centre near 1, so that the data's units do not matter.
double unit_scale(const Matrix& centers, const Vector& origin, Precision precision) {
    Vector extents(centers.rows());
    for (Index i = 0; i < centers.rows(); ++i) {
        for (Index j = 0; j < centers.columns(); ++j) {
            extents[i] = std::max(extents[i], std::abs(centers(i, j) - origin[j]));
        }
    }
    const double extent = median_of(extents);
    const int limit = precision == Precision::float32 ? 120 : 480;
    return extent > 0 ? std::ldexp(1.0, -std::clamp(std::ilogb(extent), -limit, limit)) : 1.0;
}

}  // namespace

Vector typical_point(const Matrix& centers, Precision precision) {
    const Index count = std::min<Index>(centers.rows(), 15);
    Vector point(centers.columns());
    Vector column(count);
    for (Index j = 0; j < centers.columns(); ++j) {
        for (Index i = 0; i < count; ++i) column[i] = centers(i * centers.rows() / count, j);
        point[j] = median_of(column);
        if (precision == Precision::float32) {
            point[j] = static_cast<float>(std::clamp(point[j], -0x1p127, 0x1p127));
        }
    }
    return point;
}

CenterPanel::CenterPanel(Matrix exact_centers, Precision precision,
                         std::optional<double> fixed_scale)
    : centers(std::move(exact_centers)),
      origin(typical_point(centers, precision)),
      scale(fixed_scale ? *fixed_scale : unit_scale(centers, origin, precision)),
      minus_twice(centers.columns(), k()),
      minus_twice_by_row(k(), centers.columns()),
      bias(width(), infinity),
      slack(k()) {
    const Index p = centers.columns();
    if (precision == Precision::float32) float_origin.assign(origin.begin(), origin.end());

    // The screen's error bound, in units of 2^-24 (|x|² + |c|²): p for the dot product, p for |x|²,
    // and 16 for rounding the inputs, the last additions and the exact distance itself.
    const double roundings = std::min(0.5, static_cast<double>(2 * p + 16) * 0x1p-24);
    margin = static_cast<float>(roundings / (1 - roundings));
    constexpr double underflow = 0x1p-100;

    Matrix in_units(k(), p);
    for (Index i = 0; i < k(); ++i) {
        double norm = 0;
        for (Index j = 0; j < p; ++j) {
            const double value = in_units(i, j) = (centers(i, j) - origin[j]) * scale;
            norm += value * value;
        }
        if (norm > 0x1p100) {
            // This centre could overflow a float. Screened rows have |x|² < 2^80, so 2^98 is a
            // valid lower bound on their squared distance to it.
            bias[i] = 0x1p98F;
            slack[i] = infinity;
            continue;
        }
        for (Index j = 0; j < p; ++j)
            minus_twice(j, i) = minus_twice_by_row(i, j) = static_cast<float>(-2 * in_units(i, j));
        bias[i] = static_cast<float>((1 - double{margin}) * norm - underflow);
        slack[i] = static_cast<float>(2 * (double{margin} * norm + underflow));
    }
    lattice = Lattice::of(in_units);
}

}  // namespace shoal::kernels
