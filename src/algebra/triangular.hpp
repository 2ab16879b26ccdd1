#pragma once

#include "shoal/core/matrix.hpp"

// Solves with an upper triangle R.

namespace shoal {

/// x with R x = b.
Vector solve_upper(const Matrix& r, Vector b);

/// x with R'R x = b.
Vector solve_normal(const Matrix& r, Vector b);

}  // namespace shoal
