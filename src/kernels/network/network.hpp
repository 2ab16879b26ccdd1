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

    /// Writes the weights back as one vector, in the layout of `NetworkShape`.
    void copy_to(std::span<double> weights);
    void transpose_outputs();

    Padded<T> to_hidden;
    Padded<T> to_outputs;
    Padded<T> from_outputs;  // `to_outputs` transposed, without the biases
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

/// Receives a row's outputs. When a gradient is wanted, it must replace them by the derivatives of
/// the row's loss with respect to them.
using TakeOutputs = std::function<void(Index row, double* outputs)>;

/// The forward pass. If `gradient` is not null, also back-propagates and adds to it.
void run_network(const Network& network, const Rows& rows, const TakeOutputs& take,
                 double* gradient);

/// What Adam (Kingma and Ba, 2015) keeps for each weight.
struct AdamState {
    static constexpr double mean_memory = 0.9;
    static constexpr double square_memory = 0.99;

    Vector weights;
    Vector means;  ///< Moving averages of the gradient; `squares` has those of its square
    Vector squares;
};

struct Batch {
    Rows rows;
    double first_rate;  ///< The hidden layer's learning rate; `second_rate` is the outputs'
    double second_rate;
    double decay;  ///< Each weight's gradient gets `decay` times the weight. Biases do not.
};

/// Takes a step of Adam for each of `count` batches, in turn. The weights are those of `state`:
/// `network` gives only the shape, the input scaling and the precision.
void take_adam_steps(const Network& network, Index count,
                     const std::function<Batch(Index)>& batch_of, const TakeOutputs& take,
                     AdamState& state);

}  // namespace shoal::kernels
