#pragma once

#include "kernels/algebra/projection.hpp"
#include "kernels/network/network.hpp"
#include "learn/holdout.hpp"
#include "shoal/methods/ann.hpp"

namespace shoal::ann {

/// What training minimises: the rows' losses plus the decay, over the training rows' weight.
class Objective {
public:
    struct Value {
        double total = 0;
        double training = 0;  ///< The mean loss alone, in the target's units
        double validation = 0;
        Vector gradient;
    };

    /// Collective. `table` has only numbers.
    Objective(const Table& table, const NeuralNetwork::Options& options, const Random& random);

    const kernels::NetworkShape& shape() const { return shape_; }

    /// Uniform on ±0.7, and less where a unit has over ten inputs, so that it starts near linear.
    Vector start(const Random& random) const;

    /// Collective, with the root's weights. Only the root gets the value.
    Value at(Vector weights) const;

    /// On the root. Roughly the inverse Hessian: correlated inputs would otherwise slow every step.
    Vector precondition(Vector gradient) const;

    NeuralNetwork::Model model_of(const Vector& weights) const;

    // The parts of `at`, for a gradient over some of the rows.
    kernels::Network network_of(const Vector& weights) const {
        return {shape_, weights, center_, scale_, table_.schema().precision};
    }
    const Holdout& holdout() const { return holdout_; }
    /// Returns a row's loss, and replaces its outputs by the slopes of that times its weight.
    double loss_and_slopes(double y, double row_weight, double* outputs) const;
    /// The share of so many rows in the decay's slope at a weight of 1, in the same units.
    double decay_slope(Index rows) const {
        return 2 * decay_ / mean_weight_ * static_cast<double>(rows) /
               static_cast<double>(table_.rows());
    }

private:
    void prepare_whitener(const Random& random);

    const Table& table_;
    const NeuralNetwork::Options& options_;
    Holdout holdout_;
    kernels::NetworkShape shape_;
    Vector center_;
    Vector scale_;
    double target_mean_ = 0;
    double target_scale_ = 1;
    double mean_weight_ = 1;
    double decay_ = 0;
    Matrix whitener_;  // the damped inverse of the inputs' correlations
};

}  // namespace shoal::ann
