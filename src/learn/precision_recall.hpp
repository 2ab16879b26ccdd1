#pragma once

#include <span>

#include "shoal/core/matrix.hpp"

// Precision against recall, from a histogram of one class's predicted probabilities.

namespace shoal {

/// The rows with a probability in some range. A list of these begins with the highest.
struct RankedBin {
    double least = 0;     ///< The least probability among them
    bool is_tie = false;  ///< Whether all have that one

    /// The weight of the class's own rows, and of the others.
    double positives = 0;
    double negatives = 0;
    Index positive_rows = 0;

    /// The same two for all earlier bins.
    double positives_above = 0;
    double negatives_above = 0;

    /// The weights of both kinds that reach the threshold at which an average one of the bin's
    /// positives is found. Unless the bin is a tie, this supposes that its rows are well mixed.
    std::pair<double, double> found_with_positive() const;
};

/// As in scikit-learn: the mean, over the class's rows, of the precision at that row's probability.
/// NaN if the class has no rows.
double average_precision(std::span<const RankedBin> bins);

/// For each bin: the most that the order of its rows could move `average_precision`.
Vector precision_error_bounds(std::span<const RankedBin> bins);

/// Writes the precision at evenly spaced recalls from 0 to 1.
void trace_precision(std::span<const RankedBin> bins, std::span<double> precisions);

}  // namespace shoal
