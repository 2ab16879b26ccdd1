#include "kernels/algebra/sparse.hpp"

#include <cmath>
#include <numeric>

#include "kernels/on_each_target.hpp"
#include "support/reference.hpp"

namespace shoal::test {

class SparseKernels : public OnEachTarget {
protected:
    /// Rows and columns.
    static constexpr std::pair<Index, Index> shapes[]{{1, 1}, {1, 13}, {13, 1}, {37, 19}};

    /// About a third is filled, and always the first entry. Row 2 and column 2 are empty.
    static Matrix mostly_zeros(Index n, Index p, std::uint64_t seed = 0) {
        Matrix x = normal_rows(n, p, seed);
        for (Index i = 0; i < n; ++i) {
            for (Index j = 0; j < p; ++j) {
                if (i == 2 || j == 2 || std::abs(x(i, j)) < 1) x(i, j) = 0;
            }
        }
        x(0, 0) = 1.25;
        return x;
    }

    /// Every fourth is 0.
    static Vector uneven_weights(Index n) {
        Vector weights;
        for (Index i = 0; i < n; ++i) weights.push_back(0.7 * static_cast<double>((i + 3) % 4));
        return weights;
    }

    /// Reduced. For the cosine, a row of zeros is at 1 from every row.
    static double plain_reduced(const Metric& metric, std::span<const double> a,
                                std::span<const double> b) {
        if (metric.kind == Metric::Kind::euclidean) return reference::squared_distance(a, b);
        const double distance = plain_distance(metric, a, b);
        return std::isnan(distance) ? 1 : distance;
    }
};
INSTANTIATE_TEST_SUITE_P(Kernels, SparseKernels, OnEachTarget::cases());

TEST_P(SparseKernels, AProductMatchesTheDenseOne) {
    for (const auto& [n, p] : shapes) {
        for (const Index width : {1, 3, 17}) {
            Matrix x = mostly_zeros(n, p);
            const SparseRows rows = SparseRows::of(stored(x));
            const Matrix factors = normal_rows(p, width, 1);
            const Matrix offset = normal_rows(1, width, 2);
            kernels::Padded<double> a(p, width);
            Matrix got = normal_rows(n + 1, width, 3);  // the last row must stay
            Matrix expected = got;
            for (Index c = 0; c < width; ++c) {
                for (Index j = 0; j < p; ++j) a(j, c) = factors(j, c);
                for (Index i = 0; i < n; ++i) {
                    expected(i, c) = offset(0, c);
                    for (Index j = 0; j < p; ++j) expected(i, c) += x(i, j) * factors(j, c);
                }
            }
            kernels::sparse_product(rows, a, offset.values(), got.data());
            EXPECT_LT(largest_difference(got.values(), expected.values()), 1e-12)
                << n << " x " << p << " x " << width;
        }
    }
}

TEST_P(SparseKernels, ColumnMomentsCountTheZeros) {
    for (const auto& [n, p] : shapes) {
        Matrix x = mostly_zeros(n, p);
        const SparseRows rows = SparseRows::of(stored(x));
        for (const Vector& weights : {Vector{}, uneven_weights(n)}) {
            SCOPED_TRACE(testing::Message() << n << " x " << p << ", weights: " << weights.size());
            Vector mean(p, -7);
            Vector squares(p, -7);
            EXPECT_DOUBLE_EQ(
                kernels::sparse_column_moments(rows, weights, mean.data(), squares.data()),
                weights.empty() ? static_cast<double>(n)
                                : std::accumulate(weights.begin(), weights.end(), 0.0));
            EXPECT_LT(largest_difference(mean, reference::mean(x, weights)), 1e-14);
            const Matrix scatter = reference::scatter(x, weights);
            for (Index j = 0; j < p; ++j) EXPECT_NEAR(squares[j], scatter(j, j), 1e-12) << j;
        }
    }
}

TEST_P(SparseKernels, RowsWithoutWeightHaveMomentsOfZero) {
    Matrix x = mostly_zeros(5, 3);
    const SparseRows rows = SparseRows::of(stored(x));
    Vector mean(3, -7);
    Vector squares(3, -7);
    EXPECT_EQ(kernels::sparse_column_moments(rows, Vector(5), mean.data(), squares.data()), 0);
    EXPECT_EQ(mean, Vector(3));
    EXPECT_EQ(squares, Vector(3));
}

TEST_P(SparseKernels, ThePairsWithinTheLimitsAreOffered) {
    for (const Metric& metric : {Metric{}, Metric{Metric::Kind::cosine}}) {
        for (const auto& [n, p] : shapes) {
            Matrix x = mostly_zeros(n, p);
            Matrix y = mostly_zeros(14, p, 1);
            const SparseRows rows = SparseRows::of(stored(x));
            const SparseRows queries = SparseRows::of(stored(y));
            for (const Range which : {Range{0, 1}, Range{1, 12}}) {
                // Limits and offers count the queries from the start of the range.
                Vector limits;
                Matrix expected(which.size(), n);
                for (Index q = 0; q < which.size(); ++q) {
                    for (Index i = 0; i < n; ++i)
                        expected(q, i) = plain_reduced(metric, y.row(which.begin + q), x.row(i));
                    limits.push_back(expected(q, q % n) + 1e-9);
                    std::ranges::replace_if(
                        expected.row(q), [&](double distance) { return distance > limits[q]; }, -1);
                }
                Matrix got(which.size(), n, Vector(which.size() * n, -1));
                kernels::offer_sparse_neighbors(
                    metric, queries, which, rows, limits.data(),
                    [&](Index q, Index i, double distance) { got(q, i) = distance; });
                EXPECT_LT(largest_difference(got.values(), expected.values()), 1e-12)
                    << metric.name() << ", " << n << " x " << p << ", from " << which.begin;
            }
        }
    }
}

TEST_P(SparseKernels, ALoweredLimitHoldsForTheNextRows) {
    Matrix x(5, 1, {4, 6, 3, -1, 5});
    const SparseRows rows = SparseRows::of(stored(x));
    const SparseRows query = SparseRows::of(Matrix(1, 1, {1}).view());
    double limit = HUGE_VAL;
    std::vector<Index> offered;
    kernels::offer_sparse_neighbors({}, query, {0, 1}, rows, &limit,
                                    [&](Index, Index row, double distance) {
                                        offered.push_back(row);
                                        limit = distance;
                                    });
    EXPECT_THAT(offered, ElementsAre(0, 2, 3));  // the last is at the limit
    EXPECT_EQ(limit, 4);
}

TEST_P(SparseKernels, TheNearestCentreIsTheFirstAmongEquals) {
    for (const auto& [n, p] : shapes) {
        for (const Index k : {1, 3, 17}) {
            SCOPED_TRACE(testing::Message() << n << " x " << p << ", " << k << " centres");
            Matrix x = mostly_zeros(n, p);
            const SparseRows rows = SparseRows::of(stored(x));
            Matrix centers = normal_rows(k, p, 1);
            if (k > 1) {  // a tie for the first row
                centers.set_row(1, x.row(0));
                centers.set_row(k - 1, x.row(0));
            }
            std::vector<std::int32_t> labels(n, -1);
            Vector distances(n, -1);
            kernels::SparseCenters(centers).find_nearest(rows, labels.data(), distances.data());
            ASSERT_EQ(labels, reference::nearest(x, centers));
            for (Index i = 0; i < n; ++i) {
                EXPECT_GE(distances[i], 0);
                EXPECT_NEAR(distances[i],
                            reference::squared_distance(x.row(i), centers.row(labels[i])), 1e-12);
            }
        }
    }
}

TEST_P(SparseKernels, AConstantColumnGetsExactlyItsValueAndZero) {
    Matrix x(1001, 1, Vector(1001, 0.1));
    const SparseRows rows = SparseRows::of(stored(x));
    double mean = -7;
    double squares = -7;
    kernels::sparse_column_moments(rows, {}, &mean, &squares);
    EXPECT_EQ(mean, x(0, 0));
    EXPECT_EQ(squares, 0);
}

TEST_P(SparseKernels, TheCosineIgnoresUnits) {
    const double large = precision() == Precision::float32 ? 1e30 : 1e170;
    for (const double unit : {large, 1 / large}) {
        Matrix x(2, 2, {3 * unit, 4 * unit, 4 * unit, 3 * unit});
        const SparseRows rows = SparseRows::of(stored(x));
        const double limit = 2;
        Vector got(2, -1);
        kernels::offer_sparse_neighbors(
            {Metric::Kind::cosine}, rows, {0, 1}, rows, &limit,
            [&](Index, Index row, double distance) { got[row] = distance; });
        EXPECT_NEAR(got[1], 0.04, tolerance()) << unit;
    }
}

}  // namespace shoal::test
