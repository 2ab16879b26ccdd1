#include <cmath>
#include <numeric>

#include "algebra/symmetric_eigen.hpp"
#include "methods/embeddings/landmarks.hpp"

namespace shoal {
namespace {

using Scaled = WithMetrics<ClassicalScaling::Model>;

/// The eigenvectors of the doubly centred -D²/2 place the landmarks. Any row is then placed by its
/// distances to them (de Silva and Tenenbaum), which for a landmark gives the same place.
void scale_landmarks(Index components, Scaled& scaled) {
    ClassicalScaling::Model& model = scaled.model;
    Matrix products = embeddings::similarities_of_landmarks(model);
    const Index m = products.rows();
    const auto mean_of = [m](std::span<const double> values) {
        return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(m);
    };
    for (Index i = 0; i < m; ++i) model.center.push_back(mean_of(products.row(i)));
    const double grand_mean = mean_of(model.center);
    for (Index i = 0; i < m; ++i) {
        for (Index j = 0; j <= i; ++j)
            products(i, j) = (model.center[i] + model.center[j] - grand_mean - products(i, j)) / 2;
    }
    const SymmetricEigen eigen(products);
    Matrix vectors = eigen.vectors(components);
    make_largest_entries_positive(vectors);

    double positive = 0;
    double negative = 0;
    for (const double value : eigen.values()) (value > 0 ? positive : negative) += std::abs(value);
    Vector shares;
    for (Index c = 0; c < components; ++c) {
        // Smaller is rounding error.
        const double value = eigen.values()[c] > 1e-12 * positive ? eigen.values()[c] : 0;
        for (double& entry : vectors.row(c))
            entry = value > 0 ? -entry / (2 * std::sqrt(value)) : 0;
        model.eigenvalues.push_back(value / static_cast<double>(m - 1));
        shares.push_back(value > 0 ? value / positive : 0);
    }
    model.projection = transposed(vectors);
    scaled.metrics.set("variance_ratio", shares);
    scaled.metrics.set("negative_share", negative > 0 ? negative / (positive + negative) : 0);
}

}  // namespace

void ClassicalScaling::Options::describe(OptionList& options) {
    options.integer("components", components, "Dimensions of the map").at_least(1);
    metric.describe(options);
    embeddings::describe_landmarks(options, landmarks);
}

Traits ClassicalScaling::traits() {
    return {.name = "mds",
            .purpose = "Classical scaling: a map that keeps the distances between rows",
            .example = "--metric manhattan --components 2"};
}

Footprint ClassicalScaling::footprint(const Table& table, const Options& options) {
    return embeddings::landmark_footprint(
        table, embeddings::count_landmarks(table, options.landmarks, options.components));
}

ClassicalScaling::Model ClassicalScaling::fit(Context& context, const Table& table,
                                              const Options& options, Record& metrics) {
    const Scaled found = in_one_step(context, "scaling", [&] {
        Scaled scaled{{.similarity = Similarity::squared_distance, .metric = options.metric}};
        scaled.model.landmarks = embeddings::choose_landmarks(
            context, table,
            embeddings::count_landmarks(table, options.landmarks, options.components),
            options.components, scaled.metrics);
        return table.communicator().from_root([&] {
            scale_landmarks(options.components, scaled);
            return scaled;
        });
    });
    metrics = found.metrics;
    return found.model;
}

}  // namespace shoal
