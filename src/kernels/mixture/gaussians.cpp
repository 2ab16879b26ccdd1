#include "kernels/mixture/gaussians.hpp"

#include <cmath>

#include "kernels/algebra/scatter.hpp"
#include "kernels/distance/center_panel.hpp"

namespace shoal::kernels {
namespace {

double entry_of(const Gaussians& gaussians, Index component, Index i, Index j) {
    if (i >= gaussians.means.columns() || j > i) return 0;
    const auto whitener =
        gaussians.whiteners.row(std::min(component, gaussians.whiteners.rows() - 1));
    if (gaussians.diagonal) return i == j ? whitener[i] : 0;
    return whitener[packed_size(i) + j];
}

}  // namespace

template <class T>
GaussianPanel<T>::GaussianPanel(const Gaussians& gaussians)
    : k(gaussians.means.rows()),
      width(round_up(gaussians.means.columns(), column_group)),
      diagonal(gaussians.diagonal),
      centers(k * width),
      offsets(k * width),
      log_scales(gaussians.log_scales.begin(), gaussians.log_scales.end()) {
    for (Index c = 0; c < k; ++c) {
        T* center = &centers[c * width];
        for (Index i = 0; i < gaussians.means.columns(); ++i) {
            center[i] = static_cast<T>(gaussians.means(c, i));
            double offset = 0;
            for (Index j = diagonal ? i : 0; j <= i && std::is_same_v<T, float>; ++j) {
                offset += entry_of(gaussians, c, i, j) * (center[j] - gaussians.means(c, j));
            }
            offsets[c * width + i] = static_cast<T>(offset);
        }
    }
    for (Index c = 0; c < gaussians.whiteners.rows(); ++c) {
        for (Index i = 0; i < width && diagonal; ++i)
            factors.push_back(static_cast<T>(entry_of(gaussians, c, i, i)));
        for (Index top = 0; top < width && !diagonal; top += column_group) {
            for (Index at = 0; at < (top + column_group) * column_group; ++at) {
                factors.push_back(static_cast<T>(
                    entry_of(gaussians, c, top + at % column_group, at / column_group)));
            }
        }
    }
    if (gaussians.whiteners.rows() > 1) factor_stride = std::ssize(factors) / k;
    if (diagonal || gaussians.whiteners.rows() == k) return;

    double farthest = 0;
    for (Index c = 0; c < k; ++c) {
        for (Index i = 0; i < width; ++i) {
            double sum = 0;
            for (Index j = 0; j <= i && i < gaussians.means.columns(); ++j)
                sum += entry_of(gaussians, 0, i, j) * (gaussians.means(c, j) - centers[j]);
            whitened_means.push_back(static_cast<T>(sum));
            farthest = std::max(farthest, std::abs(sum));
        }
    }
    // A row near a far mean would be the difference of two large numbers.
    if (farthest > (std::is_same_v<T, float> ? 0x1p6 : 0x1p16)) whitened_means.clear();
}

MixturePanel::MixturePanel(const Gaussians& gaussians, Precision precision)
    : means(gaussians.means), exact(gaussians), origin(typical_point(means, Precision::float64)) {
    if (precision == Precision::float32 && gaussians.float_is_enough) quick.emplace(gaussians);
    for (Index c = 0; c < means.rows(); ++c) {
        // W's diagonal has the inverse of each column's deviation, given the columns before it.
        bool is_near = true;
        for (Index j = 0; j < means.columns() && is_near; ++j)
            is_near = std::abs((means(c, j) - origin[j]) * entry_of(gaussians, c, j, j)) <= 0x1p5;
        if (is_near) central.push_back(c);
    }
}

}  // namespace shoal::kernels
