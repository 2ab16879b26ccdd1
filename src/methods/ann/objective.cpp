#include "methods/ann/objective.hpp"

#include <cmath>

#include "algebra/dense.hpp"
#include "kernels/algebra/scatter.hpp"
#include "learn/scores.hpp"
#include "statistics/moments.hpp"
#include "table/views.hpp"

namespace shoal::ann {
namespace {

/// With more inputs, the p-by-p preconditioner would cost more than it saves.
constexpr Index most_whitened_inputs = 2048;

enum LossSum : std::uint8_t {
    training_loss,
    training_weight,
    validation_loss,
    validation_weight,
    loss_sums
};

/// The damping is added to the diagonal of the inputs' correlations. Undamped whitening would
/// favour the directions of least variance, which are mostly noise. The gain enlarges the hidden
/// layer's steps, to make up for the sigmoid's slope of at most ¼.
constexpr double whitening_damping = 10;
constexpr double first_layer_gain = 16;

Matrix damped_inverse(Matrix covariance, const Vector& scale) {
    for (Index i = 0; i < covariance.rows(); ++i) {
        for (Index j = 0; j < covariance.rows(); ++j)
            covariance(i, j) =
                covariance(i, j) / scale[i] / scale[j] + (i == j ? whitening_damping : 0);
    }
    const Matrix inverse = transposed(inverse_of_lower(damped_cholesky(std::move(covariance))));
    Matrix whole = product_in_lanes(inverse, transposed(inverse));
    for (double& value : whole.values()) value *= first_layer_gain * (1 + whitening_damping);
    return whole;
}

}  // namespace

Objective::Objective(const Table& table, const NeuralNetwork::Options& options,
                     const Random& random)
    : table_(table),
      options_(options),
      holdout_(table, options.validation, options.group, random),
      shape_{table.columns(), options.hidden, std::max<Index>(table.schema().classes(), 1)} {
    const ColumnMoments moments = column_moments(table);
    center_ = moments.mean;
    scale_ = moments.scales(table.schema().precision);
    if (!options.rate && options.epochs > 0 && table.columns() <= most_whitened_inputs)
        prepare_whitener(random.stream("whitener"));
    // The default decay shrinks with row weights that average below 1. Otherwise it would outweigh
    // the loss when the weights sum to 1, say.
    decay_ = options.decay.value_or(
        static_cast<double>(table.columns()) / (table.schema().classes() > 0 ? 100 : 1000) *
        std::min(1.0, moments.weight / static_cast<double>(table.rows())));
    mean_weight_ =
        std::exp2(std::round(std::log2(moments.weight / static_cast<double>(table.rows()))));
    if (table.schema().classes() > 0) return;
    const ColumnMoments target = column_moments(TargetTable(table));
    target_mean_ = target.mean[0];
    target_scale_ = target.scales(Precision::float64)[0];
}

void Objective::prepare_whitener(const Random& random) {
    // With this much damping, correlations from about 10,000 rows do as well as the whole table's.
    const double share = std::min(1.0, 10'000 / static_cast<double>(table_.rows()));
    const auto draws = [&](const Block& block, std::uint8_t* drawn) {
        for (Index i = 0; i < block.rows(); ++i)
            drawn[i] = random.uniform(block.global_row(i)) < share ? 1 : 0;
    };
    const Vector packed = packed_scatter(SubsetTable(table_, draws, table_.rows(), false));
    table_.communicator().on_root([&] {
        if (packed[0] == 0) return;
        Matrix covariance =
            kernels::unpacked(std::span(packed).subspan(1 + shape_.inputs), shape_.inputs);
        for (double& value : covariance.values()) value /= packed[0];
        whitener_ = damped_inverse(std::move(covariance), scale_);
    });
}

Vector Objective::start(const Random& random) const {
    Vector weights(shape_.size());
    for (Index i = 0; i < shape_.size(); ++i) {
        const auto inputs =
            static_cast<double>(i < shape_.first_layer() ? shape_.inputs : shape_.hidden);
        weights[i] = 0.7 * std::min(1.0, std::sqrt(10 / inputs)) * (2 * random.uniform(i) - 1);
    }
    return weights;
}

double Objective::loss_and_slopes(double y, double row_weight, double* outputs) const {
    const double weight = row_weight / mean_weight_;
    const Index classes = table_.schema().classes();
    if (classes == 0) {
        const double miss = outputs[0] - (y - target_mean_) / target_scale_;
        outputs[0] = 2 * weight * miss;
        return miss * miss;
    }
    const std::span shares(outputs, classes);
    const auto actual = static_cast<Index>(y);
    const double below_top = std::ranges::max(shares) - shares[actual];
    softmax(outputs, classes);
    if (options_.loss == NeuralNetwork::Loss::deviance) {
        const double loss = below_top - std::log(std::ranges::max(shares));
        shares[actual] -= 1;
        for (double& share : shares) share *= weight;
        return loss;
    }
    double squares = 0;
    for (const double share : shares) squares += share * share;
    const double own = shares[actual];
    for (Index c = 0; c < classes; ++c)
        shares[c] *= 2 * weight * (shares[c] - (c == actual ? 1 : 0) - squares + own);
    return squares - 2 * own + 1;
}

Objective::Value Objective::at(Vector weights) const {
    weights.resize(shape_.size());
    table_.communicator().broadcast_bytes(std::as_writable_bytes(std::span(weights)));
    const kernels::Network network = network_of(weights);
    Vector sums =
        reduce_to_root(table_, loss_sums + shape_.size(), [&](const Block& block, Partial partial) {
            const Scratch<std::uint8_t> held(block.rows());
            holdout_.find(block, held.data());
            const auto take = [&](Index i, double* outputs) {
                const bool is_held = held[i] != 0;
                const double weight = block.weight(i);
                const double loss = loss_and_slopes(block.target[i], is_held ? 0 : weight, outputs);
                partial[is_held ? validation_loss : training_loss] += weight * loss;
                partial[is_held ? validation_weight : training_weight] += weight;
            };
            kernels::run_network(network, block.features, take, &partial[loss_sums]);
        });
    if (sums.empty()) return {};

    const double weight = sums[training_weight];
    const double units = target_scale_ * target_scale_;
    Value value{sums[training_loss] / weight,
                units * sums[training_loss] / weight,
                units * sums[validation_loss] / sums[validation_weight],
                {sums.begin() + loss_sums, sums.end()}};
    for (Index i = 0; i < shape_.size(); ++i) {
        const bool is_bias = i < shape_.first_layer() ? i >= shape_.inputs * shape_.hidden
                                                      : i >= shape_.size() - shape_.outputs;
        const double decay = is_bias ? 0 : decay_;
        value.total += decay * weights[i] * weights[i] / weight;
        value.gradient[i] = (mean_weight_ * value.gradient[i] + 2 * decay * weights[i]) / weight;
    }
    return value;
}

Vector Objective::precondition(Vector gradient) const {
    if (whitener_.empty()) return gradient;
    const Index count = shape_.inputs * shape_.hidden;
    const Matrix whitened = product_in_lanes(
        whitener_,
        Matrix(shape_.inputs, shape_.hidden, {gradient.begin(), gradient.begin() + count}));
    std::ranges::copy(whitened.values(), gradient.begin());
    return gradient;
}

NeuralNetwork::Model Objective::model_of(const Vector& weights) const {
    const auto middle = weights.begin() + shape_.first_layer();
    NeuralNetwork::Model model{center_, scale_,
                               Matrix(shape_.inputs + 1, shape_.hidden, {weights.begin(), middle}),
                               Matrix(shape_.hidden + 1, shape_.outputs, {middle, weights.end()})};
    for (double& value : model.output_weights.values()) value *= target_scale_;
    model.output_weights(shape_.hidden, 0) += target_mean_;
    return model;
}

}  // namespace shoal::ann
