// PCA's text summary and plots.

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "learn/plots/grid_plots.hpp"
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
        parts.push_back(fmt::format("{:+.2f} {}", component[j], label_of_feature(schema, j)));
    }
    return join(parts, "  ");
}

/// What PCA itself has done to the columns, such as "standardised". Empty, if nothing.
std::string scaling_of(const Pca::Model& model, const Record& metrics) {
    if (metrics.contains("scaling")) return metrics.get<std::string>("scaling");
    // An earlier release did not say.
    return std::ranges::count(model.scale, 1.0) == std::ssize(model.scale) ? "" : "scaled";
}

std::string meaning_of_shares(const Pca::Model& model, const Record& metrics,
                              const std::vector<std::string>& steps) {
    const std::string scaling = scaling_of(model, metrics);
    std::string state = steps.empty() ? ""
                                      : fmt::format(" after the step{} {}",
                                                    steps.size() > 1 ? "s" : "", listed(steps));
    if (!scaling.empty()) state += fmt::format(", {}{}", steps.empty() ? "" : "then ", scaling);
    return fmt::format("Shares are of the summed variance of the {}{}.",
                       counted(std::ssize(model.mean), "column"),
                       state.empty() ? ", in their own units" : state);
}

Gallery component_maps(const Pca::Model& model, const Grid& grid, const Record& metrics,
                       const Vector& shares) {
    const std::string scaling = scaling_of(model, metrics);
    FieldSet fields{
        .title = "Components",
        .caption = fmt::format("The loadings of the cells{}. A component's sign is arbitrary.",
                               scaling.empty() ? "" : ", " + scaling),
        .values = model.components,
        .unit = "loading",
        .is_signed = true};
    for (std::size_t i = 0; i < shares.size(); ++i)
        fields.names.push_back(fmt::format("pc{} ({})", i, percent(shares[i])));
    return map_gallery(grid, fields);
}

/// The scores, and an arrow for each of the columns that weigh most in them. A grid's cells have
/// maps instead.
Plot biplot(const Pca::Model& model, const Schema& schema, const RowSample& sample,
            const Vector& shares) {
    constexpr Index most_arrows = 8;
    Plots scores;
    plot_sampled_scores(sample, schema, "pc", scores);
    Chart chart = scores.plots.empty() ? Chart{.has_equal_scales = true}
                                       : std::get<Chart>(scores.plots[0].drawing);
    chart.x.title = fmt::format("pc0 ({})", percent(shares[0]));
    chart.y.title = fmt::format("pc1 ({})", percent(shares[1]));
    if (!scores.plots.empty() && has_maps(schema.origin.grid.get()))
        return {"Scores", chart, scores.plots[0].caption};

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
        arrows.labels.push_back(label_of_feature(schema, j));
    }
    chart.series.push_back(arrows);
    chart.series.push_back({Series::Mark::outline, {0}, {0}});  // keeps the origin in view
    return {"Biplot", chart,
            fmt::format("{} Arrows are the {}loadings, times {}.",
                        scores.plots.empty() ? "" : scores.plots[0].caption,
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
    if (const std::string scaling = scaling_of(model, metrics); !scaling.empty())
        summary.line(fmt::format("That is the variance of the columns once they are {}.", scaling));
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
    plots.add(
        {"Scree plot",
         Chart{{"component", Axis::Kind::whole_numbers}, {"% of the variance"}, {own, cumulative}},
         meaning_of_shares(model, metrics, plots.steps)});
    if (count > 1) {
        plots.add(biplot(model, schema, sample, shares));
    } else {
        plot_sampled_scores(sample, schema, "pc", plots);
    }
    if (has_maps(schema.origin.grid.get())) {
        plots.galleries.push_back(component_maps(model, *schema.origin.grid, metrics, shares));
    } else {
        plots.add(loading_map(model.components, schema, "pc"));
    }
}

}  // namespace shoal
