#pragma once

#include <span>

#include "shoal/core/matrix.hpp"

namespace shoal::kernels {

/// A cluster's tally is these entries, and then the weighted sum of its rows.
struct Tally {
    enum Entry : std::uint8_t {
        rows,               ///< The number of rows with a weight above 0
        arrivals,           ///< The number of times that such a row was added
        weight,             ///< Sum of w
        magnitude,          ///< Sum of w |x|, in the 1-norm
        weight_traffic,     ///< Sum of w over all additions and removals
        magnitude_traffic,  ///< Sum of w |x| over those. Rounding error grows with both.
        sum
    };
    static constexpr Index length(Index columns) { return sum + columns; }
};

/// For each row whose label changed, takes it out of the tally of cluster `from[i]` and adds it to
/// that of `to[i]`. If `from` is null, every row is new. No weights mean ones.
void tally_moves(const Rows& rows, std::span<const double> weights, const std::int32_t* from,
                 const std::int32_t* to, double* tallies);

/// Moves each centre that has rows to their mean. Returns the sum of the squared moves.
double move_to_means(const Matrix& tallies, Matrix& centers);

}  // namespace shoal::kernels
