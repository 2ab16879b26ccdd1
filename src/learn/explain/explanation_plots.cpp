#include <fmt/format.h>

#include <cmath>

#include "learn/explain/contribution_digest.hpp"
#include "learn/explain/explanation.hpp"
#include "learn/plots/plot_parts.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

constexpr Index most_explained_bars = 20;
constexpr Index most_drawn_classes = 8;

std::string largest_note(Index shown, Index all) {
    return shown < all ? fmt::format(" The largest {} of {}.", shown, counted(all, "column")) : "";
}

std::string first_classes_note(Index all) {
    return all > most_drawn_classes
               ? fmt::format(" The first {} of {} classes.", most_drawn_classes, all)
               : "";
}

Axis axis_of_column(const Explanation& all, const std::string& name,
                    std::vector<std::string> levels) {
    return {.title = name,
            .kind = all.is_date(name) ? Axis::Kind::dates : Axis::Kind::linear,
            .names = std::move(levels)};
}

void plot_importance(const Explanation& all, Plots& plots) {
    const Index count = std::ssize(all.columns);
    const auto importance = all.metrics.list<Vector>("importance", count);
    const auto deviations = all.metrics.list<Vector>("importance_sd", count);
    const auto loss = all.metrics.get<std::string>("loss");
    Bars bars{.axis = "rise in " + loss, .lists = {{}}};
    Listing listing{{{"column", "importance", "sd"}}};
    for (const Index j : largest_first(importance, most_explained_bars)) {
        bars.names.push_back(all.columns[j]);
        bars.lists[0].values.push_back(importance[j]);
        listing.rows.push_back({all.columns[j], brief(importance[j]), brief(deviations[j])});
    }
    plots.headline(loss + " with the columns intact",
                   brief(all.metrics.get<double>("intact_loss")));
    if (count > 0) plots.headline("most important column", bars.names.front());
    plots.add({"Permutation importance", bars,
               "How far the loss rises when a column takes its values from other rows." +
                   largest_note(std::ssize(bars.names), count)});
    plots.add({"Spread between the repeats", listing,
               fmt::format(
                   "The mean and the standard deviation of {}.",
                   counted(all.metrics.get<Matrix>("importance_by_repeat").columns(), "repeat"))});
}

Plot dependence_plot(const Explanation& all, const std::string& name) {
    const Explanation::Curve curve = all.curve(name);
    const Index classes = std::ssize(all.classes);
    // Of two probabilities, one says all.
    const Range drawn{classes == 2 ? 1 : 0, std::min(curve.means.columns(), most_drawn_classes)};
    Chart chart{
        axis_of_column(all, name, curve.is_category ? curve.labels : std::vector<std::string>()),
        {classes == 0   ? "mean prediction of " + all.target
         : classes == 2 ? "mean probability of " + all.classes[1]
                        : "mean probability"}};
    for (Index c = drawn.begin; c < drawn.end; ++c) {
        Series series{.mark = curve.is_category ? Series::Mark::points : Series::Mark::line,
                      .x = curve.grid,
                      .name = classes > 2 ? all.classes[c] : "",
                      .group = c - drawn.begin};
        for (Index i = 0; i < curve.means.rows(); ++i) series.y.push_back(curve.means(i, c));
        if (all.is_date(name)) series.labels = curve.labels;
        chart.series.push_back(std::move(series));
    }
    return {name, std::move(chart)};
}

/// On a scale of its own, a column with no effect would look as strong as any.
void share_y_axis(std::vector<Plot>& plots) {
    Vector values;
    for (const Plot& plot : plots) {
        for (const Series& series : std::get<Chart>(plot.drawing).series)
            std::ranges::copy_if(series.y, std::back_inserter(values),
                                 [](double y) { return std::isfinite(y); });
    }
    if (values.empty()) return;
    const auto [least, most] = std::ranges::minmax(values);
    for (Plot& plot : plots) std::get<Chart>(plot.drawing).y_covers = {least, most};
}

void plot_dependence(const Explanation& all, Plots& plots) {
    constexpr std::size_t most_large_plots = 8;
    constexpr std::size_t most_plots = 100;
    plots.headline("columns", format_count(std::ssize(all.columns)));
    Gallery gallery{"Partial dependence",
                    fmt::format("The mean {} when the column has this value in all rows.{}",
                                all.classes.empty()       ? "prediction"
                                : all.classes.size() == 2 ? "probability of " + all.classes[1]
                                                          : "probability",
                                first_classes_note(std::ssize(all.classes)))};
    for (const std::string& name :
         std::span(all.columns).first(std::min(all.columns.size(), most_plots)))
        gallery.plots.push_back(dependence_plot(all, name));
    share_y_axis(gallery.plots);
    if (all.columns.size() > most_plots)
        gallery.caption += fmt::format(" The first {} columns.", most_plots);
    if (all.columns.size() > most_large_plots) return plots.galleries.push_back(std::move(gallery));
    for (Plot& plot : gallery.plots) {
        plot.caption = gallery.caption;
        plots.add(std::move(plot));
    }
}

Gallery contribution_scatters(const Explanation& all, const Record& sample, Index score_count) {
    const auto rows = sample.get<std::vector<Index>>("rows");
    const auto columns = sample.get<std::vector<Index>>("columns");
    const auto scores = sample.list<std::vector<Index>>("score", std::ssize(columns));
    const Vector values = sample.at("values").to_vector<double>();
    const Vector contributions = sample.at("contributions").to_vector<double>();
    Gallery gallery{"Contributions against values",
                    fmt::format("For {}, what a column adds against its value. A row that lacks "
                                "the value is left out.{}",
                                counted(std::ssize(rows), "row"),
                                largest_note(std::ssize(columns), std::ssize(all.columns)))};
    for (std::size_t at = 0; at < columns.size(); ++at) {
        if (values.size() != rows.size() * columns.size() ||
            contributions.size() != values.size() ||
            !Range{0, std::ssize(all.columns)}.contains(columns[at]) ||
            !Range{0, score_count}.contains(scores[at]))
            throw input_error("the arrays of /sample do not fit together");
        Series points{.group = scores[at]};
        for (std::size_t i = 0; i < rows.size(); ++i) {
            points.x.push_back(values[i * columns.size() + at]);
            points.y.push_back(contributions[i * columns.size() + at]);
            points.labels.push_back(fmt::format("row {}", rows[i]));
        }
        std::vector<std::string> levels;
        Archive::loading_from(sample).optional(fmt::format("levels/{}", at), levels);
        const std::string& name = all.columns[columns[at]];
        const Axis axis = axis_of_column(all, name, std::move(levels));
        gallery.plots.push_back(
            {score_count > 1 ? fmt::format("{}, for {}", name, all.classes[scores[at]]) : name,
             Chart{axis, {"contribution"}, {points}}});
    }
    return gallery;
}

void plot_contributions(const Explanation& all, const Record& sample, Plots& plots) {
    const Matrix sizes = all.mean_contributions();
    const bool has_one = sizes.columns() == 1;
    const auto unit = all.metrics.get<std::string>("unit");
    Bars bars{.axis = "mean absolute contribution"};
    for (Index s = 0; s < std::min(sizes.columns(), most_drawn_classes); ++s)
        bars.lists.push_back({has_one ? "" : all.classes[s]});
    for (const Index j : largest_first(row_sums(sizes), most_explained_bars)) {
        bars.names.push_back(all.columns[j]);
        for (Index s = 0; s < std::ssize(bars.lists); ++s)
            bars.lists[s].values.push_back(sizes(j, s));
    }
    if (has_one) plots.headline("mean " + unit, brief(all.metrics.get<double>("baseline")));
    if (sizes.rows() > 0) plots.headline("most important column", bars.names.front());
    plots.add({"SHAP values", bars,
               fmt::format("How far a column moves {} from its mean, on average.{}{}",
                           has_one ? all.score_name(0) : fmt::format("the {} of a class", unit),
                           largest_note(std::ssize(bars.names), sizes.rows()),
                           first_classes_note(sizes.columns()))});
    if (sample.contains("contributions"))
        plots.galleries.push_back(contribution_scatters(all, sample, sizes.columns()));
}

}  // namespace

void plot_explanation(const Record& metrics, const Record& sample, Plots& plots) {
    const Explanation all(metrics);
    plots.headline("rows", format_count(metrics.get<Index>("rows")));
    switch (all.by) {
        case Explanation::By::permutation:
            return plot_importance(all, plots);
        case Explanation::By::dependence:
            return plot_dependence(all, plots);
        case Explanation::By::shap:
            return plot_contributions(all, sample, plots);
    }
}

}  // namespace shoal
