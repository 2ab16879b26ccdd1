#include "kernels/distance/neighbors.hpp"

#include <cmath>

#include "kernels/on_each_target.hpp"

namespace shoal::test {

class NeighborKernels : public OnEachTarget {
protected:
    static constexpr Metric metrics[]{{Metric::Kind::euclidean},
                                      {Metric::Kind::manhattan},
                                      {Metric::Kind::chebyshev},
                                      {Metric::Kind::minkowski, 3},
                                      {Metric::Kind::cosine}};

    /// The reduced distances from the first rows of `x`, which are the queries, to the others.
    static Matrix plain_reduced(const Metric& metric, const Matrix& x, Index queries) {
        const bool has_root =
            metric.kind == Metric::Kind::euclidean || metric.kind == Metric::Kind::minkowski;
        Matrix all(queries, x.rows() - queries);
        for (Index q = 0; q < queries; ++q) {
            for (Index i = 0; i < all.columns(); ++i)
                all(q, i) = std::pow(plain_distance(metric, x.row(q), x.row(queries + i)),
                                     has_root ? metric.power : 1);
        }
        return all;
    }

    /// What is offered under fixed limits, with -1 for the other pairs.
    static Matrix offered(const Metric& metric, const Rows& both, const Vector& limits) {
        const Index queries = std::ssize(limits);
        const Index n = both.rows() - queries;
        Matrix got(queries, n, Vector(queries * n, -1));
        kernels::search_around(metric, both.slice(0, queries))(
            both.slice(queries, n), limits.data(), [&](Index q, Index i, double distance) {
                ASSERT_TRUE(q >= 0 && q < queries && i >= 0 && i < n);
                ASSERT_EQ(got(q, i), -1) << "offered twice";
                got(q, i) = distance;
            });
        return got;
    }

    /// Each limit is just above the query's median distance, far closer than float can tell.
    void expect_all_within_limits(const Metric& metric, Matrix x, Index queries) {
        SCOPED_TRACE(testing::Message() << metric.name() << ", " << queries << " queries in "
                                        << x.rows() << " x " << x.columns());
        const Rows both = stored(x);
        const Matrix expected = plain_reduced(metric, x, queries);
        const double slack = metric.kind == Metric::Kind::cosine ? 1e-14 : 0;
        Vector limits;
        for (Index q = 0; q < queries; ++q) {
            Vector sorted(expected.row(q).begin(), expected.row(q).end());
            std::ranges::sort(sorted);
            limits.push_back(sorted[sorted.size() / 2] * (1 + 1e-12) + slack);
        }
        const Matrix got = offered(metric, both, limits);
        for (Index q = 0; q < queries; ++q) {
            for (Index i = 0; i < got.columns(); ++i) {
                if (got(q, i) == -1 && expected(q, i) > limits[q]) continue;
                ASSERT_NEAR(got(q, i), expected(q, i), 1e-13 * expected(q, i) + slack)
                    << "query " << q << ", row " << i;
            }
        }
    }
};
INSTANTIATE_TEST_SUITE_P(Kernels, NeighborKernels, OnEachTarget::cases());

TEST_P(NeighborKernels, AllPairsWithinTheLimitsAreOfferedAtAwkwardShapes) {
    for (const Metric& metric : metrics) {
        for (const Index p : {1, 7, 8, 37}) {  // Euclidean rows are screened from 8 columns on
            for (const auto& [queries, n] : {std::pair{1, 1}, {3, 101}, {19, 13}, {67, 7}})
                expect_all_within_limits(metric, normal_rows(queries + n, p), queries);
        }
    }
}

TEST_P(NeighborKernels, TheScreenLosesNoPairInAnyUnitsOrFarFromTheOrigin) {
    for (const Metric::Kind kind : {Metric::Kind::euclidean, Metric::Kind::cosine}) {
        for (const auto& [scale, shift] : {std::pair{1e-30, 0.0}, {1e30, 0.0}, {1.0, 1e4}}) {
            Matrix x = normal_rows(60, 11);
            for (Index i = 0; i < x.rows(); ++i) {
                for (double& value : x.row(i))
                    value = value * scale + (i % 5 == 0 ? -shift : shift);
            }
            expect_all_within_limits({kind}, x, 9);
        }
    }
}

TEST_P(NeighborKernels, RowsWhoseSquaresOverflowFloatAreOffered) {
    Matrix x = normal_rows(8, 11);
    for (Index i = 3; i < 8; ++i) x(i, i) = i % 2 == 0 ? 3e38 : -1e25;
    expect_all_within_limits({}, x, 3);
}

TEST_P(NeighborKernels, APairAtTheLimitIsOfferedAndAFarOneIsNot) {
    for (const Index p : {1, 9}) {
        Matrix x(4, p);
        for (Index i = 0; i < 4; ++i) x(i, p - 1) = static_cast<double>(i * i);
        const Rows both = stored(x);
        EXPECT_EQ(offered({}, both, {16}), Matrix(1, 3, {1, 16, -1})) << p;
        EXPECT_EQ(offered({}, both, {HUGE_VAL}), Matrix(1, 3, {1, 16, 81})) << p;
    }
}

TEST_P(NeighborKernels, ZerosAreAtTheCosineDistanceOne) {
    Matrix x(3, 2, {3, 4, 0, 0, -4, 3});
    const Rows both = stored(x);
    const Metric cosine{Metric::Kind::cosine};
    EXPECT_LT(largest_difference(offered(cosine, both, {1.5}).values(), Vector{1, 1}), 1e-14);
    EXPECT_LT(largest_difference(offered(cosine, both, {1.5, 1.5}).values(), Vector{1, 1}), 1e-14);
}

TEST_P(NeighborKernels, LoweredLimitsLeadToTheNearestRowWithFewOffers) {
    for (const Metric& metric : metrics) {
        for (const Index p : {3, 13}) {
            SCOPED_TRACE(testing::Message() << metric.name() << ", " << p << " columns");
            Matrix x = normal_rows(5 + 203, p);
            const Rows both = stored(x);
            Vector limits(5, HUGE_VAL);
            std::vector<Index> nearest(5, -1);
            Index offers = 0;
            kernels::search_around(metric, both.slice(0, 5))(
                both.slice(5, 203), limits.data(), [&](Index q, Index i, double distance) {
                    ++offers;
                    if (distance < limits[q]) nearest[q] = i;
                    limits[q] = std::min(limits[q], distance);
                });
            const Matrix expected = plain_reduced(metric, x, 5);
            for (Index q = 0; q < 5; ++q) {
                const auto row = expected.row(q);
                EXPECT_EQ(nearest[q], std::ranges::min_element(row) - row.begin()) << q;
            }
            EXPECT_LT(offers, 5 * 20);  // a query expects about log(203) new records
        }
    }
}

TEST_P(NeighborKernels, LongRowsComeInFewerQueriesAtATime) {
    const Metric manhattan{Metric::Kind::manhattan};
    EXPECT_EQ(kernels::queries_at_a_time({}, 1), 256);
    // 800 KiB hold 292 such rows as floats, and 146 as doubles.
    EXPECT_EQ(kernels::queries_at_a_time({}, 701), 256);
    EXPECT_EQ(kernels::queries_at_a_time(manhattan, 701), 128);
    EXPECT_EQ(kernels::queries_at_a_time({Metric::Kind::cosine}, 1001), 192);
    EXPECT_EQ(kernels::queries_at_a_time({}, 1000001), 64);
}

TEST_P(NeighborKernels, TheCosineIgnoresUnits) {
    const double large = precision() == Precision::float32 ? 1e30 : 1e170;
    for (const double unit : {large, 1 / large}) {
        Matrix x(2, 2, {3 * unit, 4 * unit, 4 * unit, 3 * unit});
        EXPECT_NEAR(offered({Metric::Kind::cosine}, stored(x), {2})(0, 0), 0.04, tolerance())
            << unit;
    }
}

}  // namespace shoal::test
