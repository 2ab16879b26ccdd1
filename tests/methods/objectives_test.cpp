#include <cmath>

#include "shoal/learn/cross_validation.hpp"
#include "shoal/methods/learners.hpp"
#include "support/folder.hpp"

namespace shoal::test {
namespace {

/// One round with one split, of which all is added.
Record whole_stump(Settings settings, const Data& data) {
    settings.insert({{"trees", "1"}, {"splits", "1"}, {"rate", "1"}, {"min-leaf", "1"}});
    return fit("boosting", settings, data).all;
}

/// The first half of the rows have x = 0, and the others x = 1.
Data in_two_halves(const Vector& y, const Vector& weights = {}) {
    Data data{.x = Matrix(std::ssize(y), 1), .weights = weights, .y = y};
    for (Index i = std::ssize(y) / 2; i < std::ssize(y); ++i) data.x(i, 0) = 1;
    return data;
}

std::pair<double, double> halves_of(const Record& all) {
    const auto predictions = all.get<Vector>("rows/prediction");
    return {predictions.front(), predictions.back()};
}

/// Counts with a heavy tail, whose mean is about exp(x0).
Data skewed_counts(Index rows) {
    Data data{.x = normal_rows(rows, 3)};
    const Random random(8);
    for (Index i = 0; i < rows; ++i)
        data.y.push_back(std::round(-std::log(random.uniform(i)) * std::exp(data.x(i, 0))));
    return data;
}

}  // namespace

class ParallelObjectives : public InFolder {
protected:
    static void save_counts(Index rows) {
        const Data data = skewed_counts(rows);
        save("d.h5", with(with({}, "X", data.x), "y", data.y));
    }
};

TEST_F(ParallelObjectives, ALeafGetsTheWeightedQuantileOfItsRows) {
    const Vector y{1, 2, 3, 4, 10, 20, 30, 1e9};
    const Record median = whole_stump({{"objective", "absolute"}}, in_two_halves(y));
    EXPECT_THAT(median.get<Vector>("model/start"), ElementsAre(7));
    EXPECT_EQ(halves_of(median), std::pair(2.5, 25.0));
    EXPECT_EQ(halves_of(whole_stump({{"objective", "quantile:0.6"}}, in_two_halves(y))),
              std::pair(3.0, 30.0));
    EXPECT_EQ(halves_of(whole_stump({{"objective", "absolute"}},
                                    in_two_halves(y, {5, 1, 1, 1, 1, 1, 4, 0}))),
              std::pair(1.0, 30.0));
    // A ridge of four rows halves each step from the start.
    EXPECT_EQ(halves_of(whole_stump({{"objective", "absolute"}, {"ridge", "4"}}, in_two_halves(y))),
              std::pair(4.75, 16.0));
}

TEST_F(ParallelObjectives, APoissonLeafTakesTheShorterOfTwoStepsInAnyUnit) {
    for (const double unit : {1.0, 1e-200, 1e200}) {
        const auto [low, high] =
            halves_of(whole_stump({{"objective", "poisson"}, {"ridge", "0"}},
                                  in_two_halves({0, 2 * unit, 5 * unit, 9 * unit})));
        // From the mean of 4, Newton's step goes down, and the exact one up.
        EXPECT_NEAR(low / unit, 4 * std::exp((1 - 4) / 4.0), 1e-7);
        EXPECT_NEAR(high / unit, 7, 1e-7);
    }
    // The default ridge adds one event to both the observed and the expected count.
    EXPECT_NEAR(
        halves_of(whole_stump({{"objective", "poisson"}}, in_two_halves({0, 2, 5, 9}))).second,
        4 * (14 + 1) / (8 + 1.0), 1e-7);
}

TEST_F(ParallelObjectives, TheBitsAreTheSameOnAnyRanksAndAfterStops) {
    Data data = skewed_counts(2500);
    for (Index i = 0; i < 2500; ++i) data.weights.push_back(0.3 * static_cast<double>(i % 5));
    for (const char* objective : {"quantile:0.8", "poisson"}) {
        const Settings settings{{"objective", objective},
                                {"trees", "4"},
                                {"splits", "5"},
                                {"subsample", "0.7"},
                                {"validation", "0.2"}};
        const Record serial = world().from_root(
            [&] { return fit("boosting", settings, data, {}, {.ranks = alone()}).all; });
        const Fitted resumed =
            fit("boosting", settings, data, {}, {.threads = 2, .checkpoint = objective});
        EXPECT_GT(resumed.stops, 0);
        EXPECT_THAT(differences(resumed.all, serial), ElementsAre()) << objective;
    }
}

TEST_F(ParallelObjectives, CurvesScoresAndFoldsGoByTheObjective) {
    save_counts(600);
    const std::vector<std::array<std::string, 3>> cases{
        {"absolute", "mae", "MAE"},
        {"quantile:0.75", "pinball", "pinball loss"},
        {"poisson", "poisson_deviance", "Poisson deviance"}};
    for (const auto& [objective, metric, name] : cases) {
        const std::string method =
            "boosting d.h5 --target y --trees 5 --splits 3 --objective " + objective;
        run("fit " + method + " --step standardize --force -o model.h5");
        const Record fitted = load("model.h5");
        const auto loss = fitted.get<double>("metrics/" + metric);
        const auto curve = fitted.get<Vector>("metrics/training_curve");
        EXPECT_EQ(fitted.get<std::string>("model/objective"), objective);
        EXPECT_NEAR(curve.back(), loss, 1e-12);
        EXPECT_LT(curve.back(), curve.front());
        EXPECT_EQ(result_of("predict model.h5 d.h5").get<double>("metrics/" + metric), loss);

        const Record folds = result_of("cv " + method + " --folds 2");
        EXPECT_EQ(folds.get<std::string>("metrics/loss"), name);
        EXPECT_NEAR(folds.get<double>("metrics/best_error"), folds.get<double>("metrics/" + metric),
                    1e-12);
    }
    EXPECT_FALSE(result_of("fit boosting d.h5 --target y --trees 1").contains("model/objective"));
}

TEST_F(ParallelObjectives, PredictGivesThePinballLossAndTheShareBelow) {
    save_counts(400);
    run("fit boosting d.h5 --target y --trees 8 --splits 3 --objective quantile:0.9 -o model.h5");
    EXPECT_THAT(run("predict model.h5 d.h5 -o new.h5"), HasSubstr("the aim is 90%"));
    const Record all = load("new.h5");
    const auto y = all.get<Vector>("rows/target");
    const auto predicted = all.get<Vector>("rows/prediction");
    double pinball = 0;
    double below = 0;
    for (Index i = 0; i < 400; ++i) {
        pinball += std::max(0.9 * (y[i] - predicted[i]), 0.1 * (predicted[i] - y[i])) / 400;
        below += y[i] < predicted[i] ? 1.0 / 400 : 0;
    }
    EXPECT_NEAR(all.get<double>("metrics/pinball"), pinball, 1e-12);
    EXPECT_NEAR(all.get<double>("metrics/share_below"), below, 1e-12);
    run("report new.h5 -o page.html");
    EXPECT_THAT(text_of("page.html"), AllOf(HasSubstr("Share of rows below the prediction"),
                                            HasSubstr("pinball loss on test rows")));
}

TEST_F(ParallelObjectives, TargetsThatMeetTheirQuantileAreCountedApart) {
    save_text("d.csv", "x,y\n1,0\n2,0\n3,0\n4,7\n");
    EXPECT_THAT(run("fit boosting d.csv --target y --trees 1 --objective quantile:0.5 -o m.h5"),
                AllOf(HasSubstr("the aim is at most 50%"), HasSubstr("share equal")));
    EXPECT_EQ(load("m.h5").get<double>("metrics/share_equal"), 0.75);
}

TEST_F(ParallelObjectives, AGridOfObjectivesDecidesTheTaskAndTheLoss) {
    save_counts(200);
    const std::string line = "cv boosting d.h5 --target y --trees 2 --folds 2 --grid objective=";
    EXPECT_EQ(result_of(line + "squared,poisson").get<std::string>("metrics/loss"), "MSE");
    EXPECT_EQ(result_of(line + "quantile:0.9").get<std::string>("metrics/loss"), "pinball loss");
    EXPECT_THAT(refusal(line + "quantile:0.1,quantile:0.9 --loss pinball"),
                HasSubstr("needs one quantile"));
}

TEST(Objectives, CrossValidationNamesAndFollowsItsLearnersOptions) {
    const std::unique_ptr<Learner> cv = cross_validated(make_learner("boosting"), {});
    EXPECT_NE(cv->options().find("boosting.group"), nullptr);
    cv->options().set("objective", "poisson");
    EXPECT_EQ(cv->traits().objective, Objective::parse("poisson"));
}

TEST_F(ParallelObjectives, RefusesWhatHasNoSuchLoss) {
    save_text("d.csv", "x,y,none,word\n1,3,0,a\n2,-2.5,0,b\n3,-1,0,a\n4,0,0,b\n");
    const std::string line = "fit boosting d.csv --columns x --objective ";
    EXPECT_THAT(refusal(line + "poisson --target y"),
                HasSubstr("y is negative in 2 rows, down to -2.5"));
    EXPECT_THAT(refusal(line + "poisson --target none"), HasSubstr("is 0 in all training rows"));
    EXPECT_THAT(refusal(line + "absolute --target word --task classification"),
                HasSubstr("needs a number"));
    EXPECT_THAT(refusal(line + "poison --target y"), HasSubstr("Did you mean 'poisson'"));
    for (const std::string quantile : {"quantile", "quantile:1", "quantile:nan", "quantile:90%"})
        EXPECT_THAT(refusal(line + quantile + " --target y"), HasSubstr("above 0 and below 1"));
    EXPECT_THAT(refusal("cv linear d.csv --columns x --target y --folds 2 --loss pinball"),
                HasSubstr("needs a model of a quantile"));
    EXPECT_THAT(refusal("cv tree d.csv --columns x --target y --folds 2 --loss poisson-deviance"),
                HasSubstr("a target is negative"));
}

}  // namespace shoal::test
