#pragma once

#include "kernels/algebra/projection.hpp"
#include "kernels/network/network.hpp"
#include "learn/holdout.hpp"
#include "shoal/methods/ann.hpp"

namespace shoal::ann {

/// What training minimises: the weighted sum of the rows' losses plus the weight decay, divided by
/// the total weight of the training rows.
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

    /// Initial weights: uniform on ±0.7, and narrower where a unit has over ten inputs, so that
    /// each sigmoid starts near its linear range.
    Vector start(const Random& random) const;

    /// Collective. Evaluates at the root rank's `weights`. Only the root gets the value.
    Value at(Vector weights) const;

    /// Root only. Multiplies by a rough inverse Hessian that decorrelates the inputs, whose
    /// correlations would otherwise slow convergence.
    Vector precondition(Vector gradient) const;

    NeuralNetwork::Model model_of(const Vector& weights) const;

    // Pieces of `at`, which the warm-up uses to take gradients over mini-batches.
    kernels::Network network_of(const Vector& weights) const {
        return {shape_, weights, center_, scale_, table_.schema().precision};
    }
    const Holdout& holdout() const { return holdout_; }
    /// Returns a row's loss, and replaces `outputs` by the loss's derivatives with respect to them,
    /// times the row's weight relative to a typical row's.
    double loss_and_slopes(double y, double row_weight, double* outputs) const;
    /// The part of the decay's gradient that falls to a batch of `rows` rows, for a network weight
    /// of 1, in the units of `loss_and_slopes`.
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
