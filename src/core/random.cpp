#include "shoal/core/random.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

namespace shoal {

std::uint64_t hash_bytes(std::span<const std::byte> bytes, std::uint64_t seed) {
    // Four chains, so that the multiplications overlap.
    using Words = std::array<std::uint64_t, 4>;
    Words chains{seed + 1, seed + 2, seed + 3, seed + 4};
    const auto absorb = [&](std::size_t at, std::size_t count) {
        Words words{};
        std::memcpy(words.data(), bytes.data() + at, count);
        for (std::size_t i = 0; i < words.size(); ++i) chains[i] = mix(chains[i] ^ words[i]) + i;
    };
    std::size_t at = 0;
    for (; at + sizeof(Words) <= bytes.size(); at += sizeof(Words)) absorb(at, sizeof(Words));
    if (at < bytes.size()) absorb(at, bytes.size() - at);

    std::uint64_t hash = bytes.size();
    for (const std::uint64_t chain : chains) hash = mix(hash ^ chain);
    return hash;
}

Random Random::stream(std::string_view purpose) const {
    return Random(hash_bytes(std::as_bytes(std::span(purpose)), key_));
}

void Random::fill_normal(std::span<double> values) const {
    // Marsaglia's polar method: a point in the unit disc gives two values.
    Index draw = 0;
    for (std::size_t filled = 0; filled < values.size();) {
        const double u = 2 * uniform(draw++) - 1;
        const double v = 2 * uniform(draw++) - 1;
        const double squared_radius = u * u + v * v;
        if (squared_radius >= 1) continue;
        const double factor = std::sqrt(-2 * std::log(squared_radius) / squared_radius);
        values[filled++] = u * factor;
        if (filled < values.size()) values[filled++] = v * factor;
    }
}

Index Random::weighted(std::span<const double> cumulative, Index i) const {
    const double point = uniform(i) * cumulative.back();
    return std::lower_bound(cumulative.begin(), cumulative.end() - 1, point) - cumulative.begin();
}

}  // namespace shoal
