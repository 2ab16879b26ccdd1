#pragma once

#include "shoal/core/types.hpp"

// A column that was computed, such as (a + 0.3) - a, may be constant but for its last bits.
// Dividing it by its deviation would turn that rounding into a feature as large as any other.

namespace shoal {

/// Whether values that lie about `spread` from `center` differ by no more than rounding: a few
/// units in the last place in single precision, and a few hundred in double, which has digits to
/// spare.
bool is_constant(double center, double spread, Precision precision);

/// What to divide such values by: `spread`, unless they are constant. Then it is 1, or for a huge
/// constant enough to keep its rounding under 1e-9.
double divisor_for(double center, double spread, Precision precision);

}  // namespace shoal
