#pragma once

#include "shoal/core/types.hpp"

namespace shoal::kernels {

/// For rows of the classes 0 and 1, whose scores are the log-odds of class 1: writes each row's
/// class less its probability, and its log loss.
void binary_residuals(const double* classes, const double* scores, Index count, double* residuals,
                      double* losses);

}  // namespace shoal::kernels
