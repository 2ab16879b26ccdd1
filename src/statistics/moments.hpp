#pragma once

#include "shoal/table/table.hpp"
#include "statistics/constant_columns.hpp"

namespace shoal {

/// Chan's update: folds the mean and the sum of squares of some rows into those of others.
class MomentMerge {
public:
    /// `more_weight` is above 0.
    MomentMerge(double weight, double more_weight)
        : weight_(weight), share_(more_weight / (weight + more_weight)) {}

    void operator()(double& mean, double& squares, double more_mean, double more_squares) const {
        const double step = more_mean - mean;
        mean += share_ * step;
        squares += more_squares + weight_ * share_ * step * step;
    }

private:
    double weight_;
    double share_;
};

struct ColumnMoments {
    double weight = 0;
    Vector mean;
    Vector squares;  ///< Weighted sums of squared deviations: exactly 0 for a constant column

    /// What standardises each column: its deviation, unless it is constant but for rounding.
    Vector scales(Precision precision) const;

    /// A copy with `squares` set to 0 for the columns that are constant but for rounding.
    ColumnMoments without_rounding(Precision precision) const;

    void serialize(Archive& archive) {
        archive("weight", weight);
        archive("mean", mean);
        archive("squares", squares);
    }
};

/// n - 1, where a weight counts as that many rows. Weights that add up to less than two rows cannot
/// be counts, and then the divisor is their sum.
constexpr double variance_divisor(double weight) {
    return weight >= 2 ? weight - 1 : weight;
}

/// The column moments of one block, dense or sparse. Returns the block's total weight.
double block_moments(const Block& block, double* mean, double* squares);

/// Collective. Throws an `Error` if all weights are 0, or if a column's squares overflow.
ColumnMoments column_moments(const Table& table);

/// The checks of `column_moments`, for moments that were computed another way.
void require_usable(const ColumnMoments& moments, const Schema& schema);

/// Collective. A hash of every value and its place, the same however the table is stored or dealt.
std::uint64_t fingerprint(const Table& table);

struct Scatter {
    ColumnMoments columns;
    Matrix matrix;  ///< The sums of w (x - mean)(x - mean)'. Only the root has it.
};

/// Collective, with the checks of `column_moments`.
Scatter scatter_of(const Table& table);

/// Collective. The receivers get the moments as `kernels/scatter.hpp` packs them.
Vector packed_scatter(const Table& table, Team::Receivers receivers = Team::Receivers::root);
/// The column moments in a result of `packed_scatter`, with the checks of `column_moments`.
ColumnMoments columns_of_scatter(std::span<const double> packed, const Schema& schema);

/// The memory for the blocks that `packed_scatter` moves between the ranks of a short table, once
/// its columns have become so many.
Index scatter_moving_bytes(const Table& table, Index columns);

}  // namespace shoal
