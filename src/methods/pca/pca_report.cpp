// PCA's text summary and plots.

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "learn/plots/plot_parts.hpp"
#include "shoal/core/text.hpp"
#include "shoal/methods/pca.hpp"

namespace shoal {
namespace {

std::string largest_loadings(std::span<const double> component, const Schema& schema) {
    std::vector<Index> order(component.size());
    std::iota(order.begin(), order.end(), 0);
    const auto largest = std::span(order).first(std::min<std::size_t>(order.size(), 3));
    std::ranges::partial_sort(order, order.begin() + std::ssize(largest), {},
                              [&](Index j) { return std::pair(-std::abs(component[j]), j); });
    std::vector<std::string> parts;
    parts.reserve(largest.size());
    for (const Index j : largest) {
        parts.push_back(fmt::format("{:+.2f} {}", component[j], schema.features[j].name));
    }
    return join(parts, "  ");
}

/// The scores, and an arrow for each of the columns that weigh most in them.
Plot biplot(const Pca::Model& model, const Schema& schema, const RowSample& sample,
            const Vector& shares) {
    constexpr Index most_arrows = 8;
    Plots scores;
    plot_sampled_scores(sample, schema, "pc", scores);
    Chart chart = scores.plots.empty() ? Chart{.has_equal_scales = true}
                                       : std::get<Chart>(scores.plots[0].drawing);
    chart.x.title = fmt::format("pc0 ({})", percent(shares[0]));
    chart.y.title = fmt::format("pc1 ({})", percent(shares[1]));

    const auto length = [&](Index j) {
        return std::hypot(model.components(0, j), model.components(1, j));
    };
    std::vector<Index> order(schema.width());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](Index j) { return -length(j); });
    order.resize(std::min(schema.width(), most_arrows));
    const double reach =
        sample.scores.empty() ? 0 : 1.6 * std::sqrt(model.variances[0]) * model.whitening[0];
    const double stretch = reach > 0 ? reach / length(order[0]) : 1;
    Series arrows{Series::Mark::arrows};
    for (const Index j : order) {
        arrows.x.push_back(stretch * model.components(0, j));
        arrows.y.push_back(stretch * model.components(1, j));
        arrows.labels.push_back(schema.features[j].name);
    }
    chart.series.push_back(arrows);
    chart.series.push_back({Series::Mark::outline, {0}, {0}});  // keeps the origin in view
    return {"Biplot", chart,
            fmt::format("{} Arrows are the {}loadings, times {}.",
                        sample.scores.empty() ? "" : sample_caption(sample),
                        schema.width() > most_arrows ? "longest " : "", brief(stretch))};
}

}  // namespace

void Pca::summarize(const Model& model, const Schema& schema, const Record& metrics,
                    Summary& summary) {
    const Index count = model.components.rows();
    const auto total = metrics.get<double>("total_variance");
    summary.line(fmt::format("PCA with {} of {}: {:.1f}% of the variance",
                             counted(count, "component"), counted(schema.width(), "column"),
                             100 * metrics.get<double>("explained")));
    summary.line();
    std::vector<Summary::Cells> rows{
        {"component", "variance", "share", "cumulative", "largest loadings"}};
    double cumulative = 0;
    for (Index i = 0; i < std::min(count, Summary::most_rows); ++i) {
        const double share = total > 0 ? 100 * model.variances[i] / total : 0;
        rows.push_back({std::to_string(i), format_real(model.variances[i]),
                        fmt::format("{:.1f}%", share), fmt::format("{:.1f}%", cumulative += share),
                        largest_loadings(model.components.row(i), schema)});
    }
    summary.table(rows, "<>>><");
    if (count > Summary::most_rows) summary.line("  The rest are in /model/components.");
}

void Pca::plot(const Model& model, const Schema& schema, const Record& metrics,
               const RowSample& sample, Plots& plots) {
    const Index count = model.components.rows();
    plots.headline("components", format_count(count));
    plots.headline("of the variance", percent(metrics.get<double>("explained")));
    plots.headline("columns", format_count(schema.width()));

    const auto shares = metrics.list<Vector>("variance_ratio", count);
    Series own = curve(shares, 0, "each component");
    for (double& share : own.y) share *= 100;
    Series cumulative = curve(own.y, 0, "cumulative", 1);
    std::partial_sum(own.y.begin(), own.y.end(), cumulative.y.begin());
    plots.add({"Scree plot", Chart{{"component", Axis::Kind::whole_numbers},
                                   {"% of the variance"},
                                   {own, cumulative}}});
    if (count > 1) {
        plots.add(biplot(model, schema, sample, shares));
    } else {
        plot_sampled_scores(sample, schema, "pc", plots);
    }
    plots.add(loading_map(model.components, schema, "pc"));
}

}  // namespace shoal
