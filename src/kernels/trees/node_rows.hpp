#pragma once

#include <span>
#include <utility>
#include <vector>

#include "shoal/core/types.hpp"

// Work on a node of a regression tree: on its rows, given by rising numbers, and its histograms.

namespace shoal::kernels {

/// Fixed point: y stands for the integer nearest to (y - center) factor weight.
struct FixedPoint {
    double center;
    double factor;
    double weight;
};

/// The least and the most y.
std::pair<double, double> range_of(const double* y, std::span<const std::uint32_t> rows);

Index sum_in_fixed_point(const double* y, std::span<const std::uint32_t> rows,
                         const FixedPoint& fixed);

/// Writes a word for each row: its y in fixed point, above a count of 1 in `count_bits`.
void pack_with_counts(const double* y, std::span<const std::uint32_t> rows, const FixedPoint& fixed,
                      int count_bits, Index* words);

struct IrregularMove {
    std::uint32_t row;
    Index excess;
};

/// Rows whose y has moved from `before` to `after`, and what the amounts of each leaf's should
/// gain.
struct Moves {
    const double* before;
    FixedPoint fixed_before;
    const double* after;
    FixedPoint fixed_after;
    std::span<const std::uint32_t> leaf_of_row;
    const double* shifts;  ///< By leaf. NaN: its rows do not matter
};

/// The rows that have gained something else. It stops once it has `most`.
std::vector<IrregularMove> find_irregular_moves(const Moves& moves, Index most);

/// Adds bins of a count and a sum to others, with each of their samples' amounts raised by `shift`.
void add_shifted(std::span<const Index> bins, Index shift, Index* total);

/// A stable partition: first the rows whose code is under `below` or equals `also`. Returns how
/// many those are. Row numbers are under 2^31, and three bytes can be read past the last code.
Index deal_rows(std::span<std::uint32_t> rows, const std::uint8_t* codes, int below, int also);

/// What limits the cuts of a regression's node, and what each side has before its first bin.
struct CutRules {
    Index fewest = 1;
    double least_weight = 0;
    double ridge = 0;
    double ridge_sum = 0;
};

/// A bin has a count, a sum and, if `totals` has three entries, a weight; else its count is that.
/// With W and S the weight and the sum of both sides, and w and s those of the left, returns the
/// largest (s W - S w)² / (w (W - w)) of the cuts that the rules allow, or -1.
double best_merit(const Index* bins, Index codes, std::span<const Index> totals,
                  const CutRules& rules);

}  // namespace shoal::kernels
