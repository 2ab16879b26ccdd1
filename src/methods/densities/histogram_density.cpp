#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "algebra/dense.hpp"
#include "learn/memory_plan.hpp"
#include "learn/plots/headlines.hpp"
#include "learn/plots/plot_parts.hpp"
#include "shoal/core/text.hpp"
#include "shoal/methods/densities.hpp"
#include "statistics/column_summaries.hpp"
#include "statistics/moments.hpp"

namespace shoal {
namespace {

constexpr Index most_histogram_cells = Index{1} << 20;

/// The cell of row i, or -1 outside the grid. As in NumPy, a bin includes its lower edge, and the
/// last bin also its upper edge.
Index cell_of(const Matrix& edges, const Rows& rows, Index i) {
    const Index bins = edges.columns() - 1;
    Index cell = 0;
    for (Index j = 0; j < edges.rows(); ++j) {
        const auto own = edges.row(j);
        if (rows(i, j) < own.front() || rows(i, j) > own.back()) return -1;
        cell = cell * bins +
               std::min(bins, std::ranges::upper_bound(own, rows(i, j)) - own.begin()) - 1;
    }
    return cell;
}

RowMap histogram_logs(const HistogramDensity::Model& model, const char* name, double floor,
                      double sign) {
    return {{{name}}, [=, &model](const Block& block, const RowOutputs& out) {
                for (Index i = 0; i < block.rows(); ++i) {
                    const Index cell = cell_of(model.edges, block.features, i);
                    const double density = cell < 0 ? 0 : model.density.data()[cell];
                    out.get<double>(0)[i] = sign * std::log(density > 0 ? density : floor);
                }
            }};
}

void serialize_flat_if_single(Archive& archive, std::string_view name, Matrix& matrix) {
    Array stored(
        std::span<const double>(matrix.values()),
        matrix.rows() == 1 ? Shape{matrix.columns()} : Shape{matrix.rows(), matrix.columns()});
    archive(name, stored);
    if (!archive.loading()) return;
    if (stored.size() == 0 || stored.shape().empty() || stored.type() == Type::text)
        throw input_error(fmt::format("'{}' has the wrong type or shape", name));
    matrix = Matrix(stored.size() / stored.shape().back(), stored.shape().back(),
                    stored.to_vector<double>());
}

}  // namespace

void HistogramDensity::Options::describe(OptionList& options) {
    options
        .integer("bins", bins,
                 "For each column. Default: twice the cube root of the rows, or for two columns "
                 "twice the fourth root")
        .at_least(1)
        .at_most(1e6);
}

void HistogramDensity::Model::serialize(Archive& archive) {
    serialize_flat_if_single(archive, "edges", edges);
    serialize_flat_if_single(archive, "density", density);
    archive("floor", floor);
}

bool HistogramDensity::Model::fits(const Schema& schema) const {
    const Index bins = edges.columns() - 1;
    for (Index j = 0; j < edges.rows(); ++j) {
        if (!std::ranges::is_sorted(edges.row(j)) || !std::isfinite(edges(j, 0))) return false;
    }
    return edges.rows() == schema.width() && edges.rows() <= 2 && density.columns() == bins &&
           density.rows() == (edges.rows() == 1 ? 1 : bins);
}

Traits HistogramDensity::traits() {
    return {.name = "histogram",
            .purpose = "A density of one or two columns, in equal bins",
            .example = "--columns x0,x1 --bins 30",
            .loss = "negative log-density",
            .most_columns = 2};
}

Footprint HistogramDensity::footprint(const Table& table, const Options& options) {
    const Index bins = options.bins.value_or(table.columns() == 1 ? 4096 : 256);
    const Index cells = table.columns() == 1 ? bins : bins * bins;
    if (cells > most_histogram_cells)
        throw input_error(fmt::format("--bins {} makes more than {}", bins,
                                      counted(most_histogram_cells, "cell")));
    return {reduction_bytes(table, cells) + 32 * cells, 3};
}

HistogramDensity::Model HistogramDensity::fit(Context& /*context*/, const Table& table,
                                              const Options& options, Record& metrics) {
    const Index p = table.columns();
    const double weight = column_moments(table).weight;
    const std::vector<ColumnSummary> figures = column_summaries(table, {.needs_weight = true});
    const double rows = std::max(weight, static_cast<double>(figures[0].count));
    const Index usual = std::min<Index>(
        std::llround(2 * std::pow(rows, 1.0 / static_cast<double>(2 + p))), p == 1 ? 4096 : 256);
    const Index bins = options.bins.value_or(usual);

    Model model{Matrix(p, bins + 1)};
    double volume = 1;
    for (Index j = 0; j < p; ++j) {
        const double margin = figures[j].is_constant(table.schema().precision)
                                  ? std::max(0.5, 1e-6 * std::abs(figures[j].most))
                                  : 0;
        const double first = figures[j].least - margin;
        const double width = (figures[j].most + margin - first) / static_cast<double>(bins);
        for (Index i = 0; i < bins; ++i) model.edges(j, i) = first + static_cast<double>(i) * width;
        model.edges(j, bins) = figures[j].most + margin;
        volume *= width;
    }
    const Index down = p == 1 ? 1 : bins;
    model.density = {down, bins, reduce(table, down * bins, [&](const Block& block, Partial sums) {
                         for (Index i = 0; i < block.rows(); ++i) {
                             if (block.weight(i) > 0)
                                 sums[cell_of(model.edges, block.features, i)] += block.weight(i);
                         }
                     })};
    double log_likelihood = 0;
    for (double& value : model.density.values()) {
        log_likelihood += value > 0 ? value * std::log(value / weight / volume) : 0;
        value = value / weight / volume;
    }
    model.floor = 0.5 / rows / volume / static_cast<double>(down * bins);
    metrics.set("log_likelihood", log_likelihood);
    metrics.set("bins", bins);
    return model;
}

RowMap HistogramDensity::predictor(const Model& model, const Schema& /*schema*/,
                                   Precision /*precision*/, Index /*memory*/) {
    return histogram_logs(model, "log_density", 0, 1);
}

RowMap HistogramDensity::row_loss(const Model& model, Precision /*precision*/) {
    return histogram_logs(model, "loss", model.floor, -1);
}

RowMap HistogramDensity::sampler(const Model& model, Precision precision, const Random& random) {
    const Index p = model.edges.rows();
    const Index bins = model.density.columns();
    Vector cumulative(model.density.values().size());
    std::partial_sum(model.density.values().begin(), model.density.values().end(),
                     cumulative.begin());
    return {{{"X", type_of(precision), {p}}},
            [=, &model](const Block& block, const RowOutputs& out) {
                Vector x(p);
                for (Index i = 0; i < block.rows(); ++i) {
                    const Random row = random.stream(block.global_row(i));
                    for (Index j = p - 1, cell = row.weighted(cumulative, -1); j >= 0;
                         --j, cell /= bins)
                        x[j] = std::lerp(model.edges(j, cell % bins),
                                         model.edges(j, cell % bins + 1), row.uniform(j));
                    store_reals(x, precision, out.get(0), i * p);
                }
            }};
}

void HistogramDensity::summarize(const Model& model, const Schema& schema, const Record& metrics,
                                 Summary& summary) {
    summary.line(fmt::format("A histogram with the log-likelihood {:.8g}",
                             metrics.get<double>("log_likelihood")));
    for (Index j = 0; j < schema.width(); ++j) {
        summary.line(fmt::format("  {}: {} from {} to {}", schema.features[j].name,
                                 counted(model.density.columns(), "bin"),
                                 format_real(model.edges(j, 0)),
                                 format_real(model.edges.row(j).back())));
    }
}

void HistogramDensity::plot(const Model& model, const Schema& schema, const Record& metrics,
                            const RowSample& /*sample*/, Plots& plots) {
    plots.headline("bins", format_count(model.density.columns()));
    lead_with_likelihood(metrics, plots);
    if (schema.width() == 2)
        return plots.add({"Density", density_map(model.density, model.edges, schema)});
    const Series bins{Series::Mark::bins,
                      {model.edges.values().begin(), model.edges.values().end()},
                      {model.density.values().begin(), model.density.values().end()},
                      "",
                      0};
    plots.add({"Density", Chart{{schema.features[0].name}, {"density"}, {bins}}});
}

}  // namespace shoal
