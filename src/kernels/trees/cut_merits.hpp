#pragma once

#include <span>

#include "shoal/core/types.hpp"

namespace shoal::kernels {

/// A row in a node of a classification tree.
struct LabelledRow {
    std::uint32_t row;
    std::uint16_t label;  ///< Numbered from 0 over the classes that occur in the node
    std::uint16_t draws;
};

/// Estimates each column's best cut under the Gini index. Cut t sends the codes below t left. With
/// l_c and r_c the draws of class c on the left and on the right, the merit of a cut is
///
///     sum(l_c²) / sum(l_c) + sum(r_c²) / sum(r_c)
///
/// Writes each column's largest merit to `merits`, or 0 if all rows have the same code in it.
/// `totals` has the draws of each class, which must add up to less than 2^24.
///
/// Returns the smallest range that holds all cuts of the best column whose merit is at least (1 -
/// `margin`) times the best. Of tied columns, the first counts as the best.
Range best_gini_merits(std::span<const LabelledRow> rows, std::span<const float> totals,
                       std::span<const std::uint8_t* const> columns, float margin, float* merits);

/// A bound on the relative error of a merit from `best_gini_merits`.
constexpr float gini_merit_error(Index classes) {
    return static_cast<float>(classes + 4) * 0x1p-24F;
}

/// In a node with at most this many draws, only a merit's final division rounds, and unequal merits
/// differ by more than that rounding. The floats then compare as the true merits do.
constexpr float exactly_ordered_draws = 40;

}  // namespace shoal::kernels
