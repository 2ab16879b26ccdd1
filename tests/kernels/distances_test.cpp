#include "kernels/distance/distances.hpp"

#include <cmath>

#include "kernels/on_each_target.hpp"

namespace shoal::test {

class DistanceKernels : public OnEachTarget {
protected:
    /// Below, at and above one vector, and the eight that a panel takes at a time.
    static constexpr Index counts[]{1, 3, 8, 13, 37, 77};
    /// A whole power and a broken one take different paths.
    static constexpr Metric metrics[]{{Metric::Kind::euclidean},      {Metric::Kind::manhattan},
                                      {Metric::Kind::chebyshev},      {Metric::Kind::minkowski, 3},
                                      {Metric::Kind::minkowski, 1.5}, {Metric::Kind::cosine}};

    /// The power of a distance that is its reduced form.
    static double power_of(const Metric& metric) {
        if (metric.kind == Metric::Kind::euclidean) return 2;
        return metric.kind == Metric::Kind::minkowski ? metric.power : 1;
    }

    /// From a row to all points of the panel.
    static Vector measured(const kernels::PointPanel& panel, const Rows& rows, Index row) {
        Vector point(panel.columns() + 1, -7);
        panel.prepare(rows, row, point.data());
        Vector out(panel.room(), -7);
        panel.distances(point.data(), out.data());
        out.resize(panel.size());
        return out;
    }

    static Vector positive(Index count, std::uint64_t seed) {
        const Matrix draws = normal_rows(1, count, seed);
        Vector values;
        for (const double draw : draws.values()) values.push_back(0.1 + std::abs(draw));
        return values;
    }
};
INSTANTIATE_TEST_SUITE_P(Kernels, DistanceKernels, OnEachTarget::cases());

TEST_P(DistanceKernels, APanelMatchesTheDefinitionOfEachMetric) {
    for (const Metric& metric : metrics) {
        for (const Index n : counts) {
            for (const Index p : {1, 3, 19}) {
                SCOPED_TRACE(testing::Message() << metric.name() << ", " << n << " x " << p);
                Matrix x = normal_rows(n + 1, p);
                const Rows rows = stored(x);
                const Vector got = measured({metric, rows.slice(0, n)}, rows, n);
                ASSERT_EQ(std::ssize(got), n);
                for (Index i = 0; i < n; ++i) {
                    const double expected =
                        std::pow(plain_distance(metric, x.row(i), x.row(n)), power_of(metric));
                    ASSERT_NEAR(got[i], expected, 1e-13 * (1 + expected)) << i;
                }
            }
        }
    }
}

TEST_P(DistanceKernels, ADistanceHasTheSameBitsAtAnyPlaceAndEitherWayRound) {
    Matrix x = normal_rows(77, 5);
    const Rows rows = stored(x);
    for (const Metric& metric : metrics) {
        const Vector all = measured({metric, rows}, rows, 2);
        const kernels::PointPanel one(metric, rows.slice(2, 1));
        for (Index i = 0; i < 77; ++i)
            ASSERT_EQ(measured(one, rows, i), Vector{all[i]}) << metric.name() << ", " << i;
    }
}

TEST_P(DistanceKernels, ARangeOfPlacesGoesToTheSamePlaces) {
    Matrix x = normal_rows(91, 3);
    const Rows rows = stored(x);
    for (const Metric& metric : metrics) {
        const kernels::PointPanel panel(metric, rows);
        const Vector all = measured(panel, rows, 0);
        Vector point(4);
        panel.prepare(rows, 0, point.data());
        for (const Range places : {Range{8, 9}, Range{8, 83}, Range{88, 91}, Range{16, 16}}) {
            Vector out(panel.room() + 8, -7);
            panel.distances(point.data(), places, out.data());
            for (Index i = 0; i < std::ssize(out); ++i) {
                // The rest of the last cache line may be written.
                if (i >= places.end && i < round_up(places.end, 8)) continue;
                ASSERT_EQ(out[i], places.contains(i) ? all[i] : -7) << metric.name() << ", " << i;
            }
        }
    }
}

TEST_P(DistanceKernels, TheCosineIgnoresUnitsAndPutsZerosAtOne) {
    const double unit = precision() == Precision::float32 ? 0x1p100 : 0x1p900;
    Matrix x(5, 2, {3, 4, 4 * unit, 3 * unit, -3 / unit, -4 / unit, 0, 0, -4, 3});
    const Rows rows = stored(x);
    const kernels::PointPanel panel({Metric::Kind::cosine}, rows);
    EXPECT_LT(largest_difference(measured(panel, rows, 0), Vector{0, 0.04, 2, 1, 1}), 1e-14);
    EXPECT_LT(largest_difference(measured(panel, rows, 3), Vector{1, 1, 1, 0, 1}), 1e-14);
}

TEST_P(DistanceKernels, PointsAreSetAndRemoved) {
    kernels::PointPanel panel({Metric::Kind::manhattan}, 9, 2);
    EXPECT_EQ(panel.metric().kind, Metric::Kind::manhattan);
    EXPECT_EQ(panel.columns(), 2);
    EXPECT_EQ(panel.room(), 16);
    for (Index i = 0; i < 9; ++i) {
        const Vector point{static_cast<double>(i), -10 * static_cast<double>(i), 0};
        panel.set(i, point.data());
    }
    EXPECT_EQ(panel.values().data()[panel.values().stride() + 3], -30);
    Matrix origin(1, 2);
    const Rows rows = stored(origin);
    EXPECT_THAT(measured(panel, rows, 0), ElementsAre(0, 11, 22, 33, 44, 55, 66, 77, 88));
    panel.remove(2);
    panel.remove(7);
    EXPECT_THAT(measured(panel, rows, 0), ElementsAre(0, 11, 88, 33, 44, 55, 66));
    EXPECT_EQ(panel.room(), 8);
}

TEST_P(DistanceKernels, TheLeastIsFoundAtEveryPlace) {
    EXPECT_EQ(kernels::least_of(nullptr, 0), HUGE_VAL);
    for (const Index n : counts) {
        Vector values = positive(n, 1);
        values.push_back(-7);  // past the end
        for (Index i = 0; i < n; ++i) {
            const double old = std::exchange(values[i], 0.05);
            ASSERT_EQ(kernels::least_of(values.data(), n), 0.05) << i << " of " << n;
            values[i] = old;
        }
    }
}

TEST_P(DistanceKernels, ExponentialsAreSummedWithAndWithoutWeights) {
    for (const Index n : counts) {
        Vector values = positive(n + 1, 1);
        if (n > 1) values[1] = 1e6;  // its term underflows
        const Vector weights = positive(n + 1, 2);
        double plain = 0;
        double weighted = 0;
        for (Index i = 0; i < n; ++i) {
            plain += std::exp(-1.5 * (values[i] - 0.1));
            weighted += weights[i] * std::exp(-1.5 * (values[i] - 0.1));
        }
        EXPECT_NEAR(kernels::sum_of_exponentials(values.data(), nullptr, n, 0.1, -1.5), plain,
                    1e-13 * plain);
        EXPECT_NEAR(kernels::sum_of_exponentials(values.data(), weights.data(), n, 0.1, -1.5),
                    weighted, 1e-13 * weighted);
    }
}

TEST_P(DistanceKernels, ExponentialsAreTakenInPlace) {
    for (const Index n : counts) {
        Vector values = positive(round_up(n, 8) + 1, 1);
        if (n > 1) values[1] = 1e6;  // the kernel has a floor of exp(-300), about 5e-131
        Vector got = values;
        kernels::exponentials(got.data(), n, -20);
        for (Index i = 0; i < n; ++i) {
            const double expected = std::exp(-20 * values[i]);
            ASSERT_NEAR(got[i], expected, 1e-13 * expected + 1e-130) << i << " of " << n;
        }
        EXPECT_EQ(got.back(), values.back());
    }
}

TEST_P(DistanceKernels, ReducedDistancesAreExpanded) {
    for (const Metric& metric : metrics) {
        for (const Index n : counts) {
            Vector expected = positive(n + 1, 1);
            Vector got = expected;
            kernels::expand_distances(metric, got.data(), n);
            for (Index i = 0; i < n; ++i) expected[i] = std::pow(expected[i], 1 / power_of(metric));
            EXPECT_LT(largest_difference(got, expected), 1e-14) << metric.name() << ", " << n;
        }
    }
}

TEST_P(DistanceKernels, OnlyTheGivenPlacesAreDividedByMeans) {
    const Vector others = positive(90, 2);
    for (const Index first : {0, 5}) {
        for (const Index n : counts) {
            Vector expected = positive(90, 1);
            Vector got = expected;
            kernels::divide_by_means(got.data(), others.data(), 0.7, {first, first + n});
            for (Index i = first; i < first + n; ++i) expected[i] /= (0.7 + others[i]) / 2;
            EXPECT_LT(largest_difference(got, expected), 1e-14) << n << " from " << first;
        }
    }
}

}  // namespace shoal::test
