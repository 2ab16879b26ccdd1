#pragma once

#include <functional>

#include "shoal/core/record.hpp"

namespace shoal {

/// Minimises a smooth function by L-BFGS with backtracking (Nocedal and Wright, algorithm 7.5). The
/// caller evaluates the function, so each evaluation can be a pass over a table and a step of a
/// `Loop`. With no memory and the inverse Hessian as its preconditioner, it is Newton's method.
class Minimizer {
public:
    /// Multiplies a vector by an approximation of the inverse Hessian.
    using Preconditioner = std::function<Vector(Vector)>;

    Minimizer() = default;
    Minimizer(Vector start, Index memory)
        : memory_(memory), point_(start), trial_(std::move(start)) {}

    /// Where to evaluate next.
    const Vector& trial() const { return trial_; }
    /// Takes the value and the gradient at the trial point.
    void advance(double value, Vector gradient, const Preconditioner& precondition);

    /// The last accepted point.
    const Vector& point() const { return point_; }
    double value() const { return value_; }
    /// The full step from `point()`, before any backtracking.
    const Vector& direction() const { return direction_; }
    Index steps() const { return steps_; }

    /// The decrease that is predicted for the full step from `point()`.
    double promise() const;

    /// Whether the decrease predicted for the last accepted step was at most `gain`, or the line
    /// search has failed to find any decrease.
    bool has_settled(double gain) const { return steps_ > 0 && promised_ <= gain; }

    void serialize(Archive& archive);

private:
    void remember(const Vector& gradient);
    Vector inverse_hessian_times(Vector vector, const Preconditioner& precondition) const;

    Index memory_ = 0;
    Index steps_ = -1;
    Vector point_;
    Vector trial_;
    Vector gradient_;
    Vector direction_;
    double value_ = 0;
    double length_ = 1;
    double promised_ = 0;
    std::vector<Vector> moves_;    // L-BFGS's s: the steps of the point, oldest first
    std::vector<Vector> changes_;  // L-BFGS's y: the matching changes of the gradient
};

}  // namespace shoal
