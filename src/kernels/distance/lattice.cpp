#include "kernels/distance/lattice.hpp"

#include <bit>
#include <cmath>

namespace shoal::kernels {

std::optional<Lattice> Lattice::of(const Padded<float>& minus_twice, double radius) {
    const Index k = minus_twice.rows();
    const Index p = minus_twice.columns();
    // More centres would take too many of a score's bits, and more columns blur too many distances.
    if (k > 1024 || p > 256) return std::nullopt;
    // A typical centre is near 1, so beside a much farther one the rest would all look alike.
    if (!(radius > 0x1p-10 && radius < 0x1p10)) return std::nullopt;

    Lattice lattice{.steps_in_unit = static_cast<float>(center_reach / radius),
                    .pairs = round_up(p, 4) / 2};
    lattice.norms.assign(round_up(k, group), 1 << 30);
    lattice.label_mask = static_cast<int>(std::bit_ceil(lattice.norms.size())) - 1;
    lattice.minus_twice.resize(lattice.norms.size() * lattice.pairs);
    const float to_steps = lattice.steps_in_unit / -2;
    const auto half_word = [](int steps) {
        return static_cast<std::uint32_t>(-2 * steps) & 0xffff;
    };
    for (Index c = 0; c < k; ++c) {
        const float* center = minus_twice.data() + c * minus_twice.stride();
        std::uint32_t* words = &lattice.minus_twice[lattice.word_of(c, 0)];
        int norm = 0;
        for (Index pair = 0; pair < lattice.pairs; ++pair) {
            const auto low = static_cast<int>(std::lrint(center[2 * pair] * to_steps));
            const auto high = static_cast<int>(std::lrint(center[2 * pair + 1] * to_steps));
            norm += low * low + high * high;
            words[pair * group] = half_word(low) | half_word(high) << 16;
        }
        lattice.norms[c] = (norm & ~lattice.label_mask) | static_cast<int>(c);
    }
    return lattice;
}

Lattice Lattice::of_some(std::span<const Index> centers) const {
    Lattice some{steps_in_unit, pairs, label_mask};
    some.minus_twice.resize(centers.size() * pairs);
    for (Index at = 0; at < std::ssize(centers); ++at) {
        some.norms.push_back(norms[centers[at]]);
        for (Index pair = 0; pair < pairs; ++pair)
            some.minus_twice[word_of(at, pair)] = minus_twice[word_of(centers[at], pair)];
    }
    return some;
}

}  // namespace shoal::kernels
