#pragma once

#include <array>
#include <span>
#include <string_view>

#include "shoal/core/types.hpp"

namespace shoal {

/// A bijection on 64 bits in which every input bit affects every output bit (SplitMix64's mixer).
constexpr std::uint64_t mix(std::uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
}

/// A checksum against accidents, such as changed data or a damaged file. It is not cryptographic.
std::uint64_t hash_bytes(std::span<const std::byte> bytes, std::uint64_t seed = 0);

/// Counter-based random numbers: draw `i` of a stream is a pure function of the stream's key and
/// `i`. Keyed by a global row, tree or node, it is the same on whichever rank asks.
class Random {
public:
    explicit Random(std::uint64_t seed) : key_(mix(seed + golden_ratio)) {}

    /// An independent stream for a purpose, or for one of many things.
    Random stream(std::string_view purpose) const;
    Random stream(Index number) const { return Random(~bits(number)); }

    std::uint64_t bits(Index i) const {
        // Mixing the key in twice keeps streams from being shifted copies of each other.
        return mix(mix(key_ + golden_ratio * static_cast<std::uint64_t>(i)) ^ key_);
    }

    /// In the open interval (0, 1).
    double uniform(Index i) const {
        return (static_cast<double>(static_cast<Index>(bits(i) >> 12)) + 0.5) * 0x1p-52;
    }

    /// One of 0 ... count - 1.
    Index below(Index count, Index i) const {
        __extension__ using Wide = unsigned __int128;
        return static_cast<Index>((Wide{bits(i)} * static_cast<std::uint64_t>(count)) >> 64);
    }

    static constexpr std::uint32_t most_draws = 15;

    /// Poisson with mean 1: how often a bootstrap draws a row of a large table.
    std::uint32_t poisson(Index i) const {
        const std::uint64_t drawn = bits(i);
        std::uint32_t count = 0;
        for (int k = 0; k < 4; ++k)
            count += drawn > poisson_limits[k] ? 1 : 0;  // nearly always enough
        while (count >= 4 && count < most_draws && drawn > poisson_limits[count]) ++count;
        return count;
    }

    /// Standard normal values, which use up the whole stream.
    void fill_normal(std::span<double> values) const;

    /// An index drawn in proportion to the weights whose running totals are `cumulative`.
    Index weighted(std::span<const double> cumulative, Index i) const;

private:
    static constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    /// The Poisson(1) distribution function at 0, 1, 2 ..., times 2^64.
    static constexpr auto poisson_limits = [] {
        std::array<std::uint64_t, most_draws> limits{};
        double term = 0.36787944117144233;  // 1 / e
        double total = 0;
        for (std::size_t count = 0; count < limits.size(); term /= static_cast<double>(++count))
            limits[count] = static_cast<std::uint64_t>((total += term) * 0x1p64);
        return limits;
    }();

    std::uint64_t key_;
};

}  // namespace shoal
