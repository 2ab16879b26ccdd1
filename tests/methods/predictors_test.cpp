#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "methods/ann/objective.hpp"
#include "shoal/core/metric.hpp"
#include "support/data.hpp"
#include "support/folder.hpp"

namespace shoal::test {
namespace {

Data with_first_column_as_target(Matrix x, Precision precision = Precision::float64) {
    for (double& value : x.values()) value = static_cast<float>(value);
    Data data{.x = std::move(x), .precision = precision};
    for (Index i = 0; i < data.x.rows(); ++i) data.y.push_back(std::sin(data.x(i, 0)));
    return data;
}

Data labelled_blobs(Index rows, Index columns, Index classes, double spread) {
    Data data{.x = blobs(rows, columns, classes, spread), .classes = classes};
    for (Index i = 0; i < rows; ++i)
        data.y.push_back(static_cast<double>(blob_of(i, rows, classes)));
    return data;
}

Vector means_of_nearest(const Data& data, const Metric& metric, Index k) {
    Vector means;
    for (Index query = 0; query < data.x.rows(); ++query) {
        std::vector<std::pair<double, Index>> all(data.x.rows());
        for (Index i = 0; i < data.x.rows(); ++i)
            all[i] = {plain_distance(metric, data.x.row(query), data.x.row(i)), i};
        std::ranges::sort(all);
        double sum = 0;
        for (Index i = 0; i < k; ++i) sum += data.y[all[i].second];
        means.push_back(sum / static_cast<double>(k));
    }
    return means;
}

}  // namespace

TEST(ParallelNeighbors, AreThoseOfAPlainSearch) {
    for (const Index columns : {3, 21}) {
        Matrix x = normal_rows(300, columns);
        for (Index i = 0; i < x.rows(); ++i) x(i, 1) += 3000;  // where the expanded form cancels
        const Data data = with_first_column_as_target(x, Precision::float32);
        for (const char* name :
             {"euclidean", "manhattan", "chebyshev", "minkowski:3", "minkowski:1.5", "cosine"}) {
            const Record all = fit("knn", {{"k", "4"}, {"metric", name}}, data).all;
            EXPECT_LT(largest_difference(all.get<Vector>("rows/prediction"),
                                         means_of_nearest(data, Metric::named(name), 4)),
                      1e-12)
                << name << ' ' << columns;
        }
    }
}

class ParallelPredictors : public InFolder {};

TEST_F(ParallelPredictors, TiesGoToTheLowerRowOnAnyRank) {
    Vector y(200);
    std::iota(y.begin(), y.end(), 0.0);
    save("d.h5", with(with({}, "X", Matrix(200, 9)), "y", y));
    EXPECT_EQ(result_of("fit knn d.h5 --target y --k 3").get<Vector>("rows/prediction"),
              Vector(200, 1.0));
}

TEST_F(ParallelPredictors, OneSearchGivesTheErrorsOfSeparateFits) {
    const Data data = with_first_column_as_target(normal_rows(240, 3));
    save("d.h5", with(with({}, "X", data.x), "y", data.y));
    for (const char* folds : {"--folds 4 --repeats 2", "--folds 3 --ordered"}) {
        const std::string line = fmt::format("cv knn d.h5 --target y --grid k=1,6 {}", folds);
        const Record together = result_of(line);
        const Record apart =
            result_of(line + " --step select:keep=3");  // a learned step rules the shortcut out
        for (const char* path : {"metrics/fold_error", "rows/prediction"})
            EXPECT_LT(largest_difference(together.at(path).to_vector<double>(),
                                         apart.at(path).to_vector<double>()),
                      1e-12)
                << folds << path;
    }
}

TEST(Network, GradientsMatchFiniteDifferences) {
    Team team(alone(), 1);
    const std::vector<std::pair<Data, NeuralNetwork::Loss>> cases{
        {with_first_column_as_target(normal_rows(130, 3)), NeuralNetwork::Loss::deviance},
        {labelled_blobs(130, 3, 3, 1), NeuralNetwork::Loss::deviance},
        {labelled_blobs(130, 3, 3, 1), NeuralNetwork::Loss::brier}};
    for (auto [data, loss] : cases) {
        for (Index i = 0; i < data.x.rows(); ++i)
            data.weights.push_back(static_cast<double>(i % 7));
        const auto table = table_of(team, data);
        const NeuralNetwork::Options options{
            .hidden = 9, .decay = 0.5, .loss = loss, .validation = 0.2};
        const ann::Objective objective(*table, options, Random(1));
        const Vector point = objective.start(Random(2));
        const Vector gradient = objective.at(point).gradient;
        for (std::size_t i = 0; i < point.size(); ++i) {
            Vector above = point;
            Vector below = point;
            above[i] += 1e-5;
            below[i] -= 1e-5;
            ASSERT_NEAR(gradient[i], (objective.at(above).total - objective.at(below).total) / 2e-5,
                        1e-8)
                << i;
        }
    }
}

TEST(ParallelNetwork, LearnsACurveInAnyUnits) {
    Data data = with_first_column_as_target(normal_rows(400, 2), Precision::float32);
    for (double& y : data.y) y = 1e9 + 100 * y;
    EXPECT_GT(fit("ann", {{"hidden", "6"}, {"epochs", "80"}}, data).all.get<double>("metrics/r2"),
              0.99);
    const auto curve = fit("ann", {{"rate", "0.2"}, {"epochs", "30"}}, data)
                           .all.get<Vector>("metrics/training_curve");
    EXPECT_LT(curve.back(), curve.front() / 2);
}

TEST(ParallelNetwork, StopsOnceTheValidationRowsGainNothing) {
    Data data{.x = normal_rows(100, 5), .y = Vector(100)};
    Random(3).fill_normal(data.y);
    const Record all = fit("ann", {{"validation", "0.3"}, {"patience", "5"}}, data).all;
    const auto curve = all.get<Vector>("metrics/validation_curve");
    EXPECT_EQ(curve.end() - std::ranges::min_element(curve), 6);
}

using ParallelWarmUp = InFolder;

TEST_F(ParallelWarmUp, ResumesWithTheSameBits) {
    const Data data = with_first_column_as_target(normal_rows(12'000, 1));
    const Settings settings{{"hidden", "3"}, {"epochs", "1"}};
    const Record whole = fit("ann", settings, data).all;
    const Fitted resumed = fit("ann", settings, data, {}, {.checkpoint = "checkpoint"});
    EXPECT_GT(resumed.stops, 4);
    EXPECT_THAT(differences(resumed.all, whole), ElementsAre());
    EXPECT_LT(whole.get<Vector>("metrics/training_curve").front(), 0.1);
}

TEST_F(ParallelWarmUp, SeesCategoriesAsDummies) {
    std::string text = "level,y\n";
    for (Index i = 0; i < 12'000; ++i) text += fmt::format("l{},{}\n", i % 5, i % 5 % 2);
    save_text("d.csv", text);
    EXPECT_GT(result_of("fit ann d.csv --target y --task regression --epochs 0")
                  .get<double>("metrics/r2"),
              0.9);
}

TEST_F(ParallelWarmUp, LearnsSortedClassesBeforeTheFirstEpochInOneWay) {
    Data data = labelled_blobs(12'000, 3, 3, 1);
    const Settings settings{{"hidden", "5"}, {"epochs", "0"}, {"validation", "0.1"}};
    for (const Precision precision : {Precision::float32, Precision::float64}) {
        data.precision = precision;
        const Record all = fit("ann", settings, data).all;
        EXPECT_LT(all.get<double>("metrics/validation_loss"), std::log(3) / 2);
        EXPECT_THAT(
            differences(fit("ann", settings, data, {}, {.ranks = alone(), .threads = 3}).all, all),
            ElementsAre());
    }
}

TEST(ParallelSpline, MatchesTheClosedFormOnThreeValues) {
    // With knots at 0, 1 and 2, the penalty is 3/2 (f0 - 2 f1 + f2)². Each value comes twice here.
    const Data data{.x = Matrix(6, 1, {0, 1, 2, 2, 1, 0}), .y = {-1, 2, 1, -1, 4, 1}};
    const Record all = fit("spline", {{"penalty", "2"}}, data).all;
    EXPECT_LT(largest_difference(all.get<Vector>("model/values"), Vector{0.9, 1.2, 0.9}), 1e-12);
    EXPECT_NEAR(all.get<double>("metrics/df"), 2.1, 1e-12);
}

TEST(ParallelSpline, FindsACurveBehindManyCloseValues) {
    Data data = with_first_column_as_target(normal_rows(9000, 1));
    const Vector truth = data.y;
    for (Index i = 0; i < 9000; ++i) data.y[i] += 0.2 * (Random(5).uniform(i) - 0.5);
    const Record chosen = fit("spline", {}, data).all;
    EXPECT_LE(chosen.at("model/knots").size(), 4098);
    EXPECT_LT(largest_difference(chosen.get<Vector>("rows/prediction"), truth), 0.1);
    EXPECT_LT(chosen.get<double>("metrics/df"), 40);
    Data doubled = data;
    doubled.weights.assign(9000, 2);
    EXPECT_NEAR(fit("spline", {}, doubled).all.get<double>("metrics/df"),
                chosen.get<double>("metrics/df"), 1e-6);
    EXPECT_NEAR(fit("spline", {{"df", "2.5"}}, data).all.get<double>("metrics/df"), 2.5, 1e-3);
}

TEST(ParallelDiscriminants, GiveTheProbabilitiesOfTheirDensities) {
    // Classes at -1 and 2, each with squares of 2 about its mean; the second has twice the rows.
    const Data data{.x = Matrix(6, 1, {-2, 0, 1, 3, 2, 2}), .y = {0, 0, 1, 1, 1, 1}, .classes = 2};
    const auto second_at_0 = [](double first_variance, double second_variance) {
        const double odds = 2 * std::sqrt(first_variance / second_variance) *
                            std::exp(0.5 / first_variance - 2 / second_variance);
        return odds / (1 + odds);
    };
    const auto found = [&](const char* method, const Settings& settings) {
        return fit(method, settings, data).all.get<Matrix>("rows/probability")(1, 1);
    };
    EXPECT_NEAR(found("lda", {}), second_at_0(1, 1), 1e-7);
    EXPECT_NEAR(found("bayes", {}), second_at_0(2, 2.0 / 3), 1e-7);
    EXPECT_NEAR(found("bayes", {{"covariance", "diag"}}), second_at_0(1, 0.5), 1e-7);
}

TEST(ParallelDiscriminants, ScoresAreWhiteWithinTheClasses) {
    const Data data = labelled_blobs(3000, 5, 3, 2);
    const auto scores = fit("lda", {}, data).all.get<Matrix>("rows/scores");
    Matrix means(3, 2);
    for (Index i = 0; i < 6000; ++i) means(i / 2000, i % 2) += scores.data()[i] / 1000;
    Vector sums(3);
    for (Index i = 0; i < 3000; ++i) {
        const double a = scores(i, 0) - means(i / 1000, 0);
        const double b = scores(i, 1) - means(i / 1000, 1);
        add_partials(sums, Vector{a * a / 2997, a * b / 2997, b * b / 2997});
    }
    EXPECT_LT(largest_difference(sums, Vector{1, 0, 1}), 1e-6);
}

TEST(ParallelDiscriminants, RocchioIgnoresTheLengthOfARow) {
    const Data data{
        .x = Matrix(4, 2, {100, 0, 0, 1, 0.3, 0.1, 10, 30}), .y = {0, 1, 0, 1}, .classes = 3};
    EXPECT_EQ(fit("rocchio", {}, data).all.get<Matrix>("rows/probability"),
              Matrix(4, 3, {1, 0, 0, 0, 1, 0, 1, 0, 0, 0, 1, 0}));
}

TEST(ParallelTargetSteps, DiscretizeCutsByWidthFrequencyOrEntropy) {
    const Data data{
        .x = Matrix(7, 1, {0, 1, 2, NAN, 3, 4, 100}), .y = {0, 1, 1, 0, 1, 1, 1}, .classes = 2};
    const auto bins = [&](const char* by) {
        return fit("discretize", {{"by", by}, {"bins", "2"}}, data)
            .all.at("rows/features")
            .to_vector<double>();
    };
    EXPECT_EQ(largest_difference(bins("width"), Vector{0, 0, 0, NAN, 0, 0, 1}), 0);
    EXPECT_EQ(largest_difference(bins("frequency"), Vector{0, 0, 0, NAN, 1, 1, 1}), 0);
    EXPECT_THAT(
        fit("discretize", {{"by", "frequency"}, {"bins", "4"}}, {Matrix(5, 1, {0, 0, 1, 1, 1})})
            .all.get<Vector>("model/cuts"),
        ElementsAre(1));
    EXPECT_EQ(largest_difference(bins("entropy"), Vector{0, 1, 1, NAN, 1, 1, 1}), 0);
}

TEST(ParallelTargetSteps, EveryWayFindsTheColumnsThatMatter) {
    for (const Index classes : {0, 2}) {
        Data data{.x = normal_rows(300, 5), .classes = classes};
        for (Index i = 0; i < 300; ++i) {
            const double sum = (data.x(i, 1) *= 2) - (data.x(i, 3) *= 2);
            data.y.push_back(classes == 0 ? sum : static_cast<double>(sum > 0));
        }
        for (const char* by : {"variance", "correlation", "information", "forward", "forest"})
            EXPECT_THAT(
                fit("select", {{"by", by}, {"keep", "2"}}, data).all.get<Vector>("model/kept"),
                ElementsAre(0, 1, 0, 1, 0))
                << by;
    }
}

TEST_F(ParallelPredictors, AStepMayReadTheTargetBeforeAClustering) {
    const Data data = labelled_blobs(300, 6, 3, 4);
    save("d.h5", with(with({}, "X", data.x), "y", data.y));
    run("cv kmeans d.h5 --target y --step lda --grid k=2..4 --folds 2 -o model.h5");
    EXPECT_EQ(load("model.h5").at("model/centers").shape(), (Shape{3, 2}));
    EXPECT_TRUE(result_of("predict model.h5 d.h5").contains("rows/cluster"));
    EXPECT_THAT(refusal("fit kmeans d.h5 --step lda"), HasSubstr("--target"));
}

}  // namespace shoal::test
