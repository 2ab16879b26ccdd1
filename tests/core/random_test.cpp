#include "shoal/core/random.hpp"

#include <cmath>
#include <set>

#include "support/world.hpp"

namespace shoal::test {

TEST(Random, NormalValuesHaveTheRightMoments) {
    Vector values(200'001);
    Random(1).fill_normal(values);
    Vector moments(4);
    for (const double value : values) {
        for (int power = 1; power <= 4; ++power)
            moments[power - 1] += std::pow(value, power) / 200'001;
    }
    EXPECT_LT(largest_difference(moments, Vector{0, 1, 0, 3}), 0.06);
}

TEST(Random, StreamsOfNeighbouringKeysShareNothing) {
    std::set<std::uint64_t> seen;
    for (std::uint64_t seed = 0; seed < 20; ++seed) {
        for (Index stream = 0; stream < 20; ++stream) {
            for (Index i = 0; i < 20; ++i) seen.insert(Random(seed).stream(stream).bits(i));
        }
    }
    EXPECT_EQ(seen.size(), 8000U);
    EXPECT_NE(Random(0).stream("a").bits(0), Random(0).stream("b").bits(0));
}

TEST(Random, WeightedDrawsFollowTheWeights) {
    const Vector cumulative{0, 1, 1, 4, 4};
    Vector shares(5);
    for (Index i = 0; i < 40'000; ++i) shares[Random(2).weighted(cumulative, i)] += 1 / 40'000.0;
    EXPECT_LT(largest_difference(shares, Vector{0, 0.25, 0, 0.75, 0}), 0.01);
    EXPECT_EQ(shares[0] + shares[2] + shares[4], 0);
}

TEST(Random, TheHashSeesEveryBitAndTheLength) {
    Bytes bytes(70);
    std::set<std::uint64_t> seen{hash_bytes(bytes), hash_bytes(Bytes(71))};
    for (std::byte& byte : bytes) {
        byte = std::byte{0x80};
        seen.insert(hash_bytes(bytes));
        byte = {};
    }
    EXPECT_EQ(seen.size(), 72U);
}

}  // namespace shoal::test
