#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <numeric>
#include <set>

#include "support/folder.hpp"

namespace shoal::test {
namespace {

Data noisy_steps(Index rows, Index classes = 0) {
    Data data{.x = normal_rows(rows, 6), .classes = classes};
    const Matrix noise = normal_rows(rows, 1, 9);
    for (Index i = 0; i < rows; ++i) {
        const double y =
            2 * data.x(i, 0) + (data.x(i, 1) > 0 ? data.x(i, 2) : 0) + 0.3 * noise(i, 0);
        data.y.push_back(
            classes == 0 ? y
                         : std::clamp(std::floor(y + 1), 0.0, static_cast<double>(classes - 1)));
    }
    return data;
}

/// The RSS, or the weighted impurity, of some rows.
double impurity_of(const Data& data, const std::vector<Index>& rows, bool entropy) {
    const auto n = static_cast<double>(rows.size());
    Vector shares(data.classes);
    double mean = 0;
    for (const Index i : rows)
        (data.classes > 0 ? shares[static_cast<Index>(data.y[i])] : mean) +=
            (data.classes > 0 ? 1 : data.y[i]) / n;
    double total = 0;
    for (const double share : shares)
        total += share == 0 ? 0 : n * share * (entropy ? -std::log(share) : 1 - share);
    for (const Index i : rows) total += data.classes > 0 ? 0 : std::pow(data.y[i] - mean, 2);
    return total;
}

/// Recursive binary splitting as the textbook has it, trying every cut. Returns the rows of each
/// leaf.
void split_plainly(const Data& data, const std::vector<Index>& rows, int depth, bool entropy,
                   std::vector<std::vector<Index>>& leaves) {
    std::array<std::vector<Index>, 2> best;
    double least = HUGE_VAL;
    for (Index j = 0; j < data.x.columns() && depth > 0; ++j) {
        for (const Index cut : rows) {
            std::array<std::vector<Index>, 2> sides;
            for (const Index i : rows) sides[data.x(i, j) <= data.x(cut, j) ? 0 : 1].push_back(i);
            if (sides[0].size() < 12 || sides[1].size() < 12) continue;
            const double cost =
                impurity_of(data, sides[0], entropy) + impurity_of(data, sides[1], entropy);
            if (cost < least - 1e-9) best = sides;
            least = std::min(least, cost);
        }
    }
    if (best[0].empty()) return leaves.push_back(rows);
    for (const std::vector<Index>& side : best)
        split_plainly(data, side, depth - 1, entropy, leaves);
}

Vector predictions_of(const std::string& method, const Settings& settings, const Data& data) {
    return fit(method, settings, data)
        .all.at(data.classes > 0 ? "rows/probability" : "rows/prediction")
        .to_vector<double>();
}

Data one_column(const Vector& x, const Vector& y, Index classes = 0) {
    return {.x = Matrix(std::ssize(x), 1, x), .y = y, .classes = classes};
}

}  // namespace

TEST(ParallelTrees, SplitsAreThoseOfTheTextbook) {
    for (const auto& [classes, criterion] : {std::pair{0, "gini"}, {3, "gini"}, {3, "entropy"}}) {
        const Data data = noisy_steps(150, classes);
        std::vector<Index> all(150);
        std::iota(all.begin(), all.end(), 0);
        std::vector<std::vector<Index>> leaves;
        split_plainly(data, all, 2, criterion[0] == 'e', leaves);
        const Index width = std::max(classes, 1);
        Vector expected(150 * width);
        for (const std::vector<Index>& leaf : leaves) {
            for (const Index i : leaf) {
                for (const Index other : leaf) {
                    expected[i * width + (classes > 0 ? static_cast<Index>(data.y[other]) : 0)] +=
                        (classes > 0 ? 1 : data.y[other]) / static_cast<double>(leaf.size());
                }
            }
        }
        Settings settings{{"max-depth", "2"}, {"min-leaf", "12"}, {"criterion", criterion}};
        EXPECT_LT(largest_difference(predictions_of("tree", settings, data), expected), 1e-12)
            << criterion;
        settings["max-leaves"] = "9";
        EXPECT_LT(largest_difference(predictions_of("tree", settings, data), expected), 1e-12)
            << criterion;
    }
}

TEST(ParallelTrees, ThresholdsHoldAtTheEdgesOfDouble) {
    for (const double low : {1 + 0x1p-52, 1e308, -1.7e308, 0.0}) {
        const Data data = one_column({low, std::nextafter(low, HUGE_VAL), 1.7e308}, {0, 1, 0}, 2);
        EXPECT_THAT(predictions_of("tree", {}, data), ElementsAre(1, 0, 0, 1, 1, 0)) << low;
    }
    EXPECT_EQ(fit("tree", {}, one_column({1, 2, 8, 9}, {0, 0, 1, 1}, 2))
                  .all.get<Vector>("model/trees/value")[0],
              5);
}

TEST(ParallelTrees, NeitherUnitsNorAnOutlierBluntTheSplits) {
    for (const auto& [scale, outlier] : {std::pair{1e-200, 0.0}, {1.0, 1e30}, {1e300, -1.7e308}}) {
        Data data = one_column(Vector(400), {});
        for (Index i = 0; i < 400; ++i) {
            data.x(i, 0) = static_cast<double>(i % 200);
            data.y.push_back(i % 200 == 199 ? outlier : scale * (i % 200 > 120 ? 2 : 1));
        }
        EXPECT_EQ(predictions_of("tree", {{"min-leaf", "1"}, {"max-leaves", "3"}}, data), data.y)
            << scale;
        EXPECT_EQ(predictions_of("tree", {{"min-leaf", "1"}, {"max-depth", "2"}}, data), data.y)
            << scale;
    }
}

TEST(ParallelTrees, MissingValuesGoWhereTheyBelong) {
    for (const double like : {0.0, 1.0, 2.0}) {
        const Data data = one_column({1, 2, 3, 4, NAN, NAN}, {0, 0, 1, 1, like, like});
        EXPECT_EQ(
            predictions_of("tree", {{"min-leaf", "1"}, {"max-leaves", like < 2 ? "2" : "3"}}, data),
            data.y);
    }
    const Fitted fitted = fit("tree", {{"min-leaf", "1"}}, one_column({1, 2, 3}, {5, 7, 7}));
    EXPECT_THAT(apply_to(fitted.model->predictor(Precision::float64, 1), {Matrix(1, 1, {NAN})})
                    .get<Vector>("prediction"),
                ElementsAre(7));
}

TEST(ParallelTrees, ScreeningColumnsChangesNoSplit) {
    for (const Index classes : {2, 7}) {
        Data data = noisy_steps(1500, classes);
        for (Index i = 0; i < 1500; ++i) {
            data.x(i, 3) = data.x(i, 0);  // every split on the first column has a tie
            data.x(i, 4) = std::round(data.x(i, 4));
            if (i % 9 == 0) data.x(i, 2) = std::nan("");
        }
        // Weights of one size, and weights so unequal that the screen rounds most of them up to 1.
        for (const double spread : {0.0, 1.0, 25.0}) {
            data.weights.clear();
            for (Index i = 0; i < 1500 && spread > 0; ++i)
                data.weights.push_back(i % 50 == 0 ? 0 : std::exp(spread * Random(3).uniform(i)));
            for (const char* criterion : {"gini", "entropy"}) {
                for (const char* min_leaf : {"1", "4"}) {
                    const auto grown = [&](const char* min_weight) {
                        return fit("forest",
                                   {{"trees", "3"},
                                    {"criterion", criterion},
                                    {"min-leaf", min_leaf},
                                    {"min-weight", min_weight}},
                                   data)
                            .all;
                    };
                    const auto screened = grown("0");
                    const auto plain = grown("1e-200");  // any least weight turns the screen off
                    for (const char* path : {"model/trees/feature", "model/trees/value"})
                        EXPECT_EQ(screened.at(path).to_vector<double>(),
                                  plain.at(path).to_vector<double>())
                            << spread << ' ' << criterion << ' ' << min_leaf;
                }
            }
        }
    }
}

TEST(ParallelTrees, PruningWeighsTheCostAgainstTheLeaves) {
    // Splits take 100, 2 and 0.5 off the RSS.
    const Data numbers = one_column({1, 2, 3, 4}, {-1, 1, 9.5, 10.5});
    // The first split mends no error, and its two children mend 4 together.
    const Data exclusive_or{.x = Matrix(8, 2, {0, 0, 0, 1, 1, 0, 1, 1, 0, 0, 0, 1, 1, 0, 1, 1}),
                            .y = {0, 1, 1, 0, 0, 1, 1, 0},
                            .classes = 2};
    const auto leaves = [](const Data& data, const char* alpha) {
        return fit("tree", {{"min-leaf", "1"}, {"prune", alpha}}, data)
            .all.get<Index>("metrics/leaves");
    };
    EXPECT_THAT((std::array{leaves(numbers, "0.4"), leaves(numbers, "1"), leaves(numbers, "99"),
                            leaves(numbers, "101")}),
                ElementsAre(4, 3, 2, 1));
    EXPECT_THAT((std::array{leaves(exclusive_or, "1.3"), leaves(exclusive_or, "1.4")}),
                ElementsAre(4, 1));
}

TEST(ParallelTrees, BalancedClassesWeighTheSame) {
    EXPECT_LT(largest_difference(predictions_of("tree", {{"class-weight", "balanced"}},
                                                one_column({1, 1, 1, 1}, {0, 0, 0, 1}, 2)),
                                 Vector(8, 0.5)),
              1e-12);
}

TEST(ParallelTrees, ANodeOfTooFewRowsIsNotSplit) {
    const Data data = one_column({1, 2, 3, 4, 5}, {0, 2, 10, 10, 13});
    EXPECT_THAT(predictions_of("tree", {{"min-leaf", "1"}, {"min-split", "3"}}, data),
                ElementsAre(1, 1, 10, 10, 13));
    EXPECT_THAT(predictions_of("tree", {{"min-leaf", "1"}, {"min-split", "4"}}, data),
                ElementsAre(1, 1, 11, 11, 11));
}

TEST(ParallelForest, ALeafNeedsItsShareOfTheWeight) {
    for (const Index classes : {0, 2}) {
        // The rows above 0 have a hundredth of the weight, and a target of their own.
        Data data{.x = normal_rows(400, 1), .classes = classes};
        for (const double x : data.x.values()) {
            data.y.push_back(x > 0 ? 1 : 0);
            data.weights.push_back(x > 0 ? 0.01 : 1);
        }
        const auto far_out = [&](const char* share) {
            const Fitted fitted = fit("forest", {{"trees", "5"}, {"min-weight", share}}, data);
            const Record raw =
                apply_to(fitted.model->predictor(Precision::float64, 1), {Matrix(1, 1, Vector{9})});
            return raw.entries().begin()->second.to_vector<double>().back();
        };
        EXPECT_GT(far_out("0.002"), 0.99);
        EXPECT_LT(far_out("0.1"), 0.2);
    }
}

TEST(ParallelForest, BothLayoutsGrowTheSameForest) {
    for (const Index classes : {0, 4}) {
        Data data = noisy_steps(3000, classes);
        for (Index i = 0; i < 3000; ++i) {
            if (i % 7 == 0) data.x(i, 1) = NAN;
            data.x(i, 4) = data.x(i, 5) = 0;  // so that some nodes have to draw again
            if (classes > 0) data.weights.push_back(0.3 * static_cast<double>(i % 5));
        }
        Settings settings{{"trees", "5"},
                          {"mtry", "2"},
                          {"importance", "permutation"},
                          {"bins", classes > 0 ? "1000" : "256"},
                          {"layout", "replicated"}};
        const Record serial = world().from_root(
            [&] { return fit("forest", settings, data, {}, {.ranks = alone()}).all; });
        EXPECT_THAT(differences(fit("forest", settings, data, {}, {.threads = 2}).all, serial),
                    ElementsAre());
        settings["layout"] = "sharded";
        EXPECT_THAT(differences(fit("forest", settings, data, {}, {.threads = 2}).all, serial),
                    ElementsAre());
    }
}

TEST(ParallelForest, TheOutOfBagErrorForetellsTheTestError) {
    const Data all = noisy_steps(4000);
    Data training = all;
    training.x.keep_rows(2000);
    training.y.resize(2000);
    for (const char* importance : {"impurity", "permutation"}) {
        const Fitted fitted =
            fit("forest", {{"trees", "30"}, {"importance", importance}}, training);
        const auto predicted =
            apply_to(fitted.model->predictor(Precision::float64, 1), all).get<Vector>("prediction");
        double test_error = 0;
        for (Index i = 2000; i < 4000; ++i)
            test_error += std::pow(predicted[i] - all.y[i], 2) / 2000;
        const auto curve = fitted.all.get<Vector>("metrics/oob_error_curve");
        EXPECT_NEAR(curve.back(), fitted.all.get<double>("metrics/oob_error"), 1e-12);
        EXPECT_NEAR(curve.back() / test_error, 1.1, 0.25);
        EXPECT_GT(curve.front(), 1.5 * curve.back());
        const auto ranks = fitted.all.get<Vector>("metrics/importance");
        EXPECT_GT(ranks[0], ranks[2]);
        EXPECT_GT(ranks[2], 2 * std::max({ranks[3], ranks[4], ranks[5]}));
    }
    EXPECT_NEAR(fit("bagging", {{"trees", "1"}}, all).all.get<double>("metrics/oob_rows"),
                4000 / std::exp(1), 100);
}

TEST(ParallelBoosting, RoundsAreThoseOfTheTextbook) {
    const Settings stumps{{"trees", "2"},    {"splits", "1"}, {"rate", "0.5"},
                          {"min-leaf", "1"}, {"ridge", "0"},  {"min-hessian", "0"}};
    EXPECT_THAT(predictions_of("boosting", stumps, one_column({1, 2}, {0, 8})), ElementsAre(1, 7));
    // From log-odds 0, Newton's step is r / (p (1 - p)): first 2, and then 1 / p.
    const auto sigmoid = [](double score) { return 1 / (1 + std::exp(-score)); };
    EXPECT_NEAR(predictions_of("boosting", stumps, one_column({1, 2}, {0, 1}, 2))[3],
                sigmoid(1 + 0.5 / sigmoid(1)), 1e-9);
    // With three classes a pure leaf steps by 2/3 of 1 / p = 3, and the others by 2/3 of -1 / (1 -
    // p).
    const Vector three = predictions_of("boosting",
                                        {{"trees", "1"},
                                         {"splits", "2"},
                                         {"rate", "1"},
                                         {"min-leaf", "1"},
                                         {"ridge", "0"},
                                         {"min-hessian", "0"}},
                                        one_column({1, 2, 3}, {0, 1, 2}, 3));
    EXPECT_NEAR(three[4], std::exp(2) / (std::exp(2) + 2 * std::exp(-1)), 1e-9);
}

TEST(ParallelBoosting, TheRidgeEntersTheLeavesAndTheGain) {
    Settings stump{{"trees", "1"},    {"splits", "1"},   {"rate", "1"},
                   {"min-leaf", "1"}, {"start", "zero"}, {"ridge", "0"}};
    // Alone, the last row gains 36 + 36 / 7. With a ridge of 5 that is 6 + 3, below the 0 + 16 of
    // the last four.
    Data data = one_column({1, 2, 3, 4, 5, 6, 7, 8}, {0, 0, 0, 0, 2, 2, 2, 6});
    EXPECT_NEAR(predictions_of("boosting", stump, data)[7], 6, 1e-12);
    stump["ridge"] = "5";
    const Vector shrunk{0, 0, 0, 0, 12.0 / 9, 12.0 / 9, 12.0 / 9, 12.0 / 9};
    EXPECT_LT(largest_difference(predictions_of("boosting", stump, data), shrunk), 1e-12);
    data.weights.assign(8, 0.1);
    stump["ridge"] = "0.5";
    EXPECT_LT(largest_difference(predictions_of("boosting", stump, data), shrunk), 1e-12);

    // A row's hessian is 1/4 at first, so each side needs two.
    const Vector shares = predictions_of("boosting",
                                         {{"trees", "1"},
                                          {"splits", "1"},
                                          {"min-leaf", "1"},
                                          {"start", "zero"},
                                          {"min-hessian", "0.5"}},
                                         one_column({1, 2, 3, 4, 5}, {1, 0, 0, 0, 0}, 2));
    EXPECT_EQ(shares[1], shares[3]);
    EXPECT_GT(shares[3], shares[5]);
}

TEST(ParallelBoosting, TheDefaultPenaltiesFollowTheUnitOfTheWeights) {
    for (const Index classes : {0, 2}) {
        Data data = noisy_steps(400, classes);
        const Vector plain = predictions_of("boosting", {{"trees", "3"}, {"splits", "4"}}, data);
        data.weights.assign(400, 0x1p-20);
        EXPECT_LT(largest_difference(
                      predictions_of("boosting", {{"trees", "3"}, {"splits", "4"}}, data), plain),
                  1e-8);
    }
}

TEST(ParallelBoosting, ARankOrARoundMayHaveNoRows) {
    for (const Index classes : {0, 2, 3}) {
        Data data = noisy_steps(3000, classes);
        data.weights.assign(3000, 0);
        std::fill_n(data.weights.begin(), 200, 1);
        for (const char* share : {"1", "1e-9"}) {
            const Settings settings{{"trees", "2"}, {"subsample", share}};
            const Record serial = world().from_root(
                [&] { return fit("boosting", settings, data, {}, {.ranks = alone()}).all; });
            EXPECT_THAT(differences(fit("boosting", settings, data).all, serial), ElementsAre());
        }
    }
}

TEST(ParallelBoosting, EachTreeDrawsItsColumnsAndEachRoundItsRows) {
    const Record all = fit("boosting", {{"trees", "12"}, {"mtry", "2"}}, noisy_steps(600)).all;
    const auto features = all.get<std::vector<Index>>("model/trees/feature");
    const auto starts = all.get<std::vector<Index>>("model/trees/node_starts");
    for (std::size_t t = 0; t + 1 < starts.size(); ++t)
        EXPECT_LE(std::set(features.begin() + starts[t], features.begin() + starts[t + 1]).size(),
                  3);
    EXPECT_GE(std::set(features.begin(), features.end()).size(), 6);

    // With a leaf for each row that it draws, one round fits just those.
    const Data data = noisy_steps(250);
    const Vector fitted = predictions_of("boosting",
                                         {{"trees", "1"},
                                          {"splits", "999"},
                                          {"rate", "1"},
                                          {"min-leaf", "1"},
                                          {"ridge", "0"},
                                          {"subsample", "0.4"}},
                                         data);
    double exact = 0;
    for (std::size_t i = 0; i < fitted.size(); ++i)
        exact += std::abs(fitted[i] - data.y[i]) < 1e-9 ? 1 : 0;
    EXPECT_NEAR(exact, 100, 25);
}

TEST(ParallelTrees, ARareClassIsFoundByBalanceAndDoesNotUpsetBoosting) {
    const auto rare = [](Index every, std::uint64_t seed) {
        Data data{.x = normal_rows(6000, 4, seed), .classes = 2};
        for (Index i = 0; i < 6000; ++i) {
            data.y.push_back(i % every == 0 ? 1 : 0);
            for (double& value : data.x.row(i)) value += data.y[i];
        }
        return data;
    };
    const auto recall = [&](const char* weight) {
        return fit("forest", {{"trees", "25"}, {"class-weight", weight}}, rare(30, 0))
            .all.get<Vector>("metrics/recall")[1];
    };
    EXPECT_LT(recall("none"), 0.3);
    EXPECT_GT(recall("balanced"), 0.65);

    const Fitted boosted = fit("boosting", {}, rare(250, 0));
    const Data test = rare(250, 1);
    const auto shares = apply_to(boosted.model->predictor(Precision::float64, 1 << 30), test)
                            .get<Matrix>("probability");
    double loss = 0;
    for (Index i = 0; i < 6000; ++i)
        loss -= std::log(shares(i, static_cast<Index>(test.y[i]))) / 6000;
    EXPECT_LT(loss, 0.03);
}

// Several ranks expand leaves ahead of their turn, and one rank never does.
TEST(ParallelBoosting, ExpandingLeavesAheadChangesNoTree) {
    for (const Index classes : {0, 3}) {
        const Data data = noisy_steps(classes > 0 ? 3000 : 42'000, classes);
        const Settings settings{{"trees", "4"}, {"splits", "25"}};
        const Record serial = world().from_root(
            [&] { return fit("boosting", settings, data, {}, {.ranks = alone()}).all; });
        EXPECT_THAT(differences(fit("boosting", settings, data).all, serial), ElementsAre());
    }
}

TEST(ParallelBoosting, ThreadsThatShareALargeNodeChangeNoTree) {
    for (const Index classes : {0, 2}) {
        Data data = noisy_steps(20'000, classes);
        for (Index i = 0; i < data.x.rows(); i += 7) data.x(i, i % 2) = NAN;
        const Settings settings{{"trees", "3"}, {"splits", "12"}};
        const Record threaded = world().from_root([&] {
            return fit("boosting", settings, data, {}, {.ranks = alone(), .threads = 3}).all;
        });
        EXPECT_THAT(
            differences(fit("boosting", settings, data, {}, {.spare_memory = 0}).all, threaded),
            ElementsAre());
    }
}

// With memory to spare, ranks count a wide table by columns, and skip each column's commonest code.
TEST(ParallelBoosting, AWideTableOfFewCodesGivesTheTreesOfAPlainCount) {
    for (const Index classes : {0, 3}) {
        Data data = noisy_steps(700, classes);
        const Matrix signal = std::exchange(data.x, normal_rows(700, 330, 4));
        for (Index i = 0; i < 700; ++i) {
            // Every other stretch of columns is mostly zeros, or mostly missing.
            for (Index j = 0; j < 330; ++j) {
                const double x = j % 55 < 3 ? signal(i, j % 55) + data.x(i, j) : data.x(i, j);
                const bool is_common = j / 70 % 2 == 0 && x < 0.5;
                data.x(i, j) = !is_common ? std::round(20 * x) : j % 2 == 0 ? 0 : NAN;
            }
        }
        for (const char* subsample : {"1", "0.5"}) {
            const Settings settings{{"trees", "3"}, {"splits", "9"}, {"subsample", subsample}};
            const Record plain = fit("boosting", settings, data, {}, {.spare_memory = 0}).all;
            for (const Index threads : {1, 3}) {
                EXPECT_THAT(
                    differences(fit("boosting", settings, data, {}, {.threads = threads}).all,
                                plain),
                    ElementsAre());
            }
        }
    }
}

TEST(ParallelBoosting, ALongTableOfFewCodesGivesTheTreesOfAPlainCount) {
    Data data = noisy_steps(40'000, 2);
    const Matrix signal = std::exchange(data.x, normal_rows(40'000, 20, 4));
    for (Index i = 0; i < signal.rows(); ++i) {
        std::ranges::copy(signal.row(i), data.x.row(i).begin());
        for (double& x : data.x.row(i)) x = x < 1 ? 0 : std::round(8 * x);
    }
    const Settings settings{{"trees", "2"}, {"splits", "6"}};
    EXPECT_THAT(differences(fit("boosting", settings, data, {}, {.threads = 2}).all,
                            fit("boosting", settings, data, {}, {.spare_memory = 0}).all),
                ElementsAre());
}

TEST(ParallelBoosting, SmallNodesSendTheirRowsAndGiveTheTreesOfAPlainCount) {
    Data data = noisy_steps(30'000, 2);
    const Matrix signal = std::exchange(data.x, normal_rows(30'000, 19, 4));
    for (Index i = 0; i < signal.rows(); ++i)
        std::ranges::copy(signal.row(i), data.x.row(i).begin());
    for (Index i = 0; i < signal.rows(); i += 9) data.x(i, i % 19) = NAN;
    const Settings settings{{"trees", "3"}, {"splits", "200"}};
    EXPECT_THAT(differences(fit("boosting", settings, data).all,
                            fit("boosting", settings, data, {}, {.spare_memory = 0}).all),
                ElementsAre());
}

TEST(ParallelBoosting, TheHistogramsOfAWideTableDoNotTravel) {
    Data data = noisy_steps(400, 2);
    data.x = normal_rows(400, 500);
    const auto bytes_for = [&](const char* trees) {
        const Index before = world().bytes_sent();
        fit("boosting", {{"trees", trees}, {"splits", "8"}}, data);
        return world().bytes_sent() - before;
    };
    constexpr Index one_histogram = 500 * 256 * 16;
    const Index of_two_trees = bytes_for("2");
    EXPECT_LT(bytes_for("3") - of_two_trees, one_histogram / 10);
}

class ParallelTreeFiles : public InFolder {
protected:
    static void save_rows(const Data& data) {
        save("d.h5", with(with({}, "X", data.x), "y", data.y));
    }
};

TEST_F(ParallelTreeFiles, BoostingKeepsTheRoundThatValidatesBest) {
    const Settings settings{{"trees", "200"},  {"rate", "0.8"},       {"splits", "12"},
                            {"min-leaf", "1"}, {"validation", "0.3"}, {"patience", "4"}};
    const Record all = fit("boosting", settings, noisy_steps(500, 3)).all;
    const auto curve = all.get<Vector>("metrics/validation_curve");
    const auto rounds = all.get<Index>("metrics/trees");
    EXPECT_EQ(std::min_element(curve.begin(), curve.end()) - curve.begin(), rounds);
    EXPECT_EQ(std::ssize(curve), rounds + 5);
    EXPECT_EQ(all.at("model/trees/node_starts").size(), 3 * rounds + 1);
    EXPECT_THAT(
        differences(
            fit("boosting", settings, noisy_steps(500, 3), {}, {.checkpoint = "checkpoint"}).all,
            all),
        ElementsAre());
}

TEST_F(ParallelTreeFiles, RowsThatAreSetAsideKeepTheirGroups) {
    // Pure noise, with each row four times. Only a twin can tell anything of a row.
    const Matrix x = normal_rows(300, 4);
    std::string text = "a,b,c,y,twin\n";
    for (Index i = 0; i < 1200; ++i)
        text += fmt::format("{},{}\n", fmt::join(x.row(i % 300), ","), i % 300);
    save_text("d.csv", text);
    const std::string boosting =
        "boosting d.csv --target y --validation 0.3 --min-leaf 1 --rate 0.5 --trees 30";
    EXPECT_LT(result_of("fit " + boosting + " --drop twin").get<double>("metrics/validation_loss"),
              0.4);
    EXPECT_GT(result_of("fit " + boosting + " --group twin").get<double>("metrics/validation_loss"),
              0.7);
    EXPECT_GT(result_of("cv " + boosting + " --group twin --folds 2")
                  .get<double>("metrics/fit/validation_loss"),
              0.7);
    EXPECT_LT(
        result_of("fit tree d.csv --target y --prune cv --group twin").get<Index>("metrics/leaves"),
        6);
    const Record network =
        result_of("fit ann d.csv --target y --validation 0.3 --hidden 40 --decay 0 --group twin");
    EXPECT_GT(std::ranges::min(network.get<Vector>("metrics/validation_curve")), 0.7);
}

TEST(ParallelTree, IsRefusedWhenTheWholeTreeOutgrowsARanksMemory) {
    const Data data = noisy_steps(40'000);
    EXPECT_THAT(refusal_of([&] {
                    fit("tree", {{"min-leaf", "1"}}, data, {}, {.spare_memory = 0});
                }),
                HasSubstr("every rank holds the whole tree"));
    EXPECT_FALSE(failure_of([&] {
        fit("tree", {{"max-depth", "3"}}, data, {}, {.spare_memory = 0});
    }));
}

TEST(ParallelBoosting, ValidatesInAnyUnitsAndWarnsOfARateThatDiverges) {
    for (const double unit : {1e-170, 1e170}) {
        Data data = noisy_steps(500);
        for (double& y : data.y) y *= unit;
        EXPECT_EQ(fit("boosting", {{"trees", "8"}, {"validation", "0.3"}}, data)
                      .all.get<Index>("metrics/trees"),
                  8);
    }
    EXPECT_THAT(fit("boosting", {{"trees", "8"}, {"rate", "5"}}, noisy_steps(500)).warnings,
                ElementsAre(HasSubstr("Lower --rate")));
}

// A resumed fit has no histograms to carry over, and one without spare memory keeps none.
TEST_F(ParallelTreeFiles, CarriedHistogramsAreThoseOfAFreshCount) {
    const Settings settings{{"trees", "5"}, {"splits", "5"}, {"validation", "0.1"}};
    // The larger the scores, the more residuals round another way: none, a few, and most.
    for (const double offset : {0.0, 1e5, 1e9}) {
        Data data = noisy_steps(42'000);
        for (double& y : data.y) y += offset;
        const Record carried = fit("boosting", settings, data).all;
        EXPECT_LT(carried.get<Vector>("metrics/training_curve").back(), 2.5);
        for (const Conditions& fresh :
             {Conditions{.checkpoint = "checkpoint"}, Conditions{.spare_memory = 0}}) {
            EXPECT_THAT(differences(fit("boosting", settings, data, {}, fresh).all, carried),
                        ElementsAre())
                << offset;
            world().on_root([] { std::filesystem::remove("checkpoint"); });
        }
    }
}

TEST_F(ParallelTreeFiles, LevelsSplitIntoSubsetsAndLabelsComeBack) {
    save_text("d.csv", "level,y\na,in\nb,out\nc,in\nd,out\nd,out\n,in\nb,\nb,out\n");
    EXPECT_THAT(run("fit tree d.csv --target y --max-leaves 2 -o model.h5"),
                AllOf(HasSubstr("level in {a, c} *: in"), HasSubstr("training rows")));
    EXPECT_THAT(load("model.h5").get<std::vector<std::string>>("rows/prediction"),
                ElementsAre("in", "out", "in", "out", "out", "in", "", "out"));
    save_text("new.csv", "y,level\nin,c\nin,d\nin,never seen\nother,b\n,b\n");
    const Record all = result_of("predict model.h5 new.csv");
    EXPECT_THAT(all.get<std::vector<std::string>>("rows/prediction"),
                ElementsAre("in", "out", "in", "out", "out"));
    EXPECT_EQ(all.get<double>("metrics/error"), 0.5);
    EXPECT_EQ(all.get<Matrix>("metrics/confusion"), Matrix(2, 2, {2, 1, 0, 0}));
    EXPECT_THAT(all.get<Vector>("metrics/f1"), ElementsAre(0.8, 0));
}

TEST_F(ParallelTreeFiles, OneClassIsPredictedWithCertainty) {
    save_rows(one_column({1, 2, 3}, {4, 4, 4}));
    for (const std::string method : {"tree", "forest", "boosting"}) {
        const Record all = result_of("fit " + method + " d.h5 --target y");
        EXPECT_THAT(all.at("rows/prediction").to_vector<double>(), ElementsAre(4, 4, 4)) << method;
        EXPECT_EQ(all.get<Matrix>("rows/probability"), Matrix(3, 1, {1, 1, 1})) << method;
    }
}

TEST_F(ParallelTreeFiles, AForestLargerThanMemoryIsWrittenAndAppliedInBatches) {
    save_rows(noisy_steps(3000));
    const std::string line = "fit forest d.h5 --target y --trees 50 --min-leaf 1 --threads 1";
    const Record roomy = result_of(line);
    EXPECT_GT(roomy.at("model/trees/value").size() * 17, 3 << 20);
    EXPECT_THAT(differences(result_of(line + " --memory 3M"), roomy), ElementsAre());
    EXPECT_THAT(files(), ElementsAre("d.h5", "result.h5"));
    run(line + " -o model.h5");
    EXPECT_THAT(differences(result_of("predict model.h5 d.h5 --threads 1 --memory 1M"),
                            result_of("predict model.h5 d.h5")),
                ElementsAre());
}

TEST(TreeModel, DamageIsRefused) {
    const Record sound =
        fit("tree", {{"max-depth", "3"}}, noisy_steps(300, 3), {}, {.ranks = alone()})
            .all.group("model");
    const Index last = sound.at("trees/child").size() - 1;
    for (const auto& [array, node, value] : {std::tuple<std::string, Index, double>{"child", 1, 0},
                                             {"child", 0, 1e6},
                                             {"child", 2, 3},
                                             {"feature", 0, 6},
                                             {"feature", last, 0},
                                             {"feature", 0, -1},
                                             {"flags", 0, 2},
                                             {"value", last, 1e9},
                                             {"value", last, -4},
                                             {"value", 0, NAN},
                                             {"node_starts", 1, 1e9}}) {
        Vector values = sound.at("trees/" + array).to_vector<double>();
        values[node] = value;
        EXPECT_THAT(refusal_of([&, path = "trees/" + array] {
                        load_model(with(sound, path, values), "m.h5");
                    }),
                    HasSubstr("damaged"))
            << array << '[' << node << "] = " << value;
    }
}

}  // namespace shoal::test
