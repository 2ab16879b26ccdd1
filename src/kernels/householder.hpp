#pragma once

#include "shoal/core/types.hpp"

namespace shoal::kernels {

/// One sweep of a Householder reduction over the first `order` rows of a packed lower triangle:
/// A -= u w' + w u', and then y = A v. Doing both at once halves the trips through memory.
void update_and_multiply(double* packed, Index order, const double* u, const double* w,
                         const double* v, double* y);

double dot(const double* x, const double* y, Index count);

/// y += factor x.
void add_scaled(double factor, const double* x, double* y, Index count);

}  // namespace shoal::kernels
