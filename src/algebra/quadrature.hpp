#pragma once

#include "shoal/core/matrix.hpp"

namespace shoal {

/// A rule that takes the integral of f over [0, 1] to be the sum of `weights[q] * f(points[q])`.
struct Quadrature {
    Vector points;
    Vector weights;

    Index size() const { return std::ssize(points); }
};

/// The Gauss-Legendre rule, which is exact for polynomials of a degree below 2 * `count`. Its
/// weights are positive, and its points lie strictly inside the interval.
Quadrature gauss_legendre(Index count);

}  // namespace shoal
