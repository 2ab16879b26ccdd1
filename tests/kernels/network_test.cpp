#include "kernels/network/network.hpp"

#include <cmath>

#include "kernels/on_each_target.hpp"

namespace shoal::test {

class NetworkKernels : public OnEachTarget {
protected:
    /// With 16 hidden units, the unit of the biases starts a new vector.
    static constexpr kernels::NetworkShape shapes[]{
        {1, 1, 1}, {3, 5, 2}, {5, 16, 1}, {19, 37, 3}, {2, 7, 17}};

    /// A network in plain code. Its loss is half the squared distance of the outputs from targets.
    struct Plain {
        kernels::NetworkShape shape;
        Vector weights = draws(shape.size(), 1, 0, 0.5);
        Vector center = draws(shape.inputs, 2, 0, 1);
        Vector scale = draws(shape.inputs, 3, 2, 0.25);

        kernels::Network network() const { return {shape, weights, center, scale, precision()}; }

        /// Gives a row's outputs, and adds to the gradient.
        Vector pass(std::span<const double> x, Index row, Vector& gradient) const {
            const auto [p, h, m] = shape;
            const Index second = (p + 1) * h;
            Vector inputs(p + 1, 1);
            for (Index j = 0; j < p; ++j) inputs[j] = (x[j] - center[j]) / scale[j];
            Vector units(h + 1, 1);
            for (Index u = 0; u < h; ++u) {
                double sum = 0;
                for (Index j = 0; j <= p; ++j) sum += inputs[j] * weights[j * h + u];
                units[u] = 1 / (1 + std::exp(-sum)) - 0.5;
            }
            Vector outputs(m);
            for (Index c = 0; c < m; ++c) {
                for (Index u = 0; u <= h; ++u) outputs[c] += units[u] * weights[second + u * m + c];
                const double slope = outputs[c] - target(row, c);
                for (Index u = 0; u <= h; ++u) gradient[second + u * m + c] += slope * units[u];
                for (Index u = 0; u < h; ++u) {
                    const double sigmoid = units[u] + 0.5;
                    const double back =
                        slope * weights[second + u * m + c] * sigmoid * (1 - sigmoid);
                    for (Index j = 0; j <= p; ++j) gradient[j * h + u] += back * inputs[j];
                }
            }
            return outputs;
        }

        void step(const kernels::Batch& batch, Vector& means, Vector& squares) {
            Vector gradient(weights.size());
            Vector x(shape.inputs);
            for (Index i = 0; i < batch.rows.rows(); ++i) {
                batch.rows.copy_row(i, x.data());
                pass(x, i, gradient);
            }
            for (Index at = 0; at < shape.size(); ++at) {
                const bool is_first = at < shape.first_layer();
                const bool is_bias = at >= (is_first ? shape.first_layer() - shape.hidden
                                                     : shape.size() - shape.outputs);
                const double slope = gradient[at] + (is_bias ? 0 : batch.decay * weights[at]);
                means[at] = 0.9 * means[at] + 0.1 * slope;
                squares[at] = 0.99 * squares[at] + 0.01 * (slope * slope + 1e-12);
                weights[at] -= (is_first ? batch.first_rate : batch.second_rate) * means[at] /
                               std::sqrt(squares[at]);
            }
        }
    };

    static Vector draws(Index count, std::uint64_t seed, double mean, double spread) {
        const Matrix normal = normal_rows(1, count, seed);
        Vector values;
        for (const double draw : normal.values()) values.push_back(mean + spread * draw);
        return values;
    }

    static double target(Index row, Index output) {
        return std::sin(static_cast<double>(row + 3 * output));
    }

    static void to_slopes(Index row, double* outputs, Index count) {
        for (Index c = 0; c < count; ++c) outputs[c] -= target(row, c);
    }

    /// The error may grow with the largest value.
    static void expect_close(std::span<const double> got, std::span<const double> expected) {
        ASSERT_EQ(got.size(), expected.size());
        double largest = 1;
        for (const double value : expected) largest = std::max(largest, std::abs(value));
        EXPECT_LT(largest_difference(got, expected), tolerance() * largest);
    }

    void expect_plain_passes(const Plain& plain, Matrix x) {
        const Rows rows = stored(x);
        const Index m = plain.shape.outputs;
        const Vector start = draws(plain.shape.size() + 1, 4, 0, 1);  // one past the end
        Vector expected_gradient = start;
        Matrix expected;
        for (Index i = 0; i < x.rows(); ++i)
            expected.append_row(plain.pass(x.row(i), i, expected_gradient));

        Vector gradient = start;
        for (double* sums : {static_cast<double*>(nullptr), gradient.data()}) {
            Matrix got;
            const auto take = [&](Index row, double* outputs) {
                EXPECT_EQ(row, got.rows());
                got.append_row({outputs, outputs + m});
                to_slopes(row, outputs, m);
            };
            kernels::run_network(plain.network(), rows, take, sums);
            expect_close(got.values(), expected.values());
        }
        expect_close(gradient, expected_gradient);
        EXPECT_EQ(gradient.back(), start.back());
    }
};
INSTANTIATE_TEST_SUITE_P(Kernels, NetworkKernels, OnEachTarget::cases());

TEST_P(NetworkKernels, WeightsAreLaidOutByLayerWithTheBiasesLast) {
    const kernels::NetworkShape shape{1, 2, 3};
    EXPECT_EQ(shape.first_layer(), 4);
    EXPECT_EQ(shape.size(), 13);
    const Vector weights{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13};
    kernels::Network network(shape, weights, {3}, {4}, precision());
    EXPECT_THAT(network.center, ElementsAre(3));
    EXPECT_THAT(network.factor, ElementsAre(0.25));
    ASSERT_EQ(network.narrow.has_value(), precision() == Precision::float32);
    ASSERT_EQ(network.wide.has_value(), precision() == Precision::float64);
    const auto entries = [](auto& layer) {
        Matrix all(layer.rows(), layer.columns());
        for (Index i = 0; i < all.rows(); ++i) {
            for (Index j = 0; j < all.columns(); ++j) all(i, j) = layer(i, j);
        }
        return all;
    };
    const auto check = [&](auto& layers) {
        EXPECT_EQ(entries(layers.to_hidden), Matrix(2, 2, {1, 2, 3, 4}));
        EXPECT_EQ(entries(layers.to_outputs), Matrix(3, 3, {5, 6, 7, 8, 9, 10, 11, 12, 13}));
        EXPECT_EQ(entries(layers.from_outputs), Matrix(3, 2, {5, 8, 6, 9, 7, 10}));
    };
    if (network.narrow) check(*network.narrow);
    if (network.wide) check(*network.wide);
}

TEST_P(NetworkKernels, OutputsAndGradientsMatchPlainCodeAtAwkwardShapes) {
    for (const kernels::NetworkShape& shape : shapes) {
        for (const Index n : {1, 7, 101}) {  // the kernel takes 96 rows at a time
            SCOPED_TRACE(testing::Message() << shape.hidden << " units, " << n << " rows");
            expect_plain_passes({shape}, normal_rows(n, shape.inputs));
        }
    }
}

TEST_P(NetworkKernels, UnitsSaturateWithoutOverflow) {
    expect_plain_passes({{1, 5, 2}}, Matrix(3, 1, {1e6, -1e6, 0.5}));
}

TEST_P(NetworkKernels, StepsOfAdamMatchPlainCode) {
    for (const kernels::NetworkShape& shape : shapes) {
        Matrix x = normal_rows(109, shape.inputs);
        const Rows rows = stored(x);
        const std::vector<kernels::Batch> batches{{rows.slice(0, 7), 0.05, 0.02, 0.3},
                                                  {rows.slice(7, 101), 0.01, 0.03, 0},
                                                  {rows.slice(108, 1), 0.04, 0.01, 0.7}};
        for (const Index count : {0, 1, 3}) {
            SCOPED_TRACE(testing::Message() << shape.hidden << " units, " << count << " steps");
            Plain plain{shape};
            const kernels::Network network = plain.network();
            plain.weights = draws(shape.size(), 5, 0, 0.5);  // the network's own must not be used
            Vector means = draws(shape.size(), 6, 0, 0.1);
            Vector squares = draws(shape.size(), 7, 1, 0.1);
            kernels::AdamState state{plain.weights, means, squares};
            kernels::take_adam_steps(
                network, count, [&](Index number) { return batches.at(number); },
                [&](Index row, double* outputs) { to_slopes(row, outputs, shape.outputs); }, state);
            for (Index number = 0; number < count; ++number)
                plain.step(batches[number], means, squares);
            expect_close(state.weights, plain.weights);
            expect_close(state.means, means);
            expect_close(state.squares, squares);
        }
    }
}

TEST_P(NetworkKernels, AdamLeavesWeightsWithoutASlopeAlone) {
    const Plain plain{{3, 5, 2}};
    Matrix x = normal_rows(7, 3);
    const kernels::Batch batch{stored(x), 0.1, 0.1, 0};
    const Vector zeros(plain.shape.size());
    kernels::AdamState state{plain.weights, zeros, zeros};
    kernels::take_adam_steps(
        plain.network(), 2, [&](Index) { return batch; },
        [](Index, double* outputs) { std::fill_n(outputs, 2, 0.0); }, state);
    expect_close(state.weights, plain.weights);
    EXPECT_EQ(state.means, zeros);
}

}  // namespace shoal::test
