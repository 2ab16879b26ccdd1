#include <fmt/format.h>

#include <cmath>

#include "learn/plots/plot_parts.hpp"
#include "learn/plots/score_plots.hpp"
#include "learn/validation/nested.hpp"
#include "shoal/core/text.hpp"
#include "shoal/learn/cross_validation.hpp"

namespace shoal {
namespace {

/// One option's values along a plot's axis: to scale if they are numbers, else evenly spaced.
struct ParameterAxis {
    ParameterAxis(std::string key, std::vector<std::string> texts)
        : values(std::move(texts)), axis{std::move(key)} {
        for (const std::string& text : values) {
            if (const auto number = parse_real(text)) places.push_back(*number);
        }
        if (places.size() < values.size() || places.empty()) {
            places = counting_from(0, size());
            axis.names = values;
            return;
        }
        const auto [least, most] = std::ranges::minmax(places);
        if (least > 0 && most >= 50 * least) {
            axis.kind = Axis::Kind::logarithmic;
        } else if (least == 0 && size() > 2 && most >= 50 * second_least()) {
            places = counting_from(0, size());  // 0 has no logarithm
            axis.names = values;
        } else if (std::ranges::all_of(places, [](double x) { return x == std::floor(x); })) {
            axis.kind = Axis::Kind::whole_numbers;
        }
    }

    Index size() const { return std::ssize(values); }
    double second_least() const {
        Vector sorted = places;
        std::ranges::sort(sorted);
        return sorted[1];
    }

    std::vector<std::string> values;
    Axis axis;
    Vector places;
};

/// The candidates as a table: the last option across, and all others down.
struct CandidateLayout {
    explicit CandidateLayout(const Record& metrics)
        : names(metrics.get<std::vector<std::string>>("candidates")), across("candidate", names) {
        for (Index i = 0; metrics.contains(fmt::format("grid/{}/key", i)); ++i) {
            const Record axis = metrics.group(fmt::format("grid/{}", i));
            axes.emplace_back(axis.get<std::string>("key"),
                              axis.get<std::vector<std::string>>("values"));
        }
        if (!axes.empty()) across = axes.back();
        if (across.size() == 0 || std::ssize(names) % across.size() != 0)
            throw input_error("its grid does not fit its candidates");
    }

    Index lines() const { return std::ssize(names) / across.size(); }
    std::string name_of_line(Index line) const {
        const std::string& name = names[line * across.size()];
        return lines() > 1 ? name.substr(0, name.rfind(", ")) : "";
    }

    std::vector<std::string> names;
    std::vector<ParameterAxis> axes;
    ParameterAxis across;
};

Chart candidate_curves(const CandidateLayout& grid, const std::string& title, const Vector& values,
                       const Vector& spreads, Index best) {
    constexpr Index most_lines = 8;
    const Index width = grid.across.size();
    std::vector<Index> order(width);
    std::ranges::copy(counting_from(0, width), order.begin());
    std::ranges::stable_sort(order, {}, [&](Index j) { return grid.across.places[j]; });

    Chart chart{grid.across.axis, {title}};
    for (Index line = 0; line < grid.lines(); ++line) {
        if (grid.lines() > most_lines && line != best / width) continue;
        Series series{.mark = Series::Mark::line,
                      .name = grid.name_of_line(line),
                      .group = std::ssize(chart.series)};
        for (const Index j : order) {
            series.x.push_back(grid.across.places[j]);
            series.y.push_back(values[line * width + j]);
            if (!spreads.empty()) series.spread.push_back(spreads[line * width + j]);
        }
        chart.series.push_back(series);
    }
    chart.series.push_back(
        {Series::Mark::ring, {grid.across.places[best % width]}, {values[best]}});
    return chart;
}

}  // namespace

void plot_validation(const Model& model, const Record& metrics, const RowSample& sample,
                     Plots& plots) {
    const CandidateLayout grid(metrics);
    const Index count = std::ssize(grid.names);
    const auto errors = metrics.list<Vector>("cv_error", count);
    const auto spreads = metrics.list<Vector>("standard_error", count);
    const auto best = metrics.get<Index>("best");
    const auto folds = metrics.get<Matrix>("fold_error");
    if (best < 0 || best >= count || folds.rows() != count)
        throw input_error("its metrics do not fit together");
    const std::string loss = "test " + metrics.get<std::string>("loss");

    const std::string chosen =
        fmt::format("The ring marks the chosen candidate, {}.", grid.names[best]);
    if (count > 1) {
        plots.add({"Cross-validated error", candidate_curves(grid, loss, errors, spreads, best),
                   fmt::format("By {}, with one standard error each way. {}",
                               metrics.get<std::string>("folds"), chosen)});
    }
    if (grid.axes.size() == 2) {
        plots.add(
            {"The grid",
             HeatMap{.values = Matrix(grid.lines(), grid.across.size(), errors),
                     .down = {.title = grid.axes[0].axis.title, .names = grid.axes[0].values},
                     .across = {.title = grid.across.axis.title, .names = grid.across.values},
                     .unit = loss,
                     .chosen = std::pair(best / grid.across.size(), best % grid.across.size())},
             "The frame marks the chosen candidate."});
    }
    for (const std::string& name : metrics.contains("figures") && count > 1
                                       ? metrics.get<std::vector<std::string>>("figures")
                                       : std::vector<std::string>()) {
        plots.add({name + " of each candidate",
                   candidate_curves(grid, name, metrics.list<Vector>(name, count), {}, best),
                   "Of the training rows, as a mean over the folds."});
    }
    if (count == 1 && folds.columns() > 1 && folds.columns() <= 1000) {
        const Series each{.x = counting_from(0, folds.columns()),
                          .y = {folds.row(0).begin(), folds.row(0).end()},
                          .group = 0};
        const Series mean{Series::Mark::guide, {0, each.x.back()}, {errors[0], errors[0]}};
        plots.add({"Each fold", Chart{{"fold", Axis::Kind::whole_numbers}, {loss}, {each, mean}},
                   "The dashed line is their mean."});
    }

    plot_nested(metrics, plots);

    if (model.schema().target) plot_scores(metrics, model.schema().target->levels, sample, plots);
    headline_validation_loss(metrics, errors[best], spreads[best], plots);
    headline_nested_error(metrics, plots);
    if (count > 1) plots.headlines.insert(plots.headlines.begin(), {"chosen", grid.names[best]});
    if (metrics.contains("adjusted_rand"))
        plots.headline("adjusted Rand index", brief(metrics.get<double>("adjusted_rand")));

    // The refitted model's headlines describe training rows, and would be mistaken for test
    // results. Keep only its plots.
    Plots own;
    model.plot(metrics.group("fit"), sample, own);
    for (Plot& plot : own.plots) {
        plot.title += " (fitted on all rows)";
        plots.add(std::move(plot));
    }
}

}  // namespace shoal
