#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "algebra/dense.hpp"
#include "kernels/algebra/columns.hpp"
#include "kernels/algebra/householder.hpp"
#include "learn/columns.hpp"
#include "learn/memory_plan.hpp"
#include "learn/plots/grid_plots.hpp"
#include "learn/plots/headlines.hpp"
#include "learn/plots/plot_parts.hpp"
#include "methods/embeddings/factor_fit.hpp"
#include "shoal/core/text.hpp"
#include "shoal/methods/embeddings.hpp"
#include "statistics/moments.hpp"

namespace shoal {
namespace {

const double log_of_two_pi = std::log(2 * std::numbers::pi);

Index count_factors(const FactorAnalysis::Options& options, Index columns) {
    return options.components.value_or(std::min<Index>(2, columns));
}

using FittedFactors = WithMetrics<FactorAnalysis::Model>;

FittedFactors factors_of(Scatter scatter, const Schema& schema,
                         const FactorAnalysis::Options& options) {
    const Index p = schema.width();
    const double weight = scatter.columns.weight;
    const Vector deviations = scatter.columns.scales(schema.precision);
    for (Index at = 0; at < p * p; ++at)
        scatter.matrix.data()[at] /= weight * deviations[at / p] * deviations[at % p];
    embeddings::Factors factors =
        embeddings::fit_factors(scatter.matrix, count_factors(options, p), options.max_iter);
    if (options.rotation == FactorAnalysis::Rotation::varimax)
        factors.loadings = embeddings::varimax(factors.loadings);
    make_largest_entries_positive(factors.loadings);

    FittedFactors fitted{{scatter.columns.mean, factors.loadings, factors.noise}};
    std::vector<std::string> noiseless;
    double log_units = 0;
    for (Index j = 0; j < p; ++j) {
        if (factors.noise[j] < 100 * embeddings::least_noise)
            noiseless.push_back(schema.features[j].name);
        fitted.model.noise[j] *= deviations[j] * deviations[j];
        for (Index c = 0; c < factors.loadings.rows(); ++c)
            fitted.model.loadings(c, j) *= deviations[j];
        log_units += 2 * std::log(deviations[j]) + log_of_two_pi;
    }
    fitted.metrics.set("log_likelihood", -weight / 2 * (factors.discrepancy + log_units));
    fitted.metrics.set("iterations", factors.iterations);
    fitted.metrics.set("converged", factors.converged);
    fitted.metrics.set("standard_loadings", factors.loadings);
    fitted.metrics.set("uniqueness", factors.noise);
    fitted.metrics.set("noiseless", noiseless);
    return fitted;
}

/// With W the loadings and Ψ the noise: L^-1 W Ψ^-1, and L^-1, where L L' = I + W Ψ^-1 W'.
std::pair<Matrix, Matrix> posterior_of(const FactorAnalysis::Model& model) {
    Matrix weighed = model.loadings;
    for (Index at = 0; at < std::ssize(weighed.values()); ++at)
        weighed.data()[at] /= model.noise[at % weighed.columns()];
    Matrix precision = inner_products(weighed, model.loadings);
    for (Index c = 0; c < precision.rows(); ++c) precision(c, c) += 1;
    Matrix inverse = inverse_of_lower(damped_cholesky(std::move(precision)));
    return {product(inverse, weighed), std::move(inverse)};
}

}  // namespace

void FactorAnalysis::Options::describe(OptionList& options) {
    options.integer("components", components, "Number of factors. Default: 2").at_least(1);
    options.choice("rotation", rotation, {"none", "varimax"},
                   "Varimax turns the factors so that each loads on few columns");
    options.integer("max-iter", max_iter, "Most steps. They need no pass over the rows")
        .at_least(0);
}

void FactorAnalysis::Model::serialize(Archive& archive) {
    archive("mean", mean);
    archive("loadings", loadings);
    archive("noise", noise);
}

bool FactorAnalysis::Model::fits(const Schema& schema) const {
    return !loadings.empty() && loadings.columns() == schema.width() &&
           std::ssize(mean) == schema.width() && noise.size() == mean.size() &&
           std::ranges::all_of(noise, [](double variance) { return variance > 0; }) &&
           kernels::all_finite(loadings.view());
}

Traits FactorAnalysis::traits() {
    return {.name = "factor",
            .purpose = "Factor analysis, by maximum likelihood",
            .example = "--components 3 --rotation varimax",
            .loss = "negative log-density",
            .step = Traits::Step::learned};
}

Footprint FactorAnalysis::footprint(const Table& table, const Options& options) {
    const Index p = table.columns();
    if (options.components > p)
        throw input_error(fmt::format("--components is {}, but there are only {}",
                                      *options.components, counted(p, "column")));
    return {reduction_bytes(table, p * p / 2 + 2 * p) + scatter_moving_bytes(table, p) + 40 * p * p,
            1};
}

FactorAnalysis::Model FactorAnalysis::fit(Context& context, const Table& table,
                                          const Options& options, Record& metrics) {
    const FittedFactors fitted = in_one_step(context, "scatter matrix", [&] {
        Scatter scatter = scatter_of(table);
        return table.communicator().from_root(
            [&] { return factors_of(std::move(scatter), table.schema(), options); });
    });
    metrics = fitted.metrics;
    const Index p = table.columns();
    const Index m = fitted.model.loadings.rows();
    if ((p - m) * (p - m) < p + m)
        context.log.warn(
            fmt::format("{} cannot determine {}: other loadings fit as well. Lower --components",
                        counted(p, "column"), counted(m, "factor")));
    if (!metrics.get<bool>("converged"))
        context.log.warn("the factors had not converged. Raise --max-iter to go on");
    if (const auto noiseless = metrics.get<std::vector<std::string>>("noiseless");
        !noiseless.empty())
        context.log.warn(
            fmt::format("next to no noise is left in {} (a Heywood case). Try fewer --components",
                        listed(noiseless)));
    return fitted.model;
}

RowMap FactorAnalysis::predictor(const Model& model, const Schema& /*schema*/, Precision precision,
                                 Index /*memory*/) {
    const auto [half, inverse] = posterior_of(model);
    return affine_row_map("scores", precision, {product(transposed(half), inverse), model.mean});
}

RowMap FactorAnalysis::row_loss(const Model& model, Precision /*precision*/) {
    // By Woodbury's identity, which needs no p-by-p matrix.
    const auto [half, inverse] = posterior_of(model);
    double constant = 0;
    for (const double variance : model.noise) constant += std::log(variance) + log_of_two_pi;
    for (Index c = 0; c < inverse.rows(); ++c) constant -= 2 * std::log(inverse(c, c));
    const auto map = std::make_shared<kernels::AffineMap>(transposed(half), model.mean);
    return {{{"loss"}}, [=, &model](const Block& block, const RowOutputs& out) {
                const Index m = model.loadings.rows();
                const Scratch<double> images(block.rows() * m);
                kernels::apply_map_in_double(*map, block.features, images.data());
                for (Index i = 0; i < block.rows(); ++i) {
                    double sum = constant - kernels::dot(&images[i * m], &images[i * m], m);
                    for (Index j = 0; j < model.loadings.columns(); ++j)
                        sum += std::pow(block.features(i, j) - model.mean[j], 2) / model.noise[j];
                    out.get<double>(0)[i] = sum / 2;
                }
            }};
}

std::vector<Column> FactorAnalysis::step_columns(const Options& options, const Schema& schema) {
    return numbered_columns("factor", count_factors(options, schema.width()));
}

std::vector<Column> FactorAnalysis::step_columns(const Model& model, const Schema& /*schema*/) {
    return numbered_columns("factor", model.loadings.rows());
}

void FactorAnalysis::summarize(const Model& model, const Schema& schema, const Record& metrics,
                               Summary& summary) {
    summary.line(fmt::format(
        "{} of {}, with the log-likelihood {:.8g}", counted(model.loadings.rows(), "factor"),
        counted(schema.width(), "column"), metrics.get<double>("log_likelihood")));
    const auto loadings = metrics.get<Matrix>("standard_loadings");
    const auto uniqueness = metrics.list<Vector>("uniqueness", loadings.columns());
    std::vector<Summary::Cells> rows{numbered("factor", std::min<Index>(loadings.rows(), 8))};
    for (Index j = 0; j < std::min({loadings.columns(), schema.width(), 2 * Summary::most_rows});
         ++j) {
        Summary::Cells& cells = rows.emplace_back(
            Summary::Cells{schema.features[j].name, fmt::format("{:.3f}", uniqueness[j])});
        for (Index c = 0; c < std::ssize(rows[0]); ++c)
            cells.push_back(fmt::format("{:+.3f}", loadings(c, j)));
    }
    rows[0].insert(rows[0].begin(), {"standardised", "noise"});
    summary.line();
    summary.table(rows);
    if (schema.width() > 2 * Summary::most_rows || loadings.rows() > 8)
        summary.line("  The rest are in /metrics/standard_loadings.");
}

void FactorAnalysis::plot(const Model& model, const Schema& schema, const Record& metrics,
                          const RowSample& sample, Plots& plots) {
    plots.headline("factors", format_count(model.loadings.rows()));
    lead_with_likelihood(metrics, plots);
    if (const auto loadings = metrics.get<Matrix>("standard_loadings");
        loadings.columns() == schema.width())
        plots.add(loading_map(loadings, schema, "factor"));
    plots.add(ranked_bars("Noise", "share of a column's variance", labels_of_features(schema),
                          metrics.get<Vector>("uniqueness")));
    plot_sampled_scores(sample, schema, "factor", plots);
}

}  // namespace shoal
