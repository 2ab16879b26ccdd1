#include "algebra/minimizer.hpp"

#include <cmath>

#include "kernels/algebra/householder.hpp"

namespace shoal {
namespace {

double inner(const Vector& a, const Vector& b) {
    return kernels::dot(a.data(), b.data(), std::ssize(a));
}

Vector plus_scaled(Vector a, double factor, const Vector& b) {
    kernels::add_scaled(factor, b.data(), a.data(), std::ssize(a));
    return a;
}

}  // namespace

void Minimizer::remember(const Vector& gradient) {
    Vector move = plus_scaled(trial_, -1, point_);
    Vector change = plus_scaled(gradient, -1, gradient_);
    if (memory_ == 0 || !(inner(move, change) > 0)) return;
    if (std::ssize(moves_) == memory_) {
        moves_.erase(moves_.begin());
        changes_.erase(changes_.begin());
    }
    moves_.push_back(std::move(move));
    changes_.push_back(std::move(change));
}

Vector Minimizer::inverse_hessian_times(Vector vector, const Preconditioner& precondition) const {
    Vector shares(moves_.size());
    for (Index i = std::ssize(moves_) - 1; i >= 0; --i) {
        shares[i] = inner(moves_[i], vector) / inner(moves_[i], changes_[i]);
        vector = plus_scaled(std::move(vector), -shares[i], changes_[i]);
    }
    vector = precondition(std::move(vector));
    if (!moves_.empty()) {
        const double scale = inner(moves_.back(), changes_.back()) /
                             inner(changes_.back(), precondition(changes_.back()));
        for (double& value : vector) value *= scale;
    }
    for (std::size_t i = 0; i < moves_.size(); ++i) {
        const double correction =
            shares[i] - inner(changes_[i], vector) / inner(moves_[i], changes_[i]);
        vector = plus_scaled(std::move(vector), correction, moves_[i]);
    }
    return vector;
}

double Minimizer::promise() const {
    return -inner(gradient_, direction_) / 2;
}

void Minimizer::advance(double value, Vector gradient, const Preconditioner& precondition) {
    const double slope = steps_ < 0 ? 0 : inner(gradient_, direction_);
    // Armijo's condition, with a little slack: near the minimum, rounding error in the value
    // outweighs the true decrease.
    if (steps_ < 0 || value <= value_ + 1e-4 * length_ * slope + 1e-14 * std::abs(value_)) {
        if (steps_ >= 0) remember(gradient);
        ++steps_;
        promised_ = -slope / 2;
        point_ = trial_;
        value_ = value;
        gradient_ = std::move(gradient);
        direction_ =
            plus_scaled(Vector(point_.size()), -1, inverse_hessian_times(gradient_, precondition));
        length_ = 1;
    } else {
        // Backtrack to the minimum of the parabola that matches both values and the slope.
        const double least = -slope * length_ / (2 * (value - value_ - slope * length_));
        length_ *= std::isnan(least) ? 0.1 : std::clamp(least, 0.1, 0.5);
        if (length_ < 1e-12) {
            promised_ = 0;
            steps_ = std::max<Index>(steps_, 1);
        }
    }
    trial_ = plus_scaled(point_, length_, direction_);
}

void Minimizer::serialize(Archive& archive) {
    archive("memory", memory_);
    archive("steps", steps_);
    archive("point", point_);
    archive("trial", trial_);
    archive("gradient", gradient_);
    archive("direction", direction_);
    archive("value", value_);
    archive("length", length_);
    archive("promised", promised_);
    archive("moves", moves_);
    archive("changes", changes_);
}

}  // namespace shoal
