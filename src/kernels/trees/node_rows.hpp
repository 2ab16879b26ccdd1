#pragma once

#include <span>
#include <utility>
#include <vector>

#include "shoal/core/types.hpp"

// Kernels for a node of a regression tree: for its rows and for its histograms. A list of `rows` is
// in rising order, and indexes `y`.

namespace shoal::kernels {

/// Converts y to its fixed-point amount: the integer nearest to (y - center) * factor * weight.
struct FixedPoint {
    double center;
    double factor;
    double weight;
};

/// The minimum and the maximum of y over these rows.
std::pair<double, double> range_of(const double* y, std::span<const std::uint32_t> rows);

Index sum_in_fixed_point(const double* y, std::span<const std::uint32_t> rows,
                         const FixedPoint& fixed);

/// Writes `(amount << count_bits) + 1` for each row, so that one addition updates both the sum and
/// the count of a bin.
void pack_with_counts(const double* y, std::span<const std::uint32_t> rows, const FixedPoint& fixed,
                      int count_bits, Index* words);

struct IrregularMove {
    std::uint32_t row;
    Index excess;
};

/// How each row's y has changed from one boosting tree to the next. The fixed-point amounts of all
/// rows in a leaf are expected to change by that leaf's shift.
struct Moves {
    const double* before;
    FixedPoint fixed_before;
    const double* after;
    FixedPoint fixed_after;
    std::span<const std::uint32_t> leaf_of_row;
    const double* shifts;  ///< For each leaf. NaN: the leaf's rows are not checked
};

/// Lists the rows whose fixed-point amount changed by something other than their leaf's shift, as
/// rounding can cause. `excess` is the actual change minus the shift. Lists at most `most` rows.
std::vector<IrregularMove> find_irregular_moves(const Moves& moves, Index most);

/// Adds (count, sum) bins to `total`, as if each sample's amount were larger by `shift`.
void add_shifted(std::span<const Index> bins, Index shift, Index* total);

/// A stable partition, which puts first the rows whose code is under `below` or equals `also`, and
/// returns how many those are. Row numbers must be under 2^31, and three bytes past the last code
/// must be readable.
Index deal_rows(std::span<std::uint32_t> rows, const std::uint8_t* codes, int below, int also);

/// The least count and weight that each side of a regression's cut must have, and the weight and
/// sum that the ridge adds to each side.
struct CutRules {
    Index fewest = 1;
    double least_weight = 0;
    double ridge = 0;
    double ridge_sum = 0;
};

/// One column's histogram. A bin has a count, a sum and, if the node's totals have three entries, a
/// weight; otherwise the count serves as the weight.
struct ColumnHistogram {
    const Index* bins;
    Index codes;
    bool last_is_missing = false;  ///< That bin may go to either side of a cut

    /// If above 0, a bin is only two words: the sum, and the weight with the count in its low bits.
    int count_bits = 0;
};

/// The best merit of a cut. With W and S the weight and the sum of both sides, and w and s those of
/// the left, all including the ridge, returns the largest (s W - S w)² / (w (W - w)) of the cuts
/// that the rules allow, or -1 if none of them reaches about `bar`.
double best_merit(const ColumnHistogram& histogram, std::span<const Index> totals,
                  const CutRules& rules, double bar = 0);

}  // namespace shoal::kernels
