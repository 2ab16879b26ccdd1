#pragma once

#include <array>

#include "shoal/methods/spline.hpp"

namespace shoal::spline {

/// The sufficient statistics of the rows between two knots, with t in [0, 1) a row's position
/// between them: the sums of w t^0 ... w t^6, of w y t^0 ... w y t^3, and of w y². Rows at the last
/// knot have an entry of their own, with t = 0.
struct IntervalSums {
    enum Entry : std::uint8_t { powers = 0, products = 7, squares = 11, size = 12 };

    static void add(double t, double y, double weight, double* sums);
};

/// Penalised least squares in the cubic B-splines on some knots from 0 to 1. It is solved by Givens
/// rotations, since the normal equations lose all digits where knots are close or the penalty is
/// high.
class Smoother {
public:
    struct Fit {
        Vector coefficients;
        double df;
        double rss;
    };

    Smoother(Vector knots, std::span<const double> sums);

    Fit fit(double penalty) const;

    /// The values and the slopes at the knots.
    SmoothingSpline::Model curve_of(const Fit& fit) const;

private:
    using Four = std::array<double, 4>;
    /// One row of the banded least-squares system: `entries` times the four B-spline coefficients
    /// from `first` on should equal `value`.
    struct Equation {
        Index first;
        Four entries;
        double value;
        bool is_penalty;
    };

    std::array<Four, 4> cubics_of(Index interval) const;
    void add_data(Index interval, const std::array<Four, 4>& cubics, const double* sums);
    double trace_of(const std::vector<Four>& triangle) const;

    Vector knots_;
    std::vector<Equation> equations_;  // in the order of `first`
    double unexplained_ = 0;           // the RSS that no cubic in an interval can remove
};

}  // namespace shoal::spline
