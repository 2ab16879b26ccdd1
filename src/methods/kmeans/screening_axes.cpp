#include "methods/kmeans/screening_axes.hpp"

#include <cmath>

#include "algebra/symmetric_eigen.hpp"
#include "kernels/algebra/householder.hpp"

namespace shoal::kmeans {
namespace {

/// With some centres in the place of rows: the share of the other centres that the short forms
/// leave as rivals of the nearest. `centers` have their mean at 0.
double share_of_rivals(const Matrix& centers, const Matrix& axes) {
    const Index k = centers.rows();
    const Matrix coordinates = inner_products(centers, axes);
    const auto inner = [](const Matrix& a, Index i, Index j) {
        return kernels::dot(a.row(i).data(), a.row(j).data(), a.columns());
    };
    Vector squares(k);
    Vector rests(k);
    for (Index i = 0; i < k; ++i) {
        squares[i] = inner(centers, i, i);
        rests[i] = std::sqrt(std::max(0.0, squares[i] - inner(coordinates, i, i)));
    }
    constexpr Index trials = 32;
    Index rivals = 0;
    for (Index trial = 0; trial < trials; ++trial) {
        const Index i = trial * k / trials;
        double nearest = HUGE_VAL;
        for (Index j = 0; j < k; ++j) {
            if (j != i) nearest = std::min(nearest, squares[j] - 2 * inner(centers, i, j));
        }
        for (Index j = 0; j < k; ++j)
            rivals += j != i && squares[j] - 2 * (inner(coordinates, i, j) + rests[i] * rests[j]) <
                                    nearest
                          ? 1
                          : 0;
    }
    return static_cast<double>(rivals) / static_cast<double>(trials * k);
}

}  // namespace

ScreeningAxes::ScreeningAxes(const kernels::CenterPanel& start, Index rows)
    : mean_(start.centers.columns()) {
    const Index k = start.k();
    const Index p = start.centers.columns();
    // With under twice as many centres as columns, they say too little of the rows.
    if (p < 64 || p > 1024 || k < 2 * p || rows < 16 * p ||
        std::isinf(std::ranges::max(start.slack)))
        return;
    for (Index i = 0; i < k; ++i)
        kernels::add_scaled(1 / static_cast<double>(k), start.centers.row(i).data(), mean_.data(),
                            p);
    Matrix centred(std::min(k, 8 * p), p);
    for (Index i = 0; i < centred.rows(); ++i) {
        for (Index j = 0; j < p; ++j)
            centred(i, j) = (start.centers(i * k / centred.rows(), j) - mean_[j]) * start.scale;
    }
    principal_ =
        leading_directions(centred, round_up(p / 4, kernels::line_length<float>) - 1).vectors;

    // A rival's distance, taken alone, costs as much as about 24 within a matrix product.
    if (share_of_rivals(centred, principal_) > 0.75 / 24) principal_ = {};
}

Matrix ScreeningAxes::for_panel(const kernels::CenterPanel& panel) const {
    if (principal_.empty()) return {};
    // The last axis leads from the panel's origin to the plane of the others.
    Vector offset(mean_.size());
    for (std::size_t j = 0; j < offset.size(); ++j)
        offset[j] = std::clamp((mean_[j] - panel.origin[j]) * panel.scale, -0x1p100, 0x1p100);
    Matrix axes = principal_;
    axes.append_row(offset);
    return orthonormal_rows(axes);
}

}  // namespace shoal::kmeans
