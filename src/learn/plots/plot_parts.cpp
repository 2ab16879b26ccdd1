#include "learn/plots/plot_parts.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "learn/plots/grid_plots.hpp"
#include "shoal/core/text.hpp"

namespace shoal {

Vector counting_from(double first, Index count) {
    Vector numbers(count);
    std::iota(numbers.begin(), numbers.end(), first);
    return numbers;
}

std::vector<std::string> numbered(const std::string& prefix, Index count) {
    std::vector<std::string> names(count);
    for (Index i = 0; i < count; ++i) names[i] = prefix + std::to_string(i);
    return names;
}

std::string brief(double value) {
    if (std::isnan(value)) return "–";
    const double size = std::abs(value);
    return size >= 1e3 && size < 1e7 ? format_count(std::llround(value))
                                     : fmt::format("{:.4g}", value + 0.0);
}

std::string percent(double share) {
    if (std::isnan(share)) return "–";
    return fmt::format("{:.{}f}%", 100 * share, share > 0 && share < 0.01 ? 2 : 1);
}

Series curve(Vector values, double first, std::string name, Index group) {
    Vector steps = counting_from(first, std::ssize(values));
    return {Series::Mark::line, std::move(steps), std::move(values), std::move(name), group};
}

Plot ranked_bars(std::string title, std::string axis, const std::vector<std::string>& names,
                 const Vector& values, std::size_t most_bars) {
    std::vector<std::size_t> order(std::min(names.size(), values.size()));
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(
        order, {}, [&](std::size_t j) { return std::isnan(values[j]) ? 0 : -std::abs(values[j]); });
    const std::string caption =
        order.size() > most_bars
            ? fmt::format("The largest {} of {}.", most_bars, format_count(std::ssize(order)))
            : "";
    order.resize(std::min(order.size(), most_bars));
    Bars bars{.axis = std::move(axis), .lists = {{}}};
    for (const std::size_t j : order) {
        bars.names.push_back(names[j]);
        bars.lists[0].values.push_back(values[j]);
    }
    return {std::move(title), std::move(bars), caption};
}

Plot learning_curves(std::string title, std::string steps, std::string loss,
                     const Record& metrics) {
    Chart chart{{std::move(steps), Axis::Kind::whole_numbers},
                {std::move(loss)},
                {curve(metrics.get<Vector>("training_curve"), 0, "training rows")}};
    if (!metrics.contains("validation_curve")) return {std::move(title), chart};
    const Series held = curve(metrics.get<Vector>("validation_curve"), 0, "validation rows", 1);
    chart.series.push_back(held);
    if (const auto least = std::ranges::min_element(held.y); least != held.y.end())
        chart.series.push_back({Series::Mark::ring, {held.x[least - held.y.begin()]}, {*least}});
    return {std::move(title), chart, "The ring marks the model that is kept."};
}

std::vector<Series> sampled_points(const RowSample& sample, const Matrix& places,
                                   const Vector& groups, const std::vector<std::string>& names) {
    std::map<Index, Series> by_group;
    for (Index i = 0; i < places.rows(); ++i) {
        const bool is_known =
            !groups.empty() && groups[i] >= 0 && groups[i] < static_cast<double>(names.size());
        const Index unknown = groups.empty() ? 0 : Series::no_group;
        const Index group = is_known ? static_cast<Index>(groups[i]) : unknown;
        Series& series = by_group[group];
        series.group = group;
        if (is_known) series.name = names[group];
        series.x.push_back(places(i, 0));
        series.y.push_back(places.columns() > 1 ? places(i, 1)
                                                : static_cast<double>(sample.rows[i]));
        series.labels.push_back(fmt::format("row {}", sample.rows[i]));
    }
    std::vector<Series> all;
    all.reserve(by_group.size());
    for (auto& [group, series] : by_group) all.push_back(std::move(series));
    return all;
}

std::string sample_caption(const RowSample& sample) {
    const bool is_all = sample.size() > 0 && sample.rows.back() == sample.size() - 1;
    return fmt::format("{} {}.", is_all ? "All" : "A sample of", counted(sample.size(), "row"));
}

void plot_sampled_scores(const RowSample& sample, const Schema& schema, const std::string& prefix,
                         Plots& plots) {
    if (sample.scores.empty()) return;
    const KnownLabel label =
        schema.classes() > 0 ? KnownLabel{schema.target->name, schema.target->levels, sample.target}
                             : sample.label.value_or(KnownLabel());
    const bool is_plane = sample.scores.columns() > 1;
    plots.add({"Scores",
               Chart{{prefix + '0'},
                     is_plane ? Axis{prefix + '1'} : Axis{"row", Axis::Kind::whole_numbers},
                     sampled_points(sample, sample.scores, label.codes, label.levels),
                     is_plane},
               sample_caption(sample) +
                   (label.codes.empty() ? "" : fmt::format(" Coloured by {}.", label.name))});
}

Plot loading_map(const Matrix& loadings, const Schema& schema, const std::string& prefix) {
    constexpr Index most_columns = 30;
    const Index shown = std::min<Index>(loadings.rows(), 8);
    Matrix by_column(loadings.columns(), shown);
    std::vector<std::pair<double, Index>> ranked;
    for (Index j = 0; j < loadings.columns(); ++j) {
        double largest = 0;
        for (Index i = 0; i < shown; ++i)
            largest = std::fmax(largest, std::abs(by_column(j, i) = loadings(i, j)));
        ranked.emplace_back(loadings.columns() > most_columns ? -largest : 0, j);
    }
    std::ranges::sort(ranked);
    ranked.resize(std::min(loadings.columns(), most_columns));
    std::ranges::sort(ranked, {}, &std::pair<double, Index>::second);

    HeatMap map{.across = {.names = numbered(prefix, shown)}, .unit = "loading", .is_signed = true};
    for (const auto& [size, j] : ranked) {
        map.values.append_row(by_column.row(j));
        map.down.names.push_back(label_of_feature(schema, j));
    }
    return {"Loadings", map,
            loadings.columns() > most_columns
                ? fmt::format("The {} of {} with the largest loadings.", most_columns,
                              counted(loadings.columns(), "column"))
                : ""};
}

HeatMap density_map(const Matrix& density, const Matrix& edges, const Schema& schema) {
    const Index bins = density.rows();
    HeatMap map{
        Matrix(bins, bins), {schema.features[1].name}, {schema.features[0].name}, "density"};
    const auto middle = [&](Index column, Index bin) {
        return brief(edges(column, bin) / 2 + edges(column, bin + 1) / 2);
    };
    for (Index i = 0; i < bins; ++i) {
        map.across.names.push_back(middle(0, i));
        map.down.names.push_back(middle(1, bins - 1 - i));
        for (Index j = 0; j < bins; ++j) map.values(i, j) = density(j, bins - 1 - i);
    }
    return map;
}

}  // namespace shoal
