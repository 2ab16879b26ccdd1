#include "kernels/algebra/cholesky.hpp"

#include <cmath>

#include "algebra/dense.hpp"
#include "kernels/on_each_target.hpp"

namespace shoal::test {

/// These kernels are in double. The precision only rounds their input.
class CholeskyKernels : public OnEachTarget {
protected:
    /// Within a tile, at the ends of a band, and over several bands.
    static constexpr Index orders[]{1, 2, 7, 47, 48, 49, 96, 151};

    Matrix lower_triangle(Index order) {
        Matrix lower = normal_rows(order, order);
        for (Index i = 0; i < order; ++i) {
            for (Index j = i; j < order; ++j)
                lower(i, j) = j == i ? 2 + std::sqrt(static_cast<double>(order)) : 0;
        }
        stored(lower);
        return lower;
    }
};
INSTANTIATE_TEST_SUITE_P(Kernels, CholeskyKernels, OnEachTarget::cases());

TEST_P(CholeskyKernels, AFactorIsFoundFromTheLowerTriangleOfItsProduct) {
    for (const Index order : orders) {
        const Matrix lower = lower_triangle(order);
        Matrix a = inner_products(lower, lower);
        for (Index i = 0; i < order; ++i) std::ranges::fill(a.row(i).subspan(i + 1), NAN);
        EXPECT_LT(largest_difference(kernels::cholesky(a, 0).value().values(), lower.values()),
                  1e-12)
            << order;
    }
}

TEST_P(CholeskyKernels, ATriangleTimesItsInverseIsTheIdentity) {
    for (const Index order : orders) {
        const Matrix lower = lower_triangle(order);
        Matrix identity(order, order);
        for (Index i = 0; i < order; ++i) identity(i, i) = 1;
        EXPECT_LT(largest_difference(product(lower, kernels::inverse_of_lower(lower)).values(),
                                     identity.values()),
                  1e-13)
            << order;
    }
}

TEST_P(CholeskyKernels, ASmallPivotIsRefused) {
    Matrix lower = lower_triangle(60);
    lower(55, 55) = 1e-3;
    Matrix a = inner_products(lower, lower);
    EXPECT_TRUE(kernels::cholesky(a, 1e-9));
    EXPECT_FALSE(kernels::cholesky(a, 1e-6));
    for (const double entry : {0.0, -1.0, double{NAN}}) {
        a(55, 55) = entry;
        EXPECT_FALSE(kernels::cholesky(a, 0)) << entry;
    }
}

}  // namespace shoal::test
