// Categories of many levels, in trees.

#include <fmt/format.h>

#include <cmath>

#include "support/folder.hpp"

namespace shoal::test {

class ParallelLevels : public InFolder {
protected:
    /// The target, from a row's two numbers and its shop's effect. Noise of variance 1 is added.
    using Formula = std::function<double(double a, double b, double effect)>;

    /// train.csv and test.csv, with `y`, and its sign and size as the three classes of `kind`.
    static void save_shops(Index rows, Index shops, const Formula& formula) {
        const Matrix x = normal_rows(2 * rows, 3);
        const Matrix effects = normal_rows(shops, 1, 3);
        std::array<std::string, 2> texts{"a,b,shop,y,kind\n", "a,b,shop,y,kind\n"};
        for (Index i = 0; i < 2 * rows; ++i) {
            const Index shop = Random(5).below(shops, i);
            const double y = formula(x(i, 0), x(i, 1), effects(shop, 0)) + x(i, 2);
            texts.at(i / rows) +=
                fmt::format("{:.3f},{:.3f},s{},{:.3f},{}\n", x(i, 0), x(i, 1), shop, y,
                            std::clamp(std::floor(y / 2 + 1.5), 0.0, 2.0));
        }
        save_text("train.csv", texts[0]);
        save_text("test.csv", texts[1]);
    }

    static double test_loss(const std::string& method, const std::string& options,
                            const char* metric = "mse") {
        run(fmt::format("fit {} train.csv --trees 40 {} --force -o model.h5", method, options));
        return result_of("predict model.h5 test.csv").get<double>(std::string("metrics/") + metric);
    }
};

TEST_F(ParallelLevels, NoiseDoesNoHarmAndRanksLast) {
    for (const Index shops : {60, 500}) {
        save_shops(2000, shops, [](double a, double b, double) { return a + std::abs(b); });
        for (const char* method : {"boosting", "forest"}) {
            const double without = test_loss(method, "--target y --drop kind,shop");
            EXPECT_LT(test_loss(method, "--target y --drop kind"), 1.03 * without)
                << method << shops;
            const auto importance = load("model.h5").get<Vector>("metrics/importance");
            EXPECT_THAT(importance,
                        ElementsAre(testing::Gt(0.4), testing::Gt(0.1), testing::Lt(0.08)));
        }
    }
}

TEST_F(ParallelLevels, LevelsOfFewRowsHelpByTheirMeans) {
    save_shops(2000, 400, [](double a, double, double effect) { return a + 2 * effect; });
    for (const char* method : {"boosting", "forest"}) {
        // 5 with no shop, and about 1.5 with all that five rows can tell of one.
        EXPECT_LT(test_loss(method, "--target y --drop kind"), 2) << method;
        EXPECT_LT(test_loss(method, "--target kind --drop y", "brier"),
                  0.8 * test_loss(method, "--target kind --drop y,shop", "brier"))
            << method;
    }
}

TEST_F(ParallelLevels, FrequentLevelsHelpEvenWithNoMeanEffect) {
    save_shops(4000, 40, [](double a, double, double effect) { return 2 * a * effect; });
    for (const char* method : {"boosting", "forest"})
        EXPECT_LT(test_loss(method, "--target y --drop kind"), 2.2) << method;  // 5 with no shop
}

TEST_F(ParallelLevels, RareLevelsSingleOutEachOfManyClasses) {
    std::string text = "level,y\n";
    for (Index i = 0; i < 1600; ++i) text += fmt::format("l{},c{}\n", i % 400, i % 40);
    save_text("d.csv", text);
    EXPECT_LT(result_of("fit forest d.csv --target y --trees 10").get<double>("metrics/oob_error"),
              0.05);
}

TEST_F(ParallelLevels, ASplitDoesNotGrowWithTheLevels) {
    save_shops(12'000, 8000, [](double a, double, double effect) { return a + 2 * effect; });
    const Record fit = result_of("fit tree train.csv --target y --drop kind");
    EXPECT_GT(fit.get<Vector>("metrics/importance")[2], 0.2);
    EXPECT_LT(fit.at("model/trees/subsets").size(), fit.at("model/trees/value").size());
}

TEST_F(ParallelLevels, NeitherRanksNorStopsChangeABit) {
    save_shops(1500, 70, [](double a, double b, double effect) { return a * effect + b + effect; });
    for (const std::string job :
         {"fit forest train.csv --target kind --drop y --trees 3 --importance permutation --layout "
          "sharded",
          "fit forest train.csv --target y --drop kind --trees 3 --layout replicated",
          "fit boosting train.csv --target kind --drop y --trees 3 --validation 0.2 --subsample "
          "0.6 --mtry 2",
          "fit tree train.csv --target y --drop kind --prune cv --max-leaves 12"}) {
        const Record expected = serial_result_of(job);
        EXPECT_THAT(differences(result_of(job + " --threads 2"), expected), ElementsAre()) << job;
        const auto stop = failure_of([&] { run(job + " --time-limit 0s --force -o result.h5"); });
        EXPECT_TRUE(stop && stop->status() == Status::stopped);
        EXPECT_THAT(differences(result_of(job), expected), ElementsAre()) << job;
    }
}

TEST_F(ParallelLevels, AStoredModelPredictsItsTrainingRowsAndNamesTheLevels) {
    save_shops(600, 30, [](double, double, double effect) { return 4 * effect; });
    for (const std::string method : {"boosting --trees 5", "tree --max-leaves 3"}) {
        const std::string summary =
            run("fit " + method + " train.csv --target y --drop kind --force -o model.h5");
        EXPECT_EQ(result_of("predict model.h5 train.csv").get<Vector>("rows/prediction"),
                  load("model.h5").get<Vector>("rows/prediction"));
        EXPECT_THAT(summary, HasSubstr(method[0] == 't' ? "shop in {s" : "shop"));
    }
    save_text("new.csv", "a,b,shop\n0,0,never seen\n0,0,\n");
    const auto unknown = result_of("predict model.h5 new.csv").get<Vector>("rows/prediction");
    EXPECT_EQ(unknown[0], unknown[1]);

    const Record sound = load("model.h5").group("model");
    for (const Record& damaged : {with(sound, "encodings/0/column", Index{0}),
                                  with(sound, "encodings/0/groups", Vector(30)),
                                  with(sound, "encodings/0/groups", Vector(31, -1.0)),
                                  with(sound, "encodings/0/means", Matrix(7, 1))})
        EXPECT_THAT(refusal_of([&] { load_model(damaged, "m.h5"); }), HasSubstr("damaged"));
}

}  // namespace shoal::test
