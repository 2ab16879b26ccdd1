#pragma once

#include "learn/traveling_queries.hpp"
#include "shoal/methods/densities.hpp"

namespace shoal::densities {

/// A sum of positive terms of any size, whose bits do not depend on their order. Each term is cut
/// into whole digits at fixed places, and the sums of the highest few places are kept, with no
/// carries.
struct OrderlessSum {
    static constexpr Index digits = 4;
    static constexpr Index size = 1 + digits;  ///< The highest place, and then the sums

    static void clear(double* sum);
    static void add(double log_term, double* sum);
    /// Minus infinity if there was no term.
    static double log_of(const double* sum);
};

/// Sums the weighted kernels of all training rows at each query. A query's state is the tag of a
/// row to leave out (NaN for none), and then an `OrderlessSum` for each bandwidth. The caller sets
/// the task's `outputs` and `finish`.
QueryTask kernel_sums(KernelDensity::Kernel kernel, const Vector& bandwidths);

/// The log of what a kernel is divided by to make it a density.
double log_volume(KernelDensity::Kernel kernel, double bandwidth, Index columns);

}  // namespace shoal::densities
