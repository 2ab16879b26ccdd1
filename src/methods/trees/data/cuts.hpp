#pragma once

#include "shoal/core/matrix.hpp"

// Where to cut a column of many distinct values. Each function returns the largest value of each
// bin, rising: midpoints between the given values, and last the largest double.

namespace shoal::trees {

/// Halves first, so that nothing overflows. Between neighbouring doubles it is the lower.
double midpoint_of(double low, double high);

/// Bins of about equal counts. A value that fills several bins takes one, and the rest share what
/// is left.
Vector quantile_tops(const Vector& sorted, Index bins);

/// Equal counts would put a heavy tail, which may hold most of a column's variance, into one bin.
/// So they get three quarters of the bins, and each further cut halves the bin in which values lose
/// the most by being lumped together. `least` and `most` are those of all rows, of which `sorted`
/// is a sample.
Vector adaptive_tops(Vector sorted, double least, double most, Index bins);

}  // namespace shoal::trees
