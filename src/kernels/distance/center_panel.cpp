#include "kernels/distance/center_panel.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <tuple>

#include "kernels/algebra/householder.hpp"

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
        double extent = 0;
        for (Index j = 0; j < centers.columns(); ++j)
            extent = std::max(extent, std::abs(centers(i, j) - origin[j]));
        extents[i] = extent;
    }
    const double extent = median_of(extents);
    const int limit = precision == Precision::float32 ? 120 : 480;
    return extent > 0 ? std::ldexp(1.0, -std::clamp(std::ilogb(extent), -limit, limit)) : 1.0;
}

}  // namespace

Vector typical_point(const Matrix& centers, Precision precision) {
    constexpr Index most = 15;
    const Index count = std::min(centers.rows(), most);
    Vector point(centers.columns());
    // A bubble sort up to the middle, of many columns at once. It has no branches to mispredict.
    constexpr Index strip = 32;
    std::array<std::array<double, strip>, most> rows{};
    for (Index first = 0; first < centers.columns(); first += strip) {
        const Index width = std::min(strip, centers.columns() - first);
        for (Index i = 0; i < count; ++i)
            std::copy_n(&centers.row(i * centers.rows() / count)[first], width, rows[i].begin());
        for (Index last = count - 1; last >= count / 2; --last) {
            for (Index i = 0; i < last; ++i) {
                for (Index j = 0; j < strip; ++j)
                    std::tie(rows[i][j], rows[i + 1][j]) = std::pair(
                        std::min(rows[i][j], rows[i + 1][j]), std::max(rows[i][j], rows[i + 1][j]));
            }
        }
        std::copy_n(rows[count / 2].begin(), width, &point[first]);
    }
    if (precision == Precision::float32) {
        for (double& value : point)
            value = static_cast<float>(std::clamp(value, -0x1p127, 0x1p127));
    }
    return point;
}

CenterPanel::CenterPanel(Matrix exact_centers, Precision precision,
                         std::optional<double> fixed_scale, Screens screens)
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

    Vector in_units(p);
    double largest_norm = 0;
    for (Index i = 0; i < k(); ++i) {
        const double* center = centers.row(i).data();
        for (Index j = 0; j < p; ++j) in_units[j] = (center[j] - origin[j]) * scale;
        const double norm = dot(in_units.data(), in_units.data(), p);
        largest_norm = std::max(largest_norm, norm);
        if (norm > 0x1p100) {
            // This centre could overflow a float. Screened rows have |x|² < 2^80, so 2^98 is a
            // valid lower bound on their squared distance to it.
            bias[i] = 0x1p98F;
            slack[i] = infinity;
            continue;
        }
        std::ranges::transform(in_units, &minus_twice_by_row(i, 0),
                               [](double value) { return static_cast<float>(-2 * value); });
        bias[i] = static_cast<float>((1 - double{margin}) * norm - underflow);
        slack[i] = static_cast<float>(2 * (double{margin} * norm + underflow));
    }
    // A cache line of each row at a time.
    for (Index first = 0; first < k(); first += line_length<float>) {
        const Index count = std::min(line_length<float>, k() - first);
        for (Index j = 0; j < p; ++j) {
            const float* from = &minus_twice_by_row(first, j);
            float* to = &minus_twice(j, first);
            for (Index i = 0; i < count; ++i) to[i] = from[i * padded_stride<float>(p)];
        }
    }
    if (screens == Screens::lattice_first)
        lattice = Lattice::of(minus_twice_by_row, std::sqrt(largest_norm));
}

}  // namespace shoal::kernels
