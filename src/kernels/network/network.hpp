#pragma once

#include <functional>
#include <optional>

#include "kernels/simd/padded.hpp"
#include "shoal/core/matrix.hpp"

namespace shoal::kernels {

/// One hidden layer of units σ(a) - ½, on inputs (x - center) / scale. Its weights are one vector:
/// the (p + 1) x h of the hidden layer, and then the (h + 1) x m of the outputs. The last row of
/// each has the biases.
struct NetworkShape {
    Index inputs;
    Index hidden;
    Index outputs;

    Index first_layer() const { return (inputs + 1) * hidden; }
    Index size() const { return first_layer() + (hidden + 1) * outputs; }
};

/// The weights as the kernel reads them in one precision.
template <class T>
struct NetworkLayers {
    NetworkLayers(const NetworkShape& shape, std::span<const double> weights);

    /// The way back from the constructor.
    void copy_to(std::span<double> weights);
    void transpose_outputs();

    Padded<T> to_hidden;
    Padded<T> to_outputs;
    Padded<T> from_outputs;  // the same, transposed
};

struct Network {
    Network(const NetworkShape& sizes, std::span<const double> weights, Vector input_center,
            const Vector& input_scale, Precision precision);

    NetworkShape shape;
    Vector center;
    Vector factor;
    std::optional<NetworkLayers<float>> narrow;
    std::optional<NetworkLayers<double>> wide;
};

/// Gets a row's outputs. For a gradient, it replaces them by the slopes of the row's loss.
using TakeOutputs = std::function<void(Index row, double* outputs)>;

/// The forward pass. With a `gradient`, also back-propagation, which adds to it.
void run_network(const Network& network, const Rows& rows, const TakeOutputs& take,
                 double* gradient);

/// What Adam (Kingma and Ba, 2015) keeps for each weight.
struct AdamState {
    static constexpr double mean_memory = 0.9;
    static constexpr double square_memory = 0.99;

    Vector weights;
    Vector means;  ///< Running ones of the gradient, and of its square
    Vector squares;
};

struct Batch {
    Rows rows;
    double first_rate;  ///< For the hidden layer
    double second_rate;
    double decay;  ///< This times a weight, but not a bias, joins its gradient
};

/// A step of Adam for each of `count` batches, in turn. The network gives all but the weights.
void take_adam_steps(const Network& network, Index count,
                     const std::function<Batch(Index)>& batch_of, const TakeOutputs& take,
                     AdamState& state);

}  // namespace shoal::kernels
