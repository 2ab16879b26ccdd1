#include "learn/plots/regression_plots.hpp"

#include <fmt/format.h>

#include <cmath>

#include "learn/plots/plot_parts.hpp"

namespace shoal {
namespace {

/// The sampled rows that have both a target and a prediction, in up to ten equal groups by the
/// prediction.
std::vector<std::vector<Index>> groups_by_prediction(const RowSample& sample) {
    std::vector<Index> rows;
    for (Index i = 0; i < sample.size(); ++i) {
        if (!std::isnan(sample.target[i]) && !std::isnan(sample.prediction[i])) rows.push_back(i);
    }
    std::ranges::stable_sort(rows, {}, [&](Index i) { return sample.prediction[i]; });
    constexpr Index fewest_rows = 20;
    const Index count = std::ssize(rows);
    std::vector<std::vector<Index>> groups(std::min<Index>(10, count / fewest_rows));
    for (Index at = 0; at < count && !groups.empty(); ++at)
        groups[at * std::ssize(groups) / count].push_back(rows[at]);
    return groups;
}

/// For each of those groups, the mean of `outcome` against the mean prediction. The error bars are
/// two standard errors, for an outcome whose variance is `variance` of the mean prediction.
Series means_by_prediction(const RowSample& sample, const std::function<double(Index)>& outcome,
                           const std::function<double(double)>& variance) {
    Series means{.group = 0};
    for (const std::vector<Index>& group : groups_by_prediction(sample)) {
        const auto size = static_cast<double>(group.size());
        double predicted = 0;
        double observed = 0;
        for (const Index i : group) {
            predicted += sample.prediction[i] / size;
            observed += outcome(i) / size;
        }
        means.x.push_back(predicted);
        means.y.push_back(observed);
        means.spread.push_back(2 * std::sqrt(variance(predicted) / size));
    }
    means.mark = Series::Mark::line;
    return means;
}

void plot_share_below(const RowSample& sample, double quantile, Plots& plots) {
    const auto shares_that_are = [&](auto compare) {
        return means_by_prediction(
            sample,
            [&](Index i) { return compare(sample.target[i], sample.prediction[i]) ? 1.0 : 0.0; },
            [&](double) { return quantile * (1 - quantile); });
    };
    const Series below = shares_that_are(std::less());
    const Series at_most = shares_that_are(std::less_equal());
    if (below.x.empty()) return;
    const Series aim{Series::Mark::guide, {below.x.front(), below.x.back()}, {quantile, quantile}};
    Chart chart{{"predicted quantile"}, {"share below"}, {aim, below}};
    const bool has_ties = at_most.y != below.y;
    if (has_ties) {
        chart.series.back().name = "below";
        chart.series.push_back(at_most);
        chart.series.back().name = "below or equal";
        chart.series.back().group = 1;
    }
    plots.add({"Share of rows below the prediction", chart,
               fmt::format("{} They are grouped by their prediction, and each counts once. The "
                           "dashed line at {:g} should {}.",
                           sample_caption(sample), quantile,
                           has_ties ? "lie between the curves" : "cross most bars")});
}

void plot_mean_counts(const RowSample& sample, Plots& plots) {
    const Series counts = means_by_prediction(
        sample, [&](Index i) { return sample.target[i]; }, [](double mean) { return mean; });
    if (counts.x.empty()) return;
    const Vector ends{counts.x.front(), counts.x.back()};
    plots.add(
        {"Mean count against the prediction",
         Chart{{"predicted mean"}, {"true mean"}, {{Series::Mark::guide, ends, ends}, counts}},
         fmt::format("{} They are grouped by their prediction, and each counts once. The "
                     "bars are two standard errors of Poisson noise.",
                     sample_caption(sample))});
}

}  // namespace

void plot_regression(const Record& metrics, const RowSample& sample, Plots& plots) {
    if (sample.target.empty() || sample.prediction.empty()) return;
    const bool is_quantile = metrics.contains("quantile");
    const bool is_count = metrics.contains("poisson_deviance");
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
    if (is_quantile) plot_share_below(sample, metrics.get<double>("quantile"), plots);
    if (is_count) plot_mean_counts(sample, plots);

    Chart fit{{"true"}, {"predicted"}, sampled_points(sample, pairs, {}, {})};
    fit.series.push_back({Series::Mark::guide, {least, most}, {least, most}});
    plots.add({"Predicted against true", fit,
               fmt::format("{} Predictions are on {} rows.", sample_caption(sample),
                           metrics.get<std::string>("scored_on"))});
    Chart left{{"predicted"}, {"true − predicted"}, sampled_points(sample, residuals, {}, {})};
    left.series.push_back({Series::Mark::guide, {least, most}, {0, 0}});
    plots.add({"Residuals", left,
               is_quantile ? fmt::format("{:g}% of them should lie below 0, at every prediction.",
                                         100 * metrics.get<double>("quantile"))
               : is_count  ? "A funnel is expected, since larger counts vary more."
                           : "A curve or a funnel here is something that the model misses."});
}

}  // namespace shoal
