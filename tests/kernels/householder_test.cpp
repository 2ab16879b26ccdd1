#include "kernels/algebra/householder.hpp"

#include "kernels/algebra/scatter.hpp"
#include "kernels/on_each_target.hpp"

namespace shoal::test {

/// These kernels are in double. The precision only rounds their vectors.
class HouseholderKernels : public OnEachTarget {
protected:
    /// Odd and even, since that sets a sweep's direction, with whole and broken last bands.
    static constexpr Index sizes[]{1, 2, 5, 8, 9, 16, 23, 30, 77};

    Matrix vectors(Index count, Index length) {
        Matrix x = normal_rows(count, length);
        stored(x);
        return x;
    }

    static kernels::Sweep sweep_of(const Matrix& uwv) {
        return {uwv.columns(), uwv.row(0).data(), uwv.row(1).data(), uwv.row(2).data()};
    }

    /// It has one more row, which a sweep must leave alone.
    static Matrix triangle(Index order) {
        return normal_rows(1, kernels::packed_size(order + 1), 1);
    }

    /// A band's columns, in the rows below it.
    static Vector columns_below(const Matrix& packed, Index order, Index band) {
        Vector columns;
        for (Index i = 8 * (band + 1); i < order; ++i) {
            for (Index j = 8 * band; j < 8 * (band + 1); ++j)
                columns.push_back(packed(0, kernels::packed_size(i) + j));
        }
        return columns;
    }
};
INSTANTIATE_TEST_SUITE_P(Kernels, HouseholderKernels, OnEachTarget::cases());

TEST_P(HouseholderKernels, ASweepUpdatesAndThenMultiplies) {
    for (const Index order : sizes) {
        const Matrix uwv = vectors(3, order);
        const kernels::Sweep sweep = sweep_of(uwv);
        Matrix packed = triangle(order);
        Matrix expected = kernels::unpacked(packed.values(), order + 1);
        Vector expected_y(order);
        for (Index i = 0; i < order; ++i) {
            for (Index j = 0; j < order; ++j) {
                expected(i, j) -= sweep.u[i] * sweep.w[j] + sweep.w[i] * sweep.u[j];
                expected_y[i] += expected(i, j) * sweep.v[j];
            }
        }
        expected_y.push_back(-7);

        Vector y(order + 1, -7);
        kernels::update_and_multiply(sweep, packed.data(), y.data());
        const Matrix got = kernels::unpacked(packed.values(), order + 1);
        EXPECT_LT(largest_difference(got.values(), expected.values()), 1e-13) << order;
        EXPECT_LT(largest_difference(y, expected_y), 1e-12) << order;
    }
}

TEST_P(HouseholderKernels, EachBandAloneGivesTheBitsOfTheWholeSweep) {
    for (const Index order : sizes) {
        const Matrix uwv = vectors(3, order);
        const kernels::Sweep sweep = sweep_of(uwv);
        ASSERT_EQ(sweep.bands(), (order + 7) / 8);
        const Matrix before = triangle(order);
        Matrix after = before;
        Vector whole_y(order);
        kernels::update_and_multiply(sweep, after.data(), whole_y.data());

        for (Index band = 0; band < sweep.bands(); ++band) {
            SCOPED_TRACE(testing::Message() << "band " << band << " at the order " << order);
            Matrix packed = before;
            Vector columns = columns_below(before, order, band);
            Vector y(9, -7);
            kernels::update_and_multiply_band(sweep, band, packed.data(), columns.data(), y.data());

            Matrix expected = before;
            Vector expected_y(9, -7);
            for (Index i = 8 * band; i < std::min(order, 8 * (band + 1)); ++i) {
                const Index start = kernels::packed_size(i);
                std::copy_n(&after(0, start), i + 1, &expected(0, start));
                expected_y[i - 8 * band] = whole_y[i];
            }
            EXPECT_EQ(y, expected_y);
            EXPECT_EQ(packed, expected);
            EXPECT_EQ(columns, columns_below(after, order, band));
        }
    }
}

TEST_P(HouseholderKernels, ADotProductMatchesThePlainSum) {
    const Matrix xy = vectors(2, 79);
    double expected = 0;
    for (Index count = 0; count < 78; ++count) {  // from entry 1, which is not aligned
        EXPECT_NEAR(kernels::dot(&xy.row(0)[1], &xy.row(1)[1], count), expected, 1e-13) << count;
        expected += xy(0, 1 + count) * xy(1, 1 + count);
    }
}

TEST_P(HouseholderKernels, AScaledVectorIsAddedOnlyWhereAsked) {
    for (const Index count : sizes) {
        Matrix got = vectors(2, count + 2);
        Matrix expected = got;
        for (Index i = 1; i <= count; ++i) expected(1, i) += -0.3 * expected(0, i);
        kernels::add_scaled(-0.3, &got(0, 1), &got(1, 1), count);
        EXPECT_LT(largest_difference(got.values(), expected.values()), 1e-14) << count;
    }
}

}  // namespace shoal::test
