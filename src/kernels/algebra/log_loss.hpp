#pragma once

#include "shoal/core/types.hpp"

namespace shoal::kernels {

/// For rows of the classes 0 and 1, whose scores are the log-odds of class 1: writes each row's
/// class less its probability, and its log loss. `residuals` may be `scores`.
void binary_residuals(const double* classes, const double* scores, Index count, double* residuals,
                      double* losses);

/// Replaces values of at most 0 by their exponentials. Those under -700 count as -700.
void exponentiate(double* values, Index count);

}  // namespace shoal::kernels
