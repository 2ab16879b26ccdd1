#include "methods/trees/data/cuts.hpp"

#include <cmath>

#include "support/data.hpp"

namespace shoal::test {
namespace {

/// The share of the values' variance that is lost if each stands for its bin's mean.
double share_lost(const Vector& values, const Vector& tops) {
    const auto squares_about_means = [&](const Vector& ends) {
        std::vector<std::array<double, 3>> bins(ends.size());
        for (const double value : values) {
            auto& [count, sum, squares] =
                bins[std::ranges::lower_bound(ends, value) - ends.begin()];
            count += 1;
            sum += value;
            squares += value * value;
        }
        double total = 0;
        for (const auto& [count, sum, squares] : bins)
            total += count > 0 ? squares - sum * sum / count : 0;
        return total;
    };
    return squares_about_means(tops) / squares_about_means({tops.back()});
}

}  // namespace

TEST(Cuts, FollowAHeavyTailBeyondTheSample) {
    const Matrix normal = normal_rows(400'000, 1);
    for (const double sign : {1, -1}) {
        Vector values;
        for (const double z : normal.values()) values.push_back(sign * std::exp(1.5 * z));
        Vector sample(values.begin(), values.begin() + 4000);
        std::ranges::sort(sample);
        const Vector tops =
            trees::adaptive_tops(sample, std::ranges::min(values), std::ranges::max(values), 256);
        EXPECT_EQ(tops.size(), 256);
        EXPECT_EQ(std::ranges::adjacent_find(tops, std::greater_equal()), tops.end());
        EXPECT_GT(share_lost(values, trees::quantile_tops(sample, 256)), 0.25);
        EXPECT_LT(share_lost(values, tops), 0.02);
    }
}

TEST(Cuts, HoldAtTheEdgesOfDouble) {
    const Vector sample{-1.7e308, -1, 0, 1, 1 + 0x1p-52, 1e308};
    const Vector tops = trees::adaptive_tops(sample, -1.7e308, 1.7e308, 16);
    for (std::size_t at = 1; at < sample.size(); ++at)
        EXPECT_LT(std::ranges::lower_bound(tops, sample[at - 1]),
                  std::ranges::lower_bound(tops, sample[at]));
    EXPECT_TRUE(std::ranges::all_of(tops, [](double top) { return std::isfinite(top); }));
}

}  // namespace shoal::test
