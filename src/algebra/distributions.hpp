#pragma once

#include "shoal/core/types.hpp"

// Tail probabilities, by Boost.Math, which only `distributions.cpp` compiles.

namespace shoal {

/// The chance that Student's t lies further from 0 than this. With infinite freedom it is normal.
double two_sided_p(double t, double freedom);

/// The chance of at most so many heads in tosses of a fair coin.
double chance_of_at_most(Index heads, Index tosses);

}  // namespace shoal
