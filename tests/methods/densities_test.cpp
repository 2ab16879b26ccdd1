#include <cmath>
#include <numbers>

#include "methods/densities/kernel_sums.hpp"
#include "support/data.hpp"
#include "support/folder.hpp"

namespace shoal::test {

TEST(OrderlessSum, HasTheSameBitsInAnyOrder) {
    using densities::OrderlessSum;
    Vector logs(200);
    Random(1).fill_normal(logs);
    double plain = 0;
    for (double& value : logs) plain += std::exp(value *= 30);
    const auto log_sum = [&] {
        std::array<double, OrderlessSum::size> sum{};
        OrderlessSum::clear(sum.data());
        for (const double value : logs) OrderlessSum::add(value, sum.data());
        return OrderlessSum::log_of(sum.data());
    };
    const double first = log_sum();
    EXPECT_NEAR(first, std::log(plain), 1e-13);
    std::ranges::sort(logs);
    EXPECT_EQ(log_sum(), first);
    std::ranges::reverse(logs);
    EXPECT_EQ(log_sum(), first);
}

class ParallelDensities : public InFolder {};

TEST_F(ParallelDensities, AKernelDensityIsTheWeightedMeanOfItsKernels) {
    const Data data{normal_rows(150, 2), Vector(150, 1)};
    Data weighted = data;
    weighted.weights[7] = 31;
    for (const char* kernel : {"gaussian", "box"}) {
        Vector expected(150);
        for (Index at = 0; at < 22'500; ++at) {
            const auto distance = [&](Metric::Kind kind) {
                return plain_distance({kind}, data.x.row(at / 150), data.x.row(at % 150)) / 0.5;
            };
            const double term =
                kernel[0] == 'b' ? static_cast<double>(distance(Metric::Kind::chebyshev) <= 0.5)
                                 : std::exp(-std::pow(distance(Metric::Kind::euclidean), 2) / 2) /
                                       (2 * std::numbers::pi);
            expected[at / 150] += weighted.weights[at % 150] * term / 0.25 / 180;
        }
        for (double& value : expected) value = std::log(value);
        EXPECT_LT(
            largest_difference(fit("kde", {{"kernel", kernel}, {"bandwidth", "0.5"}}, weighted)
                                   .all.get<Vector>("rows/log_density"),
                               expected),
            1e-12);
    }
}

TEST_F(ParallelDensities, AFarQueryHasAFiniteLogDensity) {
    save("d.h5", Matrix(1, 1, {0}));
    save("far.h5", Matrix(1, 1, {1e6}));
    run("fit kde d.h5 --bandwidth 1 -o model.h5");
    EXPECT_NEAR(result_of("predict model.h5 far.h5").get<Vector>("rows/log_density")[0],
                -5e11 - std::log(2 * std::numbers::pi) / 2, 1e-3);
}

TEST_F(ParallelDensities, CrossValidationSeesThroughDistantClusters) {
    save("d.h5", blobs(600, 1, 3, 100));
    const Record chosen = result_of("fit kde d.h5 --bandwidth cv");
    EXPECT_GT(chosen.get<double>("model/bandwidth"), 0.15);
    EXPECT_LT(chosen.get<double>("model/bandwidth"), 0.7);
    EXPECT_THAT(differences(serial_result_of("fit kde d.h5 --bandwidth cv"), chosen),
                ElementsAre());
    EXPECT_EQ(
        result_of("cv kde d.h5 --folds 3 --grid bandwidth=0.01,0.4,20").get<Index>("metrics/best"),
        1);
}

TEST_F(ParallelDensities, EmptyCellsDoNotPassForGoodOnes) {
    save("d.h5", normal_rows(300, 2));
    EXPECT_EQ(
        result_of("cv histogram d.h5 --folds 3 --grid bins=1,6,300").get<Index>("metrics/best"), 1);
    EXPECT_GT(result_of("fit kde d.h5 --kernel box --bandwidth cv").get<double>("model/bandwidth"),
              0.5);
}

TEST_F(ParallelDensities, AHistogramHasTheSharesOfItsCells) {
    const Record all =
        fit("histogram", {{"bins", "2"}}, {Matrix(4, 2, {0, 0, 0, 1, 1, 0, 2, 8})}).all;
    EXPECT_EQ(all.get<Matrix>("model/edges"), Matrix(2, 3, {0, 1, 2, 0, 4, 8}));
    EXPECT_EQ(all.get<Matrix>("model/density"), Matrix(2, 2, {0.125, 0, 0.0625, 0.0625}));
    EXPECT_EQ(all.get<Vector>("rows/log_density")[3], std::log(0.0625));
}

TEST_F(ParallelDensities, SamplesFollowTheWeights) {
    save("d.h5", with(with({}, "X", Matrix(2, 1, {0, 10})), "w", Vector{1, 3}));
    for (const char* method : {"kde --bandwidth 0.5", "histogram --bins 5"}) {
        run(std::string("fit ") + method + " d.h5 --weights w --force -o model.h5");
        const auto drawn = result_of("sample model.h5 --rows 1000").at("X").to_vector<double>();
        EXPECT_NEAR(
            static_cast<double>(std::ranges::count_if(drawn, [](double x) { return x > 7; })), 750,
            50)
            << method;
    }
}

}  // namespace shoal::test
