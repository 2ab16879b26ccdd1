#include "learn/plots/score_plots.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "learn/plots/class_curve_plots.hpp"
#include "learn/plots/headlines.hpp"
#include "learn/plots/plot_parts.hpp"
#include "learn/plots/regression_plots.hpp"
#include "learn/scores.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

using Names = std::vector<std::string>;

void plot_class_scores(const Record& metrics, const Names& classes, Plots& plots) {
    constexpr Index most_classes = 12;
    const Index count = std::ssize(classes);
    const auto f1 = metrics.list<Vector>("f1", count);
    std::vector<Index> shown(count);
    std::iota(shown.begin(), shown.end(), 0);
    if (count > most_classes) std::ranges::stable_sort(shown, {}, [&](Index c) { return f1[c]; });
    shown.resize(std::min(count, most_classes));

    Bars bars{.axis = "score"};
    Listing all{{{"class"}}};
    for (const Index c : shown) bars.names.push_back(classes[c]);
    for (const std::string& name : classes) all.rows.push_back({name});
    for (const char* name : {"precision", "recall", "f1"}) {
        const auto values = metrics.list<Vector>(name, count);
        Bars::List& list = bars.lists.emplace_back(Bars::List{name});
        for (const Index c : shown) list.values.push_back(values[c]);
        all.rows[0].emplace_back(name);
        for (Index c = 0; c < count; ++c)
            all.rows[1 + c].push_back(fmt::format("{:.3f}", values[c]));
    }
    if (count <= most_classes) return plots.add({"Scores of each class", bars});
    plots.add({"Scores of the weakest classes", bars,
               fmt::format("The {} of {} with the least F1.", most_classes, format_count(count))});
    plots.add({"Scores of each class", all});
}

}  // namespace

void plot_scores(const Record& metrics, const Names& classes, const RowSample& sample,
                 Plots& plots) {
    if (!scored_on(metrics)) return;
    const auto kind = metrics.get<std::string>("scored_on");
    lead_with(named_scores(metrics), "on " + kind + " rows", plots);
    note_on_headlines(fmt::format("On {}.", scored_rows_in_words(metrics)), plots);
    if (classes.empty()) return plot_regression(metrics, sample, plots);
    if (metrics.contains("confusion")) {
        plots.add(
            {"Confusion table",
             HeatMap{metrics.get<Matrix>("confusion"),
                     {.title = "true", .names = classes},
                     {.title = "predicted", .names = classes},
                     is_real(metrics.at("confusion").type()) ? "weight" : "rows"},
             fmt::format("Of {}.", counted(metrics.get<Index>("scored_rows"), kind + " row"))});
        plot_class_scores(metrics, classes, plots);
    }
    plot_class_curves(metrics, classes, plots);
}

void headline_validation_loss(const Record& metrics, double loss, double standard_error,
                              Plots& plots) {
    const auto name = metrics.get<std::string>("loss");
    std::erase_if(plots.headlines, [&](const Plots::Headline& headline) {
        return headline.name.starts_with(name + " on ");
    });
    const bool is_pooled = metrics.contains("pooled") && metrics.get<bool>("pooled");
    const std::string rows = is_pooled ? "all folds together" : "mean of the folds";
    const bool has_error = !std::isnan(standard_error);
    plots.headlines.insert(
        plots.headlines.begin(),
        {fmt::format("{}, {}", name, rows),
         brief(loss) + (has_error ? fmt::format(" ± {:.2g}", standard_error) : "")});
    explain_figure(rows,
                   is_pooled ? "one loss for the test rows of all folds"
                             : fmt::format("the loss on each fold's test rows, averaged{}",
                                           has_error ? ", ± one standard error" : ""),
                   plots);
}

}  // namespace shoal
