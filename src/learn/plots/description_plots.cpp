#include "learn/plots/description_plots.hpp"

#include <fmt/format.h>

#include <cmath>

#include "learn/plots/grid_plots.hpp"
#include "learn/plots/plot_parts.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

using ColumnNames = std::vector<std::string>;

/// These limits keep a page small enough to mail.
constexpr Index most_drawn_columns = 800;
constexpr Index most_drawn_categories = 60;

Gallery number_gallery(const Record& metrics, const ColumnNames& names) {
    const auto counts = metrics.get<Matrix>("histogram");
    const auto ranges = metrics.get<Matrix>("histogram_range");
    if (ranges.rows() != counts.rows() || ranges.columns() != 2 ||
        counts.rows() > std::ssize(names))
        throw input_error("its histograms do not fit its columns");
    std::map<std::string, Vector> figures;
    for (const char* name : {"min", "q1", "median", "q3", "max"})
        figures[name] = metrics.list<Vector>(name, std::ssize(names));

    Gallery gallery{
        "Number columns",
        "Rows in each bin, and a box from the first quartile to the third. Whiskers reach "
        "1.5 IQR further, or to the last value. Values past 10 IQR are left out."};
    for (Index j = 0; j < counts.rows() && std::ssize(gallery.plots) < most_drawn_columns; ++j) {
        if (std::isnan(ranges(j, 0))) continue;
        Series bins{.mark = Series::Mark::bins,
                    .y = {counts.row(j).begin(), counts.row(j).end()},
                    .group = 0};
        while (bins.y.size() > 1 && bins.y.back() == 0) bins.y.pop_back();
        for (const double edge : counting_from(0, std::ssize(bins.y) + 1))
            bins.x.push_back(std::lerp(ranges(j, 0), ranges(j, 1),
                                       edge / static_cast<double>(counts.columns())));
        const double q1 = figures["q1"][j];
        const double q3 = figures["q3"][j];
        const Series box{
            Series::Mark::box,
            {std::max(figures["min"][j], q1 - 1.5 * (q3 - q1)), q1, figures["median"][j], q3,
             std::min(figures["max"][j], q3 + 1.5 * (q3 - q1))}};
        gallery.plots.push_back(
            {names[j], Chart{{}, {"rows", Axis::Kind::whole_numbers}, {bins, box}}});
    }
    if (std::ssize(gallery.plots) == most_drawn_columns || counts.rows() < std::ssize(names))
        gallery.caption += fmt::format(" Only the first {} are drawn.", gallery.plots.size());
    return gallery;
}

Gallery category_gallery(const Record& metrics, const ColumnNames& names) {
    const auto levels = metrics.get<ColumnNames>("level_names");
    const auto owners = metrics.list<std::vector<Index>>("level_column", std::ssize(levels));
    const auto counts = metrics.list<Vector>("level_counts", std::ssize(levels));
    Gallery gallery{"Categories"};
    for (Index first = 0, end = 0; first < std::ssize(levels); first = end) {
        while (end < std::ssize(levels) && owners[end] == owners[first]) ++end;
        if (owners[first] < 0 || owners[first] >= std::ssize(names)) continue;
        if (std::ssize(gallery.plots) == most_drawn_categories) {
            gallery.caption = fmt::format("Only the first {} are drawn.", most_drawn_categories);
            break;
        }
        gallery.plots.push_back(ranked_bars(names[owners[first]], "rows",
                                            {levels.begin() + first, levels.begin() + end},
                                            {counts.begin() + first, counts.begin() + end}, 8));
    }
    return gallery;
}

/// Leaves out categorical and constant columns, which have no correlation.
void plot_correlation(const Matrix& all, const ColumnNames& names, Plots& plots) {
    std::vector<Index> kept;
    for (Index j = 0; j < std::min({all.rows(), all.columns(), std::ssize(names)}); ++j) {
        if (!std::isnan(all(j, j))) kept.push_back(j);
    }
    if (kept.size() < 2) return;
    HeatMap map{.values = Matrix(std::ssize(kept), std::ssize(kept)),
                .unit = "correlation",
                .is_signed = true};
    for (Index a = 0; a < std::ssize(kept); ++a) {
        map.down.names.push_back(names[kept[a]]);
        for (Index b = 0; b < std::ssize(kept); ++b) map.values(a, b) = all(kept[a], kept[b]);
    }
    map.across = map.down;
    plots.add({"Correlations", map});
}

void plot_missing(const Record& metrics, const ColumnNames& names, Plots& plots) {
    const auto missing = metrics.list<Vector>("missing", std::ssize(names));
    ColumnNames gappy;
    Vector counts;
    for (std::size_t j = 0; j < names.size(); ++j) {
        if (missing[j] == 0) continue;
        gappy.push_back(names[j]);
        counts.push_back(missing[j]);
    }
    plots.headline("columns with gaps", format_count(std::ssize(gappy)));
    if (!gappy.empty()) plots.add(ranked_bars("Missing values", "rows", gappy, counts));
}

/// Returns whether the maps show all columns, which then need no plots of their own.
bool plot_statistic_maps(const Record& metrics, Index columns, Plots& plots) {
    if (!metrics.contains("grid/cells")) return false;
    const auto grid = metrics.get<Grid>("grid");
    if (std::ssize(grid.cells) != columns || !has_maps(&grid)) return false;
    FieldSet fields{.title = "Each cell over all rows",
                    .names = {"mean", "standard deviation", "least", "most"}};
    for (const char* name : {"mean", "sd", "min", "max"})
        fields.values.append_row(metrics.list<Vector>(name, columns));
    plots.galleries.push_back(map_gallery(grid, fields));
    const auto missing = metrics.list<Vector>("missing", columns);
    if (std::ranges::count(missing, 0.0) < columns)
        plots.galleries.push_back(map_gallery(
            grid, {"Missing values", "", {"missing"}, Matrix(1, columns, missing), "rows"}));
    return std::ranges::count(grid.cells, Grid::no_cell) == 0;
}

}  // namespace

void plot_description(const Record& metrics, Plots& plots) {
    const auto names = metrics.get<ColumnNames>("columns");
    plots.headline("rows", format_count(metrics.get<Index>("rows")));
    plots.headline("columns", format_count(std::ssize(names)));
    plots.headline("complete rows",
                   percent(metrics.get<double>("complete_rows") / metrics.get<double>("rows")));
    if (plot_statistic_maps(metrics, std::ssize(names), plots) && !metrics.contains("crosstab"))
        return;
    if (metrics.contains("correlation"))
        plot_correlation(metrics.get<Matrix>("correlation"), names, plots);
    plot_missing(metrics, names, plots);
    if (metrics.contains("crosstab")) {
        const auto pair = metrics.list<ColumnNames>("crosstab_names", 2);
        plots.add(
            {"Contingency table",
             HeatMap{metrics.get<Matrix>("crosstab"),
                     {.title = pair[0], .names = metrics.get<ColumnNames>("crosstab_rows")},
                     {.title = pair[1], .names = metrics.get<ColumnNames>("crosstab_columns")},
                     "rows"}});
    }
    for (const Gallery& gallery :
         {number_gallery(metrics, names), category_gallery(metrics, names)}) {
        if (!gallery.plots.empty()) plots.galleries.push_back(gallery);
    }
}

}  // namespace shoal
