#pragma once

#include <span>

#include "shoal/core/types.hpp"

namespace shoal::kernels {

/// A row in a node of a classification tree.
struct LabelledRow {
    std::uint32_t row;
    std::uint16_t label;  ///< Among the classes that the node has
    std::uint16_t draws;
};

/// A cut's merit is, over both its sides, the sum of each class's squared draws divided by all the
/// side's draws. Writes the largest merit of a cut between two codes of each column, or 0 if the
/// rows have one code. `totals` has the draws of each class, which add up to less than 2^24.
///
/// A cut sends the codes below it left. Returns the span of the first best column's cuts whose
/// merit falls short of the best by at most the share `margin`.
Range best_gini_merits(std::span<const LabelledRow> rows, std::span<const float> totals,
                       std::span<const std::uint8_t* const> columns, float margin, float* merits);

/// The most that such a merit is off, as a share of itself.
constexpr float gini_merit_error(Index classes) {
    return static_cast<float>(classes + 4) * 0x1p-24F;
}

/// Up to this many draws only the last division rounds, and unequal merits lie further apart than
/// that: the floats then compare as the true merits do.
constexpr float exactly_ordered_draws = 40;

}  // namespace shoal::kernels
