#pragma once

#include <cmath>

#include "shoal/learn/objective.hpp"

// The losses of one row of a regression, besides its squared error.

namespace shoal {

/// `residual` is the target less the prediction. The mean of this loss is least at the quantile.
inline double pinball_loss(double residual, double quantile) {
    return residual * (residual > 0 ? quantile : quantile - 1);
}

/// As in scikit-learn. It is NaN for a negative count, and infinite for a mean that cannot give the
/// count.
inline double poisson_deviance(double count, double mean) {
    if (count < 0) return NAN;
    if (mean < 0 || (mean == 0 && count > 0) || std::isinf(mean)) return HUGE_VAL;
    return 2 * (count > 0 ? count * std::log(count / mean) - (count - mean) : mean);
}

}  // namespace shoal
