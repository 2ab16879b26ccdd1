#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "algebra/dense.hpp"
#include "algebra/symmetric_eigen.hpp"
#include "kernels/algebra/projection.hpp"
#include "learn/columns.hpp"
#include "learn/memory_plan.hpp"
#include "learn/plots/plot_parts.hpp"
#include "learn/scores.hpp"
#include "shoal/core/text.hpp"
#include "shoal/methods/discriminants.hpp"
#include "statistics/class_moments.hpp"

namespace shoal {
namespace {

Index most_directions(const Schema& schema) {
    return std::clamp<Index>(schema.classes() - 1, 1, schema.width());
}

using Discriminants = WithMetrics<LinearDiscriminant::Model>;

Discriminants solve_discriminants(const ClassMoments& moments, Index count, double reg) {
    const Index p = moments.means.columns();
    const Index classes = moments.means.rows();
    const auto present = static_cast<double>(classes - std::ranges::count(moments.weights, 0.0));
    const double divisor =
        moments.all.weight >= present + 1 ? moments.all.weight - present : moments.all.weight;
    Matrix covariance(p, p, {moments.scatters.values().begin(), moments.scatters.values().end()});
    for (double& value : covariance.values()) value /= divisor;
    for (Index j = 0; j < p; ++j)
        covariance(j, j) +=
            moments.all.squares[j] > 0 ? reg * moments.all.squares[j] / moments.all.weight : 1;
    const Matrix whitener = inverse_of_lower(damped_cholesky(std::move(covariance)));

    Discriminants found{{moments.priors(), moments.means, moments.all.mean}};
    LinearDiscriminant::Model& model = found.model;
    Matrix offsets(classes, p);
    for (Index c = 0; c < classes; ++c) {
        for (Index j = 0; j < p && model.priors[c] > 0; ++j)
            offsets(c, j) = model.means(c, j) - model.mean[j];
    }
    Matrix whitened = inner_products(offsets, whitener);
    model.coefficients = product(whitened, whitener);
    for (Index c = 0; c < classes; ++c) {
        const auto own = whitened.row(c);
        model.intercepts.push_back(-std::inner_product(own.begin(), own.end(), own.begin(), 0.0) /
                                   2);
        for (double& value : own) value *= std::sqrt(model.priors[c]);
    }

    // Fisher's directions are the principal components of the whitened class means.
    const Eigenpairs between = leading_directions(whitened, count);
    model.directions = product(between.vectors, whitener);
    make_largest_entries_positive(model.directions);
    const double total = std::accumulate(between.values.begin(), between.values.end(), 0.0);
    Vector shares(count);
    for (Index i = 0; i < count && total > 0; ++i)
        shares[i] = std::max(between.values[i], 0.0) / total;
    found.metrics.set("variance_ratio", shares);
    return found;
}

}  // namespace

void LinearDiscriminant::Options::describe(OptionList& options) {
    options
        .integer("components", components,
                 "Directions for the scores. Default: one fewer than the classes")
        .at_least(1);
    options.real("reg", reg, "The share of each column's variance that is added to the diagonal")
        .at_least(0)
        .at_most(1e6);
}

void LinearDiscriminant::Model::serialize(Archive& archive) {
    archive("priors", priors);
    archive("means", means);
    archive("mean", mean);
    archive("coefficients", coefficients);
    archive("intercepts", intercepts);
    archive("directions", directions);
}

bool LinearDiscriminant::Model::fits(const Schema& schema) const {
    const auto is_by_class = [&](const Matrix& matrix) {
        return matrix.rows() == schema.classes() && matrix.columns() == schema.width();
    };
    return schema.classes() > 0 && is_by_class(means) && is_by_class(coefficients) &&
           std::ssize(priors) == schema.classes() && intercepts.size() == priors.size() &&
           std::ssize(mean) == schema.width() && !directions.empty() &&
           directions.columns() == schema.width();
}

Traits LinearDiscriminant::traits() {
    return {.name = "lda",
            .purpose =
                "Linear discriminants: a classifier, and a step to the directions that part the "
                "classes",
            .example = "--target y",
            .needs_target = true,
            .step = Traits::Step::learned};
}

Footprint LinearDiscriminant::footprint(const Table& table, const Options& options) {
    const Index size = class_moments_size(table, ClassMoments::Spread::pooled, "lda");
    if (options.components > most_directions(table.schema()))
        throw input_error(
            fmt::format("--components is {}, but these classes and columns give only {}",
                        *options.components, most_directions(table.schema())));
    return {.bytes = reduction_bytes(table, size) + 80 * size,
            .advice = "--step pca makes fewer columns"};
}

LinearDiscriminant::Model LinearDiscriminant::fit(Context& context, const Table& table,
                                                  const Options& options, Record& metrics) {
    const Discriminants found = in_one_step(context, "class moments", [&] {
        const ClassMoments moments = class_moments(table, ClassMoments::Spread::pooled);
        return table.communicator().from_root([&] {
            return solve_discriminants(
                moments, options.components.value_or(most_directions(table.schema())), options.reg);
        });
    });
    metrics = found.metrics;
    score_table(table, predictor(found.model, table.schema(), table.schema().precision, 0),
                "training", metrics);
    return found.model;
}

RowMap LinearDiscriminant::transformer(const Model& model, Precision precision) {
    return affine_row_map("scores", precision, {transposed(model.directions), model.mean});
}

RowMap LinearDiscriminant::predictor(const Model& model, const Schema& schema, Precision precision,
                                     Index /*memory*/) {
    Vector offsets = model.intercepts;
    for (std::size_t c = 0; c < offsets.size(); ++c) offsets[c] += std::log(model.priors[c]);
    const auto scoring =
        std::make_shared<kernels::AffineMap>(transposed(model.coefficients), model.mean, offsets);
    const RowMap scores = transformer(model, precision);
    return {{raw_prediction(schema.classes()), scores.outputs[0]},
            [=, classes = schema.classes()](const Block& block, const RowOutputs& out) {
                kernels::apply_map_in_double(*scoring, block.features, out.get<double>(0));
                for (Index i = 0; i < block.rows(); ++i)
                    softmax(out.get<double>(0) + i * classes, classes);
                map_features(scores, block, out.get(1));
            }};
}

std::vector<Column> LinearDiscriminant::step_columns(const Options& options, const Schema& schema) {
    return numbered_columns("ld", options.components.value_or(most_directions(schema)));
}

std::vector<Column> LinearDiscriminant::step_columns(const Model& model, const Schema& /*schema*/) {
    return numbered_columns("ld", model.directions.rows());
}

void LinearDiscriminant::summarize(const Model& model, const Schema& schema, const Record& metrics,
                                   Summary& summary) {
    const auto shares = metrics.get<Vector>("variance_ratio");
    summary.line(
        fmt::format("Linear discriminants of {}: {}, with {} of the variance between the classes",
                    schema.target->name, counted(model.directions.rows(), "direction"),
                    percent(std::accumulate(shares.begin(), shares.end(), 0.0))));
    summarize_scores(metrics, schema.target->levels, summary);
}

void LinearDiscriminant::plot(const Model& model, const Schema& schema, const Record& /*metrics*/,
                              const RowSample& sample, Plots& plots) {
    plot_sampled_scores(sample, schema, "ld", plots);
    plots.add(loading_map(model.directions, schema, "ld"));
}

}  // namespace shoal
