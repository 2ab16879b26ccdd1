#pragma once

#include "kernels/network.hpp"
#include "kernels/projection.hpp"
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

    /// Collective, with the root's weights. Only the root gets the value. With a `stride`, it is
    /// that of a keyed sample of one row in so many.
    Value at(Vector weights, Index stride = 1) const;

    /// On the root. Roughly the inverse Hessian: correlated inputs would otherwise slow every step.
    Vector precondition(Vector gradient) const;

    NeuralNetwork::Model model_of(const Vector& weights) const;

private:
    double loss_and_slopes(double y, double weight, double* outputs) const;
    bool is_validated(Index row) const {
        return options_.validation && held_out_.uniform(row) < *options_.validation;
    }

    const Table& table_;
    const NeuralNetwork::Options& options_;
    Random held_out_;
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
