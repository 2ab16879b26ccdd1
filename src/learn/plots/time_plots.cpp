#include "learn/plots/time_plots.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>

#include "shoal/core/text.hpp"

namespace shoal {
namespace {

/// Strokes and no line, which would bridge the gaps between seasons.
Chart score_strip(const Timeline& timeline, Index column, const std::string& name) {
    constexpr Index warm = 5;
    constexpr Index cool = 0;
    Series above{.mark = Series::Mark::strokes, .group = warm};
    Series below{.mark = Series::Mark::strokes, .group = cool};
    for (Index i = 0; i < timeline.scores.rows(); ++i) {
        const double score = timeline.scores(i, column);
        Series& side = score > 0 ? above : below;
        side.x.push_back(timeline.days[i]);
        side.y.push_back(score / 2);
        side.spread.push_back(std::abs(score) / 2);
    }
    return {{timeline.name, Axis::Kind::dates}, {name}, {above, below}, false, true};
}

Chart cluster_strip(const Timeline& timeline, const std::string& cluster) {
    std::map<Index, Series> by_cluster;
    for (std::size_t i = 0; i < timeline.cluster.size(); ++i) {
        const double number = timeline.cluster[i];
        if (!(number >= 0 && number < 0x1p31)) continue;
        Series& series = by_cluster[static_cast<Index>(number)];
        series.x.push_back(timeline.days[i]);
        series.y.push_back(number);
        series.spread.push_back(0.4);
    }
    Chart chart{.x = {timeline.name, Axis::Kind::dates},
                .y = {cluster, Axis::Kind::whole_numbers},
                .is_strip = true};
    for (auto& [number, series] : by_cluster) {
        series.mark = Series::Mark::strokes;
        series.group = number;
        chart.series.push_back(std::move(series));
    }
    return chart;
}

}  // namespace

void plot_timeline(const Timeline& timeline, const std::string& prefix, const std::string& cluster,
                   Plots& plots) {
    Gallery gallery{
        .title = timeline.cluster.empty() ? "Scores against time" : "Clusters against time",
        .caption =
            fmt::format("A stroke for each of {}.", counted(std::ssize(timeline.days), "row")),
        .is_full_size = true};
    if (!timeline.cluster.empty())
        gallery.plots.push_back({"Each row's " + cluster, cluster_strip(timeline, cluster)});
    for (Index j = 0; j < timeline.scores.columns(); ++j) {
        const std::string name = prefix + std::to_string(j);
        gallery.plots.push_back({name, score_strip(timeline, j, name)});
    }
    if (!gallery.plots.empty()) plots.galleries.push_back(std::move(gallery));
}

}  // namespace shoal
