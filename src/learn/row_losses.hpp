#pragma once

#include <algorithm>
#include <cmath>

#include "shoal/core/types.hpp"

// The losses of one row, as in scikit-learn. `actual` equals `classes` for a class that the model
// does not know.

namespace shoal {

/// `residual` is the target less the prediction. The mean of this loss is least at the quantile.
inline double pinball_loss(double residual, double quantile) {
    return residual * (residual > 0 ? quantile : quantile - 1);
}

/// NaN for a negative count, and infinite for a mean that cannot give the
/// count.
inline double poisson_deviance(double count, double mean) {
    if (count < 0) return NAN;
    if (mean < 0 || (mean == 0 && count > 0) || std::isinf(mean)) return HUGE_VAL;
    return 2 * (count > 0 ? count * std::log(count / mean) - (count - mean) : mean);
}

inline double log_loss_of(const double* probabilities, Index classes, Index actual) {
    return -std::log(std::max(actual < classes ? probabilities[actual] : 0, 0x1p-52));
}

/// With two classes it is halved, and so is that of either class alone.
inline double brier_loss_of(const double* probabilities, Index classes, Index actual) {
    double squares = actual < classes ? 0 : 1;
    for (Index c = 0; c < classes; ++c) {
        const double miss = probabilities[c] - (c == actual ? 1 : 0);
        squares += miss * miss;
    }
    return classes == 2 ? squares / 2 : squares;
}

}  // namespace shoal
