#pragma once

#include "shoal/core/types.hpp"

// Tail probabilities, by Boost.Math, which only `distributions.cpp` compiles.

namespace shoal {

/// P(|T| > |t|) for Student's T with `freedom` degrees of freedom. Infinite `freedom` gives the
/// normal distribution.
double two_sided_p(double t, double freedom);

/// The t at which `two_sided_p` is `p`.
double critical_t(double p, double freedom);

/// The probability of at most `heads` heads in `tosses` tosses of a fair coin.
double chance_of_at_most(Index heads, Index tosses);

}  // namespace shoal
