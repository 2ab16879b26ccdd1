#pragma once

#include "shoal/core/matrix.hpp"

// Where to cut a column of many distinct values. Each function returns the largest value of each
// bin, rising: midpoints between the given values, and last the largest double.

namespace shoal::trees {

/// A midpoint in [low, high), computed without overflow. For adjacent doubles it is `low`.
double midpoint_of(double low, double high);

/// Bins of about equal counts. A value that fills several bins takes one, and the rest share what
/// is left.
Vector quantile_tops(const Vector& sorted, Index bins);

/// Bins of equal counts would lump a heavy tail, which may hold most of a column's variance, into
/// one bin. So three quarters of the bins are cut at quantiles, and each further cut halves the bin
/// with the largest estimated squared error. `sorted` is a sample of the column, and `least` and
/// `most` are the extremes of the whole column.
Vector adaptive_tops(Vector sorted, double least, double most, Index bins);

}  // namespace shoal::trees
