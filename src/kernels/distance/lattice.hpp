#pragma once

#include <optional>
#include <span>
#include <vector>

#include "kernels/simd/padded.hpp"

namespace shoal::kernels {

/// Centres rounded to a lattice of 16-bit integers, for a first screen of each row's nearest one.
///
/// A CPU multiplies twice as many such integers at once as floats, and makes no error. Rounding
/// moves a point by at most √p / 2 steps, so a distance on the lattice is within √p steps of the
/// true one. That is enough to decide all rows but those near a tie, or far beyond all centres.
struct Lattice {
    /// The centres that the screen takes at a time.
    static constexpr Index group = 4;

    /// The lengths, in steps, of the farthest centre and of the farthest row that can be screened.
    /// All products and their sums then fit 32 bits.
    static constexpr float center_reach = 8192;
    static constexpr float row_reach = 32000;

    /// From a `CenterPanel`'s centres times -2, a row each, and the length of the farthest centre.
    /// Nothing, if a lattice does not suit them.
    static std::optional<Lattice> of(const Padded<float>& minus_twice, double radius);

    /// Whole groups of the given centres alone, which keep their numbers.
    Lattice of_some(std::span<const Index> centers) const;

    float steps_in_unit = 1;
    Index pairs = 0;     ///< Of columns, which are padded with zeros to a multiple of four
    int label_mask = 0;  ///< The low bits of a score, which give way to its centre's number

    /// |c|², with c's number in those bits. Padded to whole groups with a huge number.
    std::vector<std::int32_t> norms;

    /// -2 c, two columns to a word. Group after group, and within one, pair after pair.
    std::vector<std::uint32_t> minus_twice;

    Index word_of(Index center, Index pair) const {
        return (center / group * pairs + pair) * group + center % group;
    }
};

}  // namespace shoal::kernels
