#include "algebra/quadrature.hpp"

#include <cmath>
#include <numbers>
#include <utility>

namespace shoal {
namespace {

/// The Legendre polynomial of this degree at x, and its derivative.
std::pair<double, double> legendre(Index degree, double x) {
    double lower = 1;
    double value = x;
    for (Index order = 2; order <= degree; ++order) {
        const auto k = static_cast<double>(order);
        lower = std::exchange(value, ((2 * k - 1) * x * value - (k - 1) * lower) / k);
    }
    return {value, static_cast<double>(degree) * (lower - x * value) / (1 - x * x)};
}

}  // namespace

Quadrature gauss_legendre(Index count) {
    constexpr int newton_steps = 6;  // each doubles the digits, and the first guess has two
    Quadrature rule;
    for (Index q = 0; q < count; ++q) {
        double root = std::cos(std::numbers::pi * (static_cast<double>(q) + 0.75) /
                               (static_cast<double>(count) + 0.5));
        for (int step = 0; step < newton_steps; ++step) {
            const auto [value, slope] = legendre(count, root);
            root -= value / slope;
        }
        const double slope = legendre(count, root).second;
        rule.points.push_back((1 - root) / 2);
        rule.weights.push_back(1 / ((1 - root * root) * slope * slope));
    }
    return rule;
}

}  // namespace shoal
