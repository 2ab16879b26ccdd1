#pragma once

#include <span>

#include "shoal/core/types.hpp"

namespace shoal::kernels {

/// A row in a node of a classification tree.
struct LabelledRow {
    std::uint32_t row;
    std::int32_t label;   ///< Numbered from 0 over the classes that occur in the node
    std::int32_t amount;  ///< Its weight, and below that a 1 if the node has `count_bits`
};

/// A node whose rows have whole weights, which add up to less than 2^24.
struct LabelledNode {
    std::span<const LabelledRow> rows;
    std::span<const float> totals;  ///< The weight of each class
    bool by_entropy = false;

    /// The fewest rows on a side. Above 1, sums of amounts count their rows in these low bits.
    int min_leaf = 1;
    int count_bits = 0;
};

/// Estimates each column's best cut. Cut t sends the codes below t left. With l_c the weight of
/// class c on the left and L their sum, r_c and R the same on the right, and T = L + R, its merit
/// is
///
///     Gini:     sum(l_c²) / L + sum(r_c²) / R
///     entropy:  2 T ln T + sum(l_c ln l_c) - L ln L + sum(r_c ln r_c) - R ln R
///
/// Both are positive. Writes each column's largest merit to `merits`, or 0 if it has no valid cut.
///
/// Returns the smallest range that holds all cuts of the best column whose merit is at least (1 -
/// `margin`) times the best. Of tied columns, the first counts as the best.
Range best_cut_merits(const LabelledNode& node, std::span<const std::uint8_t* const> columns,
                      float margin, float* merits);

/// A bound on the relative error of a merit from `best_cut_merits`.
constexpr float merit_error(Index classes, bool by_entropy) {
    // A logarithm is off by up to 8 roundings, and their terms add up to at most twice the least
    // merit.
    return static_cast<float>(classes + (by_entropy ? 24 : 4)) * 0x1p-24F;
}

/// Under the Gini index, in a node of at most this weight, only a merit's final division rounds,
/// and unequal merits differ by more than that rounding. The floats then compare as the true merits
/// do.
constexpr float exactly_ordered_weight = 40;

}  // namespace shoal::kernels
