#include "kernels/distance/lattice.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace shoal::kernels {

std::optional<Lattice> Lattice::of(const Matrix& centers) {
    const Index k = centers.rows();
    const Index p = centers.columns();
    // More centres would take too many of a score's bits, and more columns blur too many distances.
    if (k > 1024 || p > 256) return std::nullopt;
    double radius = 0;
    for (Index c = 0; c < k; ++c) {
        const auto center = centers.row(c);
        radius = std::max(radius, std::sqrt(std::inner_product(center.begin(), center.end(),
                                                               center.begin(), 0.0)));
    }
    // A typical centre is near 1, so beside a much farther one the rest would all look alike.
    if (!(radius > 0x1p-10 && radius < 0x1p10)) return std::nullopt;

    Lattice lattice{.steps_in_unit = static_cast<float>(center_reach / radius),
                    .pairs = round_up(p, 4) / 2};
    lattice.norms.assign(round_up(k, group), 1 << 30);
    lattice.label_mask = static_cast<int>(std::bit_ceil(lattice.norms.size())) - 1;
    lattice.minus_twice.resize(lattice.norms.size() * lattice.pairs);
    for (Index c = 0; c < k; ++c) {
        int norm = 0;
        for (Index j = 0; j < p; ++j) {
            const auto steps = static_cast<int>(std::lrint(centers(c, j) * lattice.steps_in_unit));
            norm += steps * steps;
            lattice.minus_twice[lattice.word_of(c, j / 2)] |=
                std::uint32_t{static_cast<std::uint16_t>(-2 * steps)} << (j % 2 * 16);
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
