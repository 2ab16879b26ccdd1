#include "learn/plots/score_plots.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "algebra/dense.hpp"
#include "learn/plots/plot_parts.hpp"
#include "learn/scores.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

using Names = std::vector<std::string>;

void plot_predictions(const RowSample& sample, const std::string& kind, Plots& plots) {
    Matrix pairs;
    Matrix residuals;
    double least = HUGE_VAL;
    double most = -HUGE_VAL;
    for (Index i = 0; i < sample.size(); ++i) {
        pairs.append_row(std::array{sample.target[i], sample.prediction[i]});
        residuals.append_row(
            std::array{sample.prediction[i], sample.target[i] - sample.prediction[i]});
        least = std::fmin(least, sample.prediction[i]);
        most = std::fmax(most, sample.prediction[i]);
    }
    const std::string caption =
        fmt::format("{} Predictions are on {} rows.", sample_caption(sample), kind);
    Chart fit{{"true"}, {"predicted"}, sampled_points(sample, pairs, {}, {})};
    fit.series.push_back({Series::Mark::guide, {least, most}, {least, most}});
    plots.add({"Predicted against true", fit, caption});
    Chart left{{"predicted"}, {"true − predicted"}, sampled_points(sample, residuals, {}, {})};
    left.series.push_back({Series::Mark::guide, {least, most}, {0, 0}});
    plots.add({"Residuals", left, "A curve or a funnel here is something that the model misses."});
}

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

void plot_roc(const Matrix& curves, const Names& classes, Plots& plots) {
    constexpr Index most_named = 8;
    const Index first_class = std::ssize(classes) - curves.rows();
    if (first_class < 0 || curves.columns() < 2) return;
    Vector rates = counting_from(0, curves.columns());
    for (double& rate : rates) rate /= static_cast<double>(curves.columns() - 1);
    rates.insert(rates.begin(), 0);

    // Of many classes, only the lowest curves can be told apart.
    std::vector<std::pair<double, Index>> areas;
    for (Index c = 0; c < curves.rows(); ++c) {
        const double area = std::accumulate(curves.row(c).begin(), curves.row(c).end(), 0.0);
        if (!std::isnan(area)) areas.emplace_back(curves.rows() > most_named ? area : 0, c);
    }
    std::ranges::sort(areas);
    areas.resize(std::min<Index>(std::ssize(areas), most_named));

    Chart chart{
        {"false positive rate"}, {"true positive rate"}, {{Series::Mark::guide, {0, 1}, {0, 1}}}};
    for (const auto& [area, c] : areas) {
        Vector found{0};
        found.insert(found.end(), curves.row(c).begin(), curves.row(c).end());
        chart.series.push_back({Series::Mark::line, rates, found, classes[first_class + c],
                                std::ssize(chart.series) - 1});
    }
    plots.add({"ROC curve", chart,
               curves.rows() > most_named
                   ? fmt::format("The {} lowest curves of {}, each class against the rest.",
                                 areas.size(), curves.rows())
               : curves.rows() > 1 ? "Each class against the rest."
                                   : ""});
}

}  // namespace

void plot_scores(const Record& metrics, const Names& classes, const RowSample& sample,
                 Plots& plots) {
    if (!scored_on(metrics)) return;
    const auto kind = metrics.get<std::string>("scored_on");
    const auto lead_with = [&](const std::vector<Plots::Headline>& headlines) {
        plots.headlines.insert(plots.headlines.begin(), headlines.begin(), headlines.end());
    };
    if (classes.empty()) {
        lead_with({{kind + " MSE", brief(metrics.get<double>("mse"))},
                   {kind + " R²", brief(metrics.get<double>("r2"))}});
        if (!sample.target.empty() && !sample.prediction.empty())
            plot_predictions(sample, kind, plots);
        return;
    }
    if (metrics.contains("auc")) lead_with({{"AUC", brief(metrics.get<double>("auc"))}});
    lead_with({{kind + " error", percent(metrics.get<double>("error"))},
               {"log loss", brief(metrics.get<double>("log_loss"))}});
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
    if (metrics.contains("roc")) plot_roc(metrics.get<Matrix>("roc"), classes, plots);
}

}  // namespace shoal
