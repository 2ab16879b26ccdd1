// Both results are found a row at a time: a row is what is given, minus multiples of the earlier
// rows, over a pivot. Rows go in bands, so that most of those multiples are matrix products.

#include "kernels/algebra/cholesky.hpp"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/algebra/cholesky.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/multiply-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace shoal::kernels::HWY_NAMESPACE {
namespace {

constexpr Index band_rows = 8 * tile_rows;

/// The rows of a triangle, which start as zeros.
class TriangleRows {
public:
    explicit TriangleRows(Index order) : values_(round_up(order, tile_rows), order) {}

    double& operator()(Index i, Index j) { return values_(i, j); }

    /// Takes `multiple(i, k)` times row k off row i, for each i of a band and each k of an earlier
    /// band. `columns` begins on a cache line.
    template <class Multiple>
    void subtract_band(Range band, Index first_earlier, Range columns, Multiple multiple) {
        double negated[band_rows * band_rows] = {};
        for (Index i = 0; i < band.size(); ++i) {
            for (Index k = 0; k < band_rows; ++k)
                negated[i * band_rows + k] = -multiple(band.begin + i, first_earlier + k);
        }
        multiply<double>(
            {negated, band_rows, 1, &values_(first_earlier, columns.begin), values_.stride(),
             &values_(band.begin, columns.begin), values_.stride(), band_rows, true},
            band.size(), columns.size());
    }

    void subtract_row(Index i, double multiple, Index k, Range columns) {
        for_each_vector<double>(
            columns.size(), [=, row = &values_(i, columns.begin),
                             earlier = &values_(k, columns.begin)](auto d, Index j) HWY_ATTR {
                store(hn::NegMulAdd(hn::Set(d, multiple), load(d, earlier + j), load(d, row + j)),
                      d, row + j);
            });
    }

    void divide_row(Index i, double pivot, Range columns) {
        for (Index j = columns.begin; j < columns.end; ++j) values_(i, j) /= pivot;
    }

private:
    Padded<double> values_;
};

}  // namespace

/// Finds the rows of R = L'.
bool cholesky_kernel(const Matrix& a, double least_share, Matrix& lower) {
    const Index n = a.rows();
    TriangleRows r(n);
    for (Index first = 0; first < n; first += band_rows) {
        const Range band{first, std::min(n, first + band_rows)};
        for (Index j = first; j < n; ++j) {
            for (Index i = first; i < std::min(band.end, j + 1); ++i) r(i, j) = a(j, i);
        }
        for (Index earlier = 0; earlier < first; earlier += band_rows)
            r.subtract_band(band, earlier, {first, n},
                            [&](Index i, Index k) { return lower(i, k); });
        for (Index i = first; i < band.end; ++i) {
            for (Index k = first; k < i; ++k) r.subtract_row(i, r(k, i), k, {i, n});
            if (!(r(i, i) > least_share * a(i, i) && r(i, i) > 0)) return false;
            r(i, i) = std::sqrt(r(i, i));
            r.divide_row(i, r(i, i), {i + 1, n});
        }
        for (Index j = first; j < n; ++j) {
            for (Index i = first; i < std::min(band.end, j + 1); ++i) lower(j, i) = r(i, j);
        }
    }
    return true;
}

void inverse_of_lower_kernel(const Matrix& lower, Matrix& inverse) {
    const Index n = lower.rows();
    TriangleRows x(n);
    for (Index first = 0; first < n; first += band_rows) {
        const Range band{first, std::min(n, first + band_rows)};
        for (Index earlier = 0; earlier < first; earlier += band_rows)
            x.subtract_band(band, earlier, {0, earlier + band_rows},
                            [&](Index i, Index k) { return lower(i, k); });
        for (Index i = first; i < band.end; ++i) {
            for (Index k = first; k < i; ++k) x.subtract_row(i, lower(i, k), k, {0, k + 1});
            x(i, i) = 1;
            x.divide_row(i, lower(i, i), {0, i + 1});
            std::copy_n(&x(i, 0), i + 1, inverse.row(i).data());
        }
    }
}

}  // namespace shoal::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shoal::kernels {

HWY_EXPORT(cholesky_kernel);
HWY_EXPORT(inverse_of_lower_kernel);

std::optional<Matrix> cholesky(const Matrix& a, double least_share) {
    Matrix lower(a.rows(), a.rows());
    if (!HWY_DYNAMIC_DISPATCH(cholesky_kernel)(a, least_share, lower)) return std::nullopt;
    return lower;
}

Matrix inverse_of_lower(const Matrix& lower) {
    Matrix inverse(lower.rows(), lower.rows());
    HWY_DYNAMIC_DISPATCH(inverse_of_lower_kernel)(lower, inverse);
    return inverse;
}

}  // namespace shoal::kernels
#endif
