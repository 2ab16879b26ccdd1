#include <numeric>

#include "algebra/dense.hpp"
#include "kernels/distance/group_bounds.hpp"
#include "kernels/distance/tally.hpp"
#include "kernels/distance/triangle_bounds.hpp"
#include "kernels/on_each_target.hpp"
#include "support/reference.hpp"

namespace shoal::test {

class Nearest : public OnEachTarget {
protected:
    void expect_exact(Matrix x, const Matrix& centers) {
        const Rows rows = stored(x);
        std::vector<std::int32_t> labels(x.rows());
        kernels::find_nearest({centers, precision()}, rows, labels.data());
        EXPECT_EQ(labels, reference::nearest(x, centers));
    }
};
INSTANTIATE_TEST_SUITE_P(Kernels, Nearest, OnEachTarget::cases());

TEST(TypicalPoint, IsTheMedianOfEachColumn) {
    for (const Index k : {1, 2, 7, 10, 15}) {
        Matrix centers(k, 71);
        Random(k).fill_normal(centers.values());
        const Vector point = kernels::typical_point(centers, Precision::float64);
        for (Index j = 0; j < centers.columns(); ++j) {
            Vector column(k);
            for (Index i = 0; i < k; ++i) column[i] = centers(i, j);
            std::ranges::sort(column);
            EXPECT_EQ(point[j], column[k / 2]) << k << " centres, column " << j;
        }
    }
}

TEST_P(Nearest, MatchesTheReferenceAtAwkwardShapes) {
    for (const Index p : {1, 3, 16, 37, 130}) {
        for (const Index k : {1, 2, 17, 70})
            expect_exact(normal_rows(101, p), normal_rows(k, p, 1));
    }
}

TEST_P(Nearest, IsExactInAnyUnitsAndFarFromTheOrigin) {
    for (const auto& [scale, shift] : {std::pair{1e-30, 0.0}, {1e30, 0.0}, {1.0, 1e5}}) {
        Matrix x = normal_rows(300, 5);
        for (Index i = 0; i < x.rows(); ++i) {
            for (double& value : x.row(i)) value = value * scale + (i % 2 == 0 ? shift : -shift);
        }
        expect_exact(x, every_nth_row(x, 15));
    }
}

TEST_P(Nearest, SurvivesRowsAndCentresBeyondTheRangeOfFloat) {
    Matrix x = normal_rows(100, 4);
    x(7, 1) = 3e38;
    x(8, 2) = -1e13;
    Matrix centers = every_nth_row(x, 10);
    centers.append_row(Vector{0, 1e38, 0, 0});
    centers.append_row(Vector{1e100, 0, 0, 0});
    expect_exact(x, centers);
}

TEST_P(Nearest, TiesGoToTheFirstCentre) {
    Matrix x = normal_rows(500, 2);
    for (double& value : x.values()) value = std::round(2 * value);
    expect_exact(x, every_nth_row(x, 12));
}

TEST_P(Nearest, BoundsHoldForRowsWithinAndBeyondTheLattice) {
    for (const Index p : {2, 7, 33, 256}) {
        // The last rows are so far out that their steps would wrap around in 16 bits.
        Matrix x = blobs(600, p, 9, 1);
        const Matrix centers = every_nth_row(x, 11);
        for (Index i = 400; i < 600; ++i) {
            for (double& value : x.row(i)) value *= static_cast<double>(i - 390) / 10;
        }
        const Rows rows = stored(x);
        const kernels::CenterPanel panel(centers, precision());
        ASSERT_TRUE(panel.lattice);
        std::vector<std::int32_t> all(600);
        std::iota(all.begin(), all.end(), 0);
        std::vector<std::int32_t> labels(600);
        std::vector<float> upper(600);
        std::vector<float> lower(600);
        kernels::find_nearest(panel, rows, all, {labels.data(), upper.data(), lower.data()});
        ASSERT_EQ(labels, reference::nearest(x, centers));
        for (Index i = 0; i < 600; ++i) {
            Vector distances;
            for (Index c = 0; c < centers.rows(); ++c)
                distances.push_back(panel.scale *
                                    plain_distance(Metric(), x.row(i), centers.row(c)));
            std::ranges::sort(distances);
            EXPECT_GE(upper[i], distances[0]) << p << " columns, row " << i;
            EXPECT_LE(lower[i], distances[1]) << p << " columns, row " << i;
            EXPECT_GT(lower[i], 0.9 * distances[1] - 0.01) << p << " columns, row " << i;
        }
    }
}

TEST_P(Nearest, RowsThatAreHardlyOffTheMiddleOfTwoCentresGoToTheNearer) {
    const Matrix centers = normal_rows(12, 20, 1);
    Matrix x(960, 20);
    for (Index i = 0; i < x.rows(); ++i) {
        // Most rows are easy, so that the screen on the lattice goes on to the end.
        const double off =
            i % 8 == 0 ? std::ldexp(i % 16 == 0 ? 1 : -1, -static_cast<int>(i / 40)) : 1;
        for (Index j = 0; j < 20; ++j)
            x(i, j) = std::lerp(centers(i % 11, j), centers(i % 11 + 1, j), 0.5 + off / 4);
    }
    expect_exact(x, centers);
}

/// Rows on a grid, for ties, and centres that wander among them, jump and coincide.
class MovingCenters : public OnEachTarget {
protected:
    /// `assign` gets no drift in the first round.
    using Assign = std::function<void(const kernels::CenterPanel&, kernels::Drift*, const Rows&,
                                      kernels::Assignment)>;

    void expect_exact(Index p, Index k, const Assign& assign) {
        Matrix x = blobs(700, p, 6, 1);
        for (double& value : x.values()) value = std::round(4 * value) / 4;
        x(5, 0) = 3e38;
        const Rows rows = stored(x);
        Matrix centers = every_nth_row(x, 4);
        centers.keep_rows(k);
        std::vector<std::int32_t> labels(x.rows());
        std::vector<float> upper(x.rows());
        std::vector<float> lower(x.rows() * round_up(k, 16));
        const kernels::Assignment known{labels.data(), upper.data(), lower.data()};
        kernels::CenterPanel panel(centers, precision());
        assign(panel, nullptr, rows, known);

        for (Index round = 0; round < 20; ++round) {
            const Matrix steps = normal_rows(k, p, round);
            for (Index j = round % 3; j < k; j += 3) {
                for (Index c = 0; c < p; ++c) centers(j, c) += std::round(steps(j, c) * 0.7) / 16;
            }
            if (round % 10 == 5) centers.set_row(round / 5, centers.row(9));
            if (round % 10 == 7) centers(4, 0) = round == 7 ? 2e38 : 0;
            kernels::CenterPanel next(centers, precision(), panel.scale);
            kernels::Drift drift(panel, next);
            assign(next, &drift, rows, known);
            panel = std::move(next);
            std::vector<std::int32_t> expected(x.rows());
            kernels::find_nearest(panel, rows, expected.data());
            ASSERT_EQ(labels, expected) << "round " << round;
        }
    }

    static void assign_all(const kernels::CenterPanel& panel, const Rows& rows,
                           const kernels::Assignment& known) {
        std::vector<std::int32_t> all(rows.rows());
        std::iota(all.begin(), all.end(), 0);
        kernels::find_nearest(panel, rows, all, known);
    }
};
INSTANTIATE_TEST_SUITE_P(Kernels, MovingCenters, OnEachTarget::cases());

TEST_P(MovingCenters, BoundsNeverChangeALabel) {
    for (const bool each_center : {false, true}) {
        expect_exact(20, 22, [&](const auto& panel, auto* drift, const Rows& rows, auto known) {
            known.bound_each_center = each_center;
            if (drift == nullptr) return assign_all(panel, rows, known);
            kernels::reassign(panel, *drift, rows, known);
        });
    }
}

TEST_P(MovingCenters, MeasuringTheFastCentresKeepsRowsFromASearchAndChangesNoLabel) {
    Matrix x = blobs(2000, 13, 50, 1.5);
    x(5, 0) = 3e38;
    const Rows rows = stored(x);
    Matrix centers = every_nth_row(x, 40);
    std::vector<std::int32_t> labels(x.rows());
    std::vector<float> upper(x.rows());
    std::vector<float> lower(x.rows());
    const kernels::Assignment known{labels.data(), upper.data(), lower.data()};
    kernels::CenterPanel panel(centers, precision());
    assign_all(panel, rows, known);

    for (Index round = 0; round < 12; ++round) {
        // Three centres jump to other clouds, and the rest creep.
        for (Index j = 0; j < 50; ++j) centers(j, round) += 0.01;
        for (Index j = round; j < 50; j += 17) centers.set_row(j, x.row(10 + 97 * round + 7 * j));
        kernels::CenterPanel next(centers, precision(), panel.scale);
        const kernels::Drift drift(panel, next);
        std::vector<float> if_not_searched(x.rows());
        for (Index i = 0; i < x.rows(); ++i) if_not_searched[i] = upper[i] + drift.own[labels[i]];
        kernels::reassign(next, drift, rows, known);
        panel = std::move(next);

        std::vector<std::int32_t> expected(x.rows());
        kernels::find_nearest(panel, rows, expected.data());
        ASSERT_EQ(labels, expected) << "round " << round;
        Index spared = 0;
        for (Index i = 0; i < x.rows(); ++i) spared += upper[i] > if_not_searched[i] ? 1 : 0;
        if (!has_vectors()) continue;  // and so no lattice
        EXPECT_GT(spared, x.rows() / 3) << "round " << round;
    }
}

TEST_P(MovingCenters, NeighborhoodsNeverChangeALabel) {
    for (const Index p : {1, 2, 5}) {
        kernels::Neighborhoods neighborhoods(150, p);
        expect_exact(p, 150, [&](const auto& panel, auto* drift, const Rows& rows, auto known) {
            if (drift == nullptr) return assign_all(panel, rows, known);
            neighborhoods.update(panel, {0, 150});
            drift->confine_to(neighborhoods);
            kernels::reassign(panel, *drift, rows, known, &neighborhoods);
        });
    }
}

TEST_P(MovingCenters, GroupsNeverChangeALabel) {
    for (const Index most_groups : {2, 16}) {
        const Matrix axes = most_groups == 2 ? Matrix() : orthonormal_rows(normal_rows(5, 7));
        std::optional<kernels::CenterGroups> groups;
        expect_exact(7, 150, [&](const auto& panel, auto* drift, const Rows& rows, auto known) {
            const std::vector<float> moves = drift == nullptr ? std::vector<float>() : drift->own;
            if (!groups) groups.emplace(panel.centers, most_groups);
            groups->update(panel, moves, axes);
            kernels::reassign_by_groups(panel, *groups, moves, rows, known);
        });
    }
}

TEST_P(Nearest, TalliesFollowTheRowsThatMove) {
    Matrix x(3, 2, {1, 2, 10, 20, 100, 200});
    const Rows rows = stored(x);
    const Vector weights{1, 3, 1};
    const std::vector<std::int32_t> before{0, 0, 0};
    const std::vector<std::int32_t> after{0, 0, 1};
    Matrix tallies(3, kernels::Tally::length(2));
    kernels::tally_moves(rows, weights, nullptr, before.data(), tallies.data());
    kernels::tally_moves(rows, weights, before.data(), after.data(), tallies.data());
    Matrix centers(3, 2);
    kernels::move_to_means(tallies, centers);
    EXPECT_EQ(centers, Matrix(3, 2, {7.75, 15.5, 100, 200, 0, 0}));
}

}  // namespace shoal::test
