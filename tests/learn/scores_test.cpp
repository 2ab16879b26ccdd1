#include "learn/scores.hpp"

#include <cmath>

#include "support/data.hpp"

namespace shoal::test {
namespace {

void copy_features(const Block& block, const RowOutputs& out) {
    std::ranges::copy(block.features.bytes(), out.get<std::byte>(0));
}

/// The weighted share of pairs that the second class's probability puts in the right order.
double auc_by_pairs(const Data& data) {
    const auto weight = [&](Index i) { return data.weights.empty() ? 1 : data.weights[i]; };
    double pairs = 0;
    double ordered = 0;
    for (Index a = 0; a < data.x.rows(); ++a) {
        for (Index b = 0; b < data.x.rows(); ++b) {
            if (data.y[a] <= data.y[b]) continue;
            pairs += weight(a) * weight(b);
            ordered +=
                weight(a) * weight(b) *
                (data.x(a, 1) == data.x(b, 1) ? 0.5
                                              : static_cast<double>(data.x(a, 1) > data.x(b, 1)));
        }
    }
    return ordered / pairs;
}

/// The weighted mean, over a class's rows, of the precision among the rows that rank as high.
double precision_by_sorting(const Data& data, Index c) {
    std::map<double, std::pair<double, double>, std::greater<>> by_probability;
    for (Index i = 0; i < data.x.rows(); ++i) {
        auto& [positives, all] = by_probability[data.x(i, c)];
        const double weight = data.weights.empty() ? 1 : data.weights[i];
        positives += static_cast<Index>(data.y[i]) == c ? weight : 0;
        all += weight;
    }
    double right = 0;
    double found = 0;
    double sum = 0;
    for (const auto& [probability, weights] : by_probability) {
        right += weights.first;
        found += weights.second;
        sum += weights.first * right / found;
    }
    return sum / right;
}

Record scores_of(const Data& data, const Communicator& ranks = world(),
                 const ScoreOptions& options = {}) {
    Team team(ranks, 2);
    Record metrics;
    score_table(*table_of(team, data), {{raw_prediction(data.classes)}, copy_features}, "test",
                metrics, options);
    return metrics;
}

}  // namespace

TEST(ParallelScores, AreThoseOfTheirDefinitions) {
    constexpr Index n = 700;
    Data data{.x = Matrix(n, 2), .classes = 2};
    const Random random(4);
    double log_loss = 0;
    double brier = 0;
    for (Index i = 0; i < n; ++i) {
        // A third of the probabilities tie, as a forest's do.
        const double share = i % 3 == 0 ? std::round(4 * random.uniform(i)) / 4 : random.uniform(i);
        data.x.set_row(i, Vector{1 - share, share});
        data.y.push_back(random.uniform(n + i) < share ? 1 : 0);
        log_loss -= std::log(data.x(i, static_cast<Index>(data.y[i]))) / n;
        brier += std::pow(share - data.y[i], 2) / n;
    }
    const Record metrics = scores_of(data);
    EXPECT_NEAR(metrics.get<double>("log_loss"), log_loss, 1e-12);
    EXPECT_NEAR(metrics.get<double>("brier"), brier, 1e-12);
    EXPECT_NEAR(metrics.get<double>("auc"), auc_by_pairs(data), 1e-4);
    const auto curve = metrics.get<Matrix>("roc");
    EXPECT_TRUE(std::ranges::is_sorted(curve.values()));
    EXPECT_EQ(curve(0, 100), 1);
}

TEST(ParallelScores, TheAucIsRightForAnySpreadAndAnyWeights) {
    const std::vector<std::function<double(double, Index)>> spreads{
        [](double u, Index) { return 0.3 + 1e-12 * u; }, [](double u, Index) { return 1e-200 * u; },
        [](double u, Index) { return 1 - 1e-13 * u; },
        [](double u, Index i) { return i % 9 == 0 ? u : 0.7 + (i % 2 == 0 ? 1e-5 : 1e-13) * u; }};
    for (const auto& spread : spreads) {
        Data data{.x = Matrix(1500, 2), .classes = 2};
        const Random random(4);
        for (Index i = 0; i < 1500; ++i) {
            const double share = spread(random.uniform(i), i);
            data.x.set_row(i, Vector{1 - share, share});
            data.y.push_back(random.uniform(1500 + i) < random.uniform(i) ? 1 : 0);
            data.weights.push_back(random.uniform(3000 + i) * (data.y[i] == 1 ? 1e-30 : 5));
        }
        const Record metrics = scores_of(data);
        EXPECT_NEAR(metrics.get<double>("auc"), auc_by_pairs(data), 5e-4);
        EXPECT_THAT(differences(metrics, scores_of(data, alone())), ElementsAre());
    }
}

TEST(ParallelScores, AveragePrecisionIsRightForRareClassesAndCrowdedProbabilities) {
    const std::vector<std::function<double(double)>> spreads{
        [](double u) { return u; }, [](double u) { return 1e-200 * u; },
        [](double u) { return 1 - 1e-13 * (1 - u); },
        [](double u) { return std::round(5 * u) / 5; }};
    constexpr Index n = 6000;
    for (const auto& spread : spreads) {
        Data data{.x = Matrix(n, 2), .classes = 2};
        const Random random(4);
        for (Index i = 0; i < n; ++i) {
            const double share = spread(random.uniform(i));
            data.x.set_row(i, Vector{1 - share, share});
            data.y.push_back(random.uniform(n + i) < 0.01 * random.uniform(i) ? 1 : 0);
        }
        for (const bool is_weighted : {false, true}) {
            for (Index i = 0; i < n && is_weighted; ++i)
                data.weights.push_back(std::exp(5 * random.uniform(2 * n + i)));
            const Record metrics = scores_of(data);
            EXPECT_NEAR(metrics.get<double>("average_precision") / precision_by_sorting(data, 1), 1,
                        5e-3);
            EXPECT_THAT(differences(metrics, scores_of(data, alone())), ElementsAre());
        }
    }
}

TEST(ParallelScores, EachClassHasItsPrecisionAndCalibrationCurves) {
    const Data data{
        .x = Matrix(4, 3, {0.75, 0.25, 0, 0.72, 0.18, 0.1, 0.2, 0.6, 0.2, 0.1, 0.4, 0.5}),
        .weights = {1, 3, 2, 2},
        .y = {0, 1, 1, 0},
        .classes = 3};
    const Record metrics = scores_of(data);
    // The third class has no rows, and so is left out of the mean.
    EXPECT_NEAR(metrics.get<double>("average_precision"),
                (precision_by_sorting(data, 0) + precision_by_sorting(data, 1)) / 2, 1e-12);
    const auto precisions = metrics.get<Matrix>("precision_recall");
    EXPECT_EQ(precisions(0, 33), 1);
    EXPECT_EQ(precisions(0, 34), 3 / 8.0);
    EXPECT_TRUE(std::isnan(precisions(2, 0)));

    const auto edges = metrics.get<Vector>("calibration/edges");
    const Index bin = std::ranges::find(edges, 0.7) - edges.begin();
    EXPECT_EQ(metrics.get<Matrix>("calibration/rows")(0, bin), 2);
    EXPECT_NEAR(metrics.get<Matrix>("calibration/predicted")(0, bin), (0.75 + 3 * 0.72) / 4, 1e-12);
    EXPECT_EQ(metrics.get<Matrix>("calibration/observed")(0, bin), 0.25);
}

TEST(ParallelScores, ARegressionHasTheScoresOfItsObjective) {
    const Data data{.x = Matrix(3, 1, {2, 1, 4}), .weights = {1, 2, 5}, .y = {0, 4, 4}};
    const Record quantile =
        scores_of(data, world(), {.objective = Objective::parse("quantile:0.75")});
    EXPECT_EQ(quantile.get<double>("mae"), (2 + 2 * 3) / 8.0);
    EXPECT_EQ(quantile.get<double>("pinball"), (0.25 * 2 + 2 * 0.75 * 3) / 8);
    EXPECT_EQ(quantile.get<double>("share_below"), 1 / 8.0);
    EXPECT_EQ(quantile.get<double>("share_equal"), 5 / 8.0);
    EXPECT_NEAR(scores_of(data, world(), {.objective = Objective::parse("poisson")})
                    .get<double>("poisson_deviance"),
                (2 * 2 + 2 * 2 * (4 * std::log(4) - 3)) / 8, 1e-12);
}

TEST(ParallelScores, ClassScoresGoByWeightAndMayBeUndefined) {
    // No row is in the third class or predicted to be, and the last row has no weight.
    const Data data{.x = Matrix(5, 3, {1, 0, 0, 0, 1, 0, 0, 1, 0, 1, 0, 0, 0, 0, 1}),
                    .weights = {2, 0.5, 3, 1, 0},
                    .y = {0, 0, 1, 1, 2},
                    .classes = 3};
    const Record metrics = scores_of(data);
    EXPECT_EQ(metrics.get<Index>("scored_rows"), 4);
    EXPECT_EQ(metrics.get<Matrix>("confusion"), Matrix(3, 3, {2, 0.5, 0, 1, 3, 0, 0, 0, 0}));
    EXPECT_THAT(metrics.get<Vector>("precision"), ElementsAre(2 / 3.0, 3 / 3.5, 0));
    EXPECT_THAT(metrics.get<Vector>("recall"), ElementsAre(2 / 2.5, 3 / 4.0, 0));
    EXPECT_THAT(scores_of(data, world(), {.undefined_is_nan = true}).get<Vector>("f1"),
                ElementsAre(4 / 5.5, 6 / 7.5, testing::IsNan()));
}

TEST(ParallelScores, RSquaredDoesNotDependOnTheTargetsUnits) {
    const auto scores_in = [](double unit) {
        Data data{.x = normal_rows(700, 1)};
        const Matrix noise = normal_rows(700, 1, 8);
        for (Index i = 0; i < 700; ++i) {
            const double size = unit * static_cast<double>(1 + i);  // so that blocks differ in it
            data.y.push_back(size * (data.x(i, 0) + noise(i, 0)));
            data.x(i, 0) *= size;
        }
        return scores_of(data);
    };
    const Record plain = scores_in(1);
    EXPECT_NEAR(plain.get<double>("r2"), 0.5, 0.1);
    EXPECT_EQ(scores_in(0x1p-600).get<double>("r2"), plain.get<double>("r2"));
    EXPECT_EQ(scores_in(0x1p600).get<double>("r2"), plain.get<double>("r2"));
    EXPECT_EQ(scores_in(8).get<double>("mse"), 64 * plain.get<double>("mse"));
}

}  // namespace shoal::test
