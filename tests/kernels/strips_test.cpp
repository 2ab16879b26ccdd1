#include "kernels/algebra/strips.hpp"

#include "algebra/dense.hpp"
#include "kernels/on_each_target.hpp"

namespace shoal::test {

using Strips = OnEachTarget;
INSTANTIATE_TEST_SUITE_P(Kernels, Strips, OnEachTarget::cases());

TEST_P(Strips, HaveThePlainProducts) {
    constexpr Index p = kernels::strip_columns;
    Matrix y = normal_rows(210, p);
    const Rows strip = stored(y);
    const Matrix factors = normal_rows(1, p, 1);
    Matrix scaled = y;
    for (Index i = 0; i < y.rows(); ++i) {
        for (Index j = 0; j < p; ++j) scaled(i, j) = strip(i, j) * factors(0, j);
    }
    const Matrix u = normal_rows(210, 48, 2);
    const Matrix loadings = product(transposed(scaled), u);
    const std::vector<float> narrow(u.values().begin(), u.values().end());
    for (const Rows& factor : {u.view(), Rows(narrow.data(), u.rows(), u.columns())}) {
        const bool is_narrow = factor.precision() == Precision::float32;
        if (is_narrow && strip.precision() == Precision::float64) continue;
        const double tolerance = is_narrow ? 1e-2 : 1e-10;
        Matrix found(p, u.columns());
        kernels::strip_loadings(strip, factors.data(), factor, found.data());
        EXPECT_LT(largest_difference(found.values(), loadings.values()), tolerance);

        Array sums(type_of(factor.precision()), {u.rows(), u.columns()});
        for (int time = 0; time < 2; ++time)
            kernels::add_strip_product(strip, factors.data(), factor, sums.bytes().data());
        Matrix twice = product(scaled, loadings);
        for (double& value : twice.values()) value *= 2;
        EXPECT_LT(largest_difference(sums.to_vector<double>(), twice.values()), tolerance);
    }
}

TEST_P(Strips, AreStandardisedInPlace) {
    constexpr Index p = kernels::strip_columns;
    Matrix y = normal_rows(3, p);
    const Rows before = stored(y);
    const Matrix by_column = normal_rows(2, p, 1);
    const Vector by_row{1, 0.5, 3};
    Bytes values(before.bytes().begin(), before.bytes().end());
    kernels::standardize_strip(before.precision(), values.data(), by_column.row(0).data(),
                               by_column.row(1).data(), by_row);
    const Rows after(values.data(), before.precision(), 3, p);
    for (Index i = 0; i < 3; ++i) {
        for (Index j = 0; j < p; ++j)
            EXPECT_NEAR(after(i, j), (before(i, j) - by_column(0, j)) * by_column(1, j) * by_row[i],
                        1e-5);
    }
}

}  // namespace shoal::test
