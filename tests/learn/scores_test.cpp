#include "learn/scores.hpp"

#include <cmath>

#include "support/data.hpp"

namespace shoal::test {
namespace {

void copy_features(const Block& block, const RowOutputs& out) {
    std::ranges::copy(block.features.bytes(), out.get<std::byte>(0));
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
    double pairs = 0;
    double ordered = 0;
    for (Index a = 0; a < n; ++a) {
        for (Index b = 0; b < n; ++b) {
            if (data.y[a] <= data.y[b]) continue;
            ++pairs;
            ordered += data.x(a, 1) == data.x(b, 1)
                           ? 0.5
                           : static_cast<double>(data.x(a, 1) > data.x(b, 1));
        }
    }
    Team team(world(), 2);
    Record metrics;
    score_table(*table_of(team, data), {{raw_prediction(2)}, copy_features}, "test", metrics);
    EXPECT_NEAR(metrics.get<double>("log_loss"), log_loss, 1e-12);
    EXPECT_NEAR(metrics.get<double>("brier"), brier, 1e-12);
    EXPECT_NEAR(metrics.get<double>("auc"), ordered / pairs, 1e-4);
    const auto curve = metrics.get<Matrix>("roc");
    EXPECT_TRUE(std::ranges::is_sorted(curve.values()));
    EXPECT_EQ(curve(0, 100), 1);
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
        Team team(world(), 2);
        Record metrics;
        score_table(*table_of(team, data), {{raw_prediction(0)}, copy_features}, "test", metrics);
        return metrics;
    };
    const Record plain = scores_in(1);
    EXPECT_NEAR(plain.get<double>("r2"), 0.5, 0.1);
    EXPECT_EQ(scores_in(0x1p-600).get<double>("r2"), plain.get<double>("r2"));
    EXPECT_EQ(scores_in(0x1p600).get<double>("r2"), plain.get<double>("r2"));
    EXPECT_EQ(scores_in(8).get<double>("mse"), 64 * plain.get<double>("mse"));
}

}  // namespace shoal::test
