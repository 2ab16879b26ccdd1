#include "learn/loss_difference.hpp"

#include <cmath>

#include "learn/scores.hpp"
#include "support/folder.hpp"

namespace shoal::test {
namespace {

/// Two models' noisy predictions, side by side, with unequal weights.
Data noisy_pairs(Index rows, Index classes) {
    const Index width = std::max<Index>(classes, 1);
    Data data{.x = normal_rows(rows, 2 * width), .classes = classes};
    const Random random(3);
    for (Index i = 0; i < rows; ++i) {
        const auto y = static_cast<Index>(random.below(classes > 0 ? classes : 6, i));
        data.y.push_back(static_cast<double>(y));
        data.weights.push_back(0.5 + random.uniform(rows + i));
        for (double* raw : {&data.x(i, 0), &data.x(i, width)}) {
            if (classes == 0) {
                *raw = static_cast<double>(y) + std::exp(*raw) / 2;
                continue;
            }
            raw[y] += 1;
            softmax(raw, classes);
        }
    }
    return data;
}

Record difference_in(LossFunction loss, const Data& data, const Communicator& ranks = world()) {
    Team team(ranks, 1);
    return loss_difference(*table_of(team, data), loss, 0.95);
}

/// The infinitesimal jackknife, by finite differences: how far the difference moves with each
/// row's weight.
double error_by_nudges(LossFunction loss, Data data) {
    constexpr double nudge = 1e-6;
    const auto difference = [&] {
        return difference_in(loss, data, alone()).get<double>("difference");
    };
    const double plain = difference();
    double squares = 0;
    for (double& weight : data.weights) {
        const double kept = std::exchange(weight, weight * (1 + nudge));
        squares += std::pow((difference() - plain) / nudge, 2);
        weight = kept;
    }
    const auto rows = static_cast<double>(data.y.size());
    return std::sqrt(squares * rows / (rows - 1));
}

}  // namespace

TEST(LossDifference, TheStandardErrorFollowsFromEachRowsInfluence) {
    const std::vector<std::pair<Index, std::vector<LossFunction>>> cases{
        {0, {Loss::mse, Loss::mae, Loss::r2, {Loss::pinball, 0.8}, Loss::poisson_deviance}},
        {2, {Loss::error, Loss::brier, Loss::precision, Loss::auc}},
        {3, {Loss::log_loss, Loss::recall, Loss::f1, Loss::average_precision}}};
    for (const auto& [classes, losses] : cases) {
        const Data data = noisy_pairs(16, classes);
        for (const LossFunction loss : losses) {
            EXPECT_NEAR(difference_in(loss, data, alone()).get<double>("standard_error"),
                        error_by_nudges(loss, data), 1e-5)
                << name_of(loss);
        }
    }
}

TEST(ParallelLossDifference, HasTheSameBitsOnAnyRanks) {
    const Data data = noisy_pairs(3000, 3);
    for (const Loss loss : {Loss::log_loss, Loss::average_precision})
        EXPECT_THAT(differences(difference_in(loss, data), difference_in(loss, data, alone())),
                    ElementsAre());
}

/// A predicts 0, and B predicts 1.
class ParallelLossInterval : public InFolder {
protected:
    ParallelLossInterval() {
        save_text("train.csv", "x,zero,one\n1,0,1\n2,0,1\n");
        save_text("test.csv", "x,y,w,v\n1,0,1,1\n1,1,2,1\n1,2,3,1\n1,3,0,1\n1,5,4,1\n1,NA,1,1\n");
        const std::string line = "fit tree train.csv --columns x --task regression --target ";
        run(line + "zero -o zero.h5");
        run(line + "one -o one.h5");
    }

    static void predict_both(const std::string& for_a, const std::string& for_b) {
        run("predict zero.h5 test.csv --target y --force -o a.h5" + for_a);
        run("predict one.h5 test.csv --target y --force -o b.h5" + for_b);
    }
};

TEST_F(ParallelLossInterval, IsThatOfThePairedTTest) {
    predict_both("", "");
    // The squared errors differ by 1, -1, -3, -5 and -9, and Student's t for 4 degrees is 2.776445.
    const Record metrics = result_of("compare a.h5 b.h5").group("metrics");
    const double error = std::sqrt(14.8 / 5);
    EXPECT_NEAR(metrics.get<double>("difference"), -3.4, 1e-12);
    EXPECT_NEAR(metrics.get<double>("standard_error"), error, 1e-12);
    EXPECT_LT(largest_difference(metrics.get<Vector>("interval"),
                                 Vector{-3.4 - 2.776445 * error, -3.4 + 2.776445 * error}),
              1e-5);
    EXPECT_THAT(run("show result.h5"), HasSubstr("The interval includes 0"));
    run("report result.h5 -o page.html");
    EXPECT_THAT(text_of("page.html"), HasSubstr("The difference in MSE"));
    EXPECT_THAT(run("compare a.h5 b.h5 --loss mae --confidence 0.5"),
                HasSubstr("B has the lower loss"));
    EXPECT_THAT(refusal("compare a.h5 b.h5 --loss auc"), HasSubstr("does not suit the target"));
}

TEST_F(ParallelLossInterval, GoesByTheWeightsThatBothHave) {
    predict_both(" --weights w", " --weights w");
    EXPECT_NEAR(result_of("compare a.h5 b.h5").get<double>("metrics/difference"),
                (1 - 2 - 9 - 36) / 10.0, 1e-12);
    predict_both(" --weights w", " --weights v");
    EXPECT_THAT(run("compare a.h5 b.h5"), HasSubstr("the weights of 4 rows differ"));
    predict_both(" --weights w", "");
    EXPECT_THAT(run("compare a.h5 b.h5"), HasSubstr("b.h5 has no /rows/row_weight"));
    EXPECT_NEAR(result_of("compare a.h5 b.h5").get<double>("metrics/difference"), -3.4, 1e-12);
}

TEST_F(ParallelLossInterval, AFitKeepsItsWeightsAndLeastSquaresHasAnMae) {
    const Record fitted = result_of("fit linear test.csv --columns x --target y --weights w");
    EXPECT_THAT(fitted.get<Vector>("rows/row_weight"),
                ElementsAre(1, 2, 3, 0, 4, testing::IsNan()));
    // The weighted mean is 2.8.
    EXPECT_NEAR(fitted.get<double>("metrics/mae"), (2.8 + 2 * 1.8 + 3 * 0.8 + 4 * 2.2) / 10, 1e-12);
}

TEST_F(ParallelLossInterval, IsInTheLossThatChoseOrFittedTheModels) {
    const std::string data = " test.csv --columns x --target y --task regression --folds 2";
    run("cv tree" + data + " -o plain.h5");
    run("cv tree" + data + " --loss mae -o mae.h5");
    run("cv boosting" + data + " --trees 1 --objective quantile:0.8 -o high.h5");
    run("cv boosting" + data + " --trees 1 --objective quantile:0.2 -o low.h5");
    const auto loss_of_pair = [](const std::string& pair) {
        return result_of("compare " + pair).get<std::string>("metrics/loss");
    };
    EXPECT_EQ(loss_of_pair("plain.h5 mae.h5"), "MAE");
    EXPECT_EQ(loss_of_pair("mae.h5 high.h5"), "MSE");
    EXPECT_EQ(loss_of_pair("plain.h5 high.h5"), "pinball loss");
    EXPECT_NEAR(load("result.h5").get<double>("metrics/b_loss"),
                load("high.h5").get<double>("metrics/pinball"), 1e-12);
    EXPECT_THAT(refusal("compare low.h5 high.h5 --loss pinball"), HasSubstr("needs one quantile"));
}

}  // namespace shoal::test
