#include "learn/plots/cluster_plots.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numbers>
#include <numeric>

#include "algebra/dense.hpp"
#include "learn/agreement.hpp"
#include "learn/plots/grid_plots.hpp"
#include "learn/plots/plane.hpp"
#include "learn/plots/plot_parts.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

constexpr Index most_tagged_clusters = 40;
/// Past this many, a few bars say less about the sizes than their distribution does.
constexpr Index most_ranked_clusters = 50;

/// The ellipse that holds 95% of component c's normal density, projected on the plane.
Series ellipse(const ClusterView& view, Index c, const Plane& plane,
               std::span<const double> center) {
    constexpr int corners = 48;
    const double radius = std::sqrt(-2 * std::log(0.05));
    const auto entry = [&](Index a, Index b) {
        return view.covariance(c, plane.axes.row(a), plane.axes.row(b));
    };
    const double along = std::sqrt(entry(0, 0));
    const double slant = along > 0 ? entry(0, 1) / along : 0;
    const double across = std::sqrt(std::max(0.0, entry(1, 1) - slant * slant));
    Series outline{.mark = Series::Mark::outline, .group = c};
    for (int i = 0; i <= corners; ++i) {
        const double angle = 2 * std::numbers::pi * i / corners;
        outline.x.push_back(center[0] + radius * along * std::cos(angle));
        outline.y.push_back(center[1] +
                            radius * (slant * std::cos(angle) + across * std::sin(angle)));
    }
    return outline;
}

void plot_plane(const ClusterView& view, const Schema& schema, const RowSample& sample,
                Plots& plots) {
    const Index k = view.centers.rows();
    const Plane plane(sample, schema);
    const bool is_flat = plane.axes.rows() < 2;
    Chart chart{{plane.titles[0]},
                is_flat ? Axis{"row", Axis::Kind::whole_numbers} : Axis{plane.titles[1]},
                sampled_points(sample, plane.sampled, sample.cluster, numbered(view.kind + ' ', k)),
                schema.width() > 2};
    std::string caption = sample_caption(sample);
    if (!is_flat && k <= most_tagged_clusters) {
        const Matrix places = plane.places(view.centers);
        Series tags{.mark = Series::Mark::tags, .labels = numbered("", k)};
        for (Index c = 0; c < k; ++c) {
            if (view.covariance) chart.series.push_back(ellipse(view, c, plane, places.row(c)));
            tags.x.push_back(places(c, 0));
            tags.y.push_back(places(c, 1));
        }
        chart.series.push_back(tags);
        caption += view.covariance ? " An ellipse holds 95% of its component."
                                   : " A number marks a centre.";
    }
    plots.add({schema.width() > 2 ? "On the first two principal components" : "The rows", chart,
               caption});

    if (!sample.label) return;
    const KnownLabel& label = *sample.label;
    chart.series = sampled_points(sample, plane.sampled, label.codes, label.levels);
    const bool has_gaps =
        std::ranges::any_of(label.codes, [](double code) { return std::isnan(code); });
    plots.add(
        {"The same rows by " + label.name, chart, has_gaps ? "A grey row has no label." : ""});
}

constexpr double most_histogram_bins = 30;

/// Counts values of at least 0 in bins of this width, which reach up to `span`.
Series bins_from_zero(const Vector& values, double width, double span) {
    Series bins{
        .mark = Series::Mark::bins,
        .y = Vector(static_cast<Index>(std::min(most_histogram_bins, std::ceil(span / width)))),
        .group = 0};
    for (const double value : values)
        ++bins.y[std::min(static_cast<Index>(value / width), std::ssize(bins.y) - 1)];
    for (const double edge : counting_from(0, std::ssize(bins.y) + 1))
        bins.x.push_back(edge * width);
    return bins;
}

/// A histogram of the clusters' sizes.
Plot size_distribution(const ClusterView& view) {
    Vector sizes = view.sizes;
    const auto is_sound = [](double size) { return size >= 0 && size < 1e18; };
    if (!std::ranges::all_of(sizes, is_sound))
        throw input_error("the sizes of its clusters are damaged");
    std::ranges::sort(sizes);
    // Bins of whole rows, or else some would hold more of the possible sizes than others.
    const bool are_counts =
        std::ranges::all_of(sizes, [](double size) { return size == std::floor(size); });
    const double span = sizes.back() + (are_counts ? 1 : 0);
    const double width =
        are_counts ? std::ceil(span / most_histogram_bins) : span / most_histogram_bins;
    return {
        "Sizes",
        Chart{{fmt::format("{} of a {}", view.size_name, view.kind),
               are_counts ? Axis::Kind::whole_numbers : Axis::Kind::linear},
              {view.kind + 's', Axis::Kind::whole_numbers},
              {bins_from_zero(sizes, width, span)}},
        fmt::format("Of {}, the smallest is {}, the median {} and the largest {}.",
                    counted(std::ssize(sizes), view.kind), brief(sizes.front()),
                    brief(std::midpoint(sizes[(sizes.size() - 1) / 2], sizes[sizes.size() / 2])),
                    brief(sizes.back()))};
}

/// A heat map of the centres, with each column standardised so that one colour scale serves all. Of
/// a wide table it shows the columns in which the centres differ most.
Plot center_map(const ClusterView& view, const Schema& schema, const Matrix& sampled) {
    constexpr Index most_columns = 30;
    const Matrix& rows = sampled.rows() > 1 ? sampled : view.centers;
    const Matrix by_column = transposed(rows);
    Matrix scaled = transposed(view.centers);
    std::vector<std::pair<double, Index>> ranked;
    for (Index j = 0; j < scaled.rows(); ++j) {
        const auto values = by_column.row(j);
        const auto count = static_cast<double>(values.size());
        const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
        double squares = 0;
        for (const double value : values) squares += (value - mean) * (value - mean);
        double contrast = 0;
        for (double& value : scaled.row(j)) {
            contrast += (value - mean) * (value - mean);
            value = squares > 0 ? (value - mean) / std::sqrt(squares / count) : 0;
        }
        ranked.emplace_back(scaled.rows() > most_columns ? -contrast : 0, j);
    }
    std::ranges::sort(ranked);
    ranked.resize(std::min<Index>(std::ssize(ranked), most_columns));

    HeatMap map{.across = {.title = view.kind, .names = numbered("", view.centers.rows())},
                .unit = "standard deviations from the mean",
                .is_signed = true};
    for (const auto& [contrast, j] : ranked) {
        map.values.append_row(scaled.row(j));
        map.down.names.push_back(label_of_feature(schema, j));
    }
    std::string caption =
        sampled.rows() > 1 ? "" : "The mean and the deviation are those of the centres. ";
    if (schema.width() > most_columns)
        caption += fmt::format("The {} of {} in which the centres differ most.", most_columns,
                               counted(schema.width(), "column"));
    return {"Centres", map, caption};
}

}  // namespace

void plot_distances(const RowSample& sample, const Vector& distances, Plots& plots) {
    if (distances.empty() || !std::ranges::all_of(distances, [](double x) { return x >= 0; }))
        return;
    const auto farthest = std::ranges::max_element(distances);
    const double width = *farthest / most_histogram_bins;
    if (!std::isnormal(width)) return;
    plots.add({"Distances to the centres",
               Chart{{"distance from a row to its centre"},
                     {"rows", Axis::Kind::whole_numbers},
                     {bins_from_zero(distances, width, *farthest)}},
               fmt::format("{} A row far to the right fits no cluster. The farthest is row {}.",
                           sample_caption(sample), sample.rows[farthest - distances.begin()])});
}

void plot_clusters(const ClusterView& view, const Schema& schema, const Record& metrics,
                   const RowSample& sample, Plots& plots) {
    const bool has_rows = sample.width() == schema.width() && sample.size() > 1;
    if (has_rows) plot_plane(view, schema, sample, plots);
    plot_agreement(metrics, plots);
    plots.add(std::ssize(view.sizes) > most_ranked_clusters
                  ? size_distribution(view)
                  : ranked_bars("Sizes", view.size_name,
                                numbered(view.kind + ' ', view.centers.rows()), view.sizes));
    plots.add(center_map(view, schema, has_rows ? sample.features : Matrix()));
}

Plot class_mean_map(const Matrix& means, const Schema& schema) {
    Plot plot = center_map({"class", means}, schema, {});
    plot.title = "Class means";
    std::get<HeatMap>(plot.drawing).across.names = schema.target->levels;
    return plot;
}

}  // namespace shoal
