#pragma once

#include <span>

#include "shoal/core/types.hpp"

// Work on the rows of a tree's node, which are given by their numbers.

namespace shoal::kernels {

/// Fixed point: y stands for the integer nearest to (y - center) factor weight.
struct FixedPoint {
    double center;
    double factor;
    double weight;
};

Index sum_in_fixed_point(const double* y, std::span<const std::uint32_t> rows,
                         const FixedPoint& fixed);

/// Writes a word for each row: its y in fixed point, above a count of 1 in `count_bits`.
void pack_with_counts(const double* y, std::span<const std::uint32_t> rows, const FixedPoint& fixed,
                      int count_bits, Index* words);

/// A stable partition: first the rows whose code is under `below` or equals `also`. Returns how
/// many those are. Row numbers are under 2^31, and three bytes can be read past the last code.
Index deal_rows(std::span<std::uint32_t> rows, const std::uint8_t* codes, int below, int also);

}  // namespace shoal::kernels
