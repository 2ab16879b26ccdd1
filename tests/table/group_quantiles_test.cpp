#include "statistics/group_quantiles.hpp"

#include <cmath>
#include <numeric>

#include "support/data.hpp"

namespace shoal::test {
namespace {

/// By its definition, with a whole weight as so many copies.
double quantile_of_copies(const std::vector<WeightedValue>& values, double share) {
    Vector copies;
    for (const auto& [value, weight] : values) copies.insert(copies.end(), weight, value);
    if (copies.empty()) return NAN;
    std::ranges::sort(copies);
    const double place = share * static_cast<double>(copies.size());
    const auto above = static_cast<std::size_t>(place);
    return place == std::floor(place) ? std::midpoint(copies[above - 1], copies[above])
                                      : copies[above];
}

/// Deals each group's values to the ranks in turn.
Vector spread_quantiles(const std::vector<std::vector<WeightedValue>>& groups, double share) {
    std::vector<WeightedValue> mine;
    std::vector<Range> runs;
    for (const auto& group : groups) {
        const Index first = std::ssize(mine);
        for (Index i = world().rank(); i < std::ssize(group); i += world().size())
            mine.push_back(group[i]);
        runs.push_back({first, std::ssize(mine)});
    }
    return group_quantiles(Team(world(), 2), mine, runs, share);
}

}  // namespace

TEST(ParallelGroupQuantiles, AreExactForAnyValuesAndAnyNumberOfGroups) {
    const Random random(5);
    const Vector odd_values{-1e308, -1, -5e-324, -0.0, 0, 5e-324, 1, 1 + 0x1p-52, 1e308, 1.7e308};
    for (const Index count : {12, 1100}) {
        std::vector<std::vector<WeightedValue>> groups(count);
        Index draw = 0;
        for (Index group = 0; group < count; ++group) {
            for (Index i = 0; i < (group == 11 ? 17'000 : group % 11); ++i, draw += 2) {
                const double value = group % 2 == 0 ? odd_values[random.below(10, draw)]
                                                    : std::tan(3 * random.uniform(draw));
                groups[group].push_back({value, 1 + static_cast<Index>(random.below(3, draw + 1))});
            }
        }
        for (const double share : {1e-9, 0.25, 0.5, 0.9}) {
            Vector expected(count);
            for (Index group = 0; group < count; ++group)
                expected[group] = quantile_of_copies(groups[group], share);
            EXPECT_EQ(largest_difference(spread_quantiles(groups, share), expected), 0) << share;
        }
    }
}

TEST(ParallelGroupQuantiles, TheMessagesDoNotGrowWithTheValues) {
    const auto traffic_for = [](Index count) {
        std::vector<WeightedValue> values(count);
        for (Index i = 0; i < count; ++i) values[i] = {std::sin(static_cast<double>(i)), 1};
        const std::pair before(world().messages_sent(), world().bytes_sent());
        spread_quantiles({values}, 0.3);
        return std::pair(world().messages_sent() - before.first,
                         world().bytes_sent() - before.second);
    };
    EXPECT_EQ(traffic_for(10), traffic_for(20'000));
    EXPECT_LE(traffic_for(10).first, 9);
}

}  // namespace shoal::test
