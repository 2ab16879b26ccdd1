#include <fmt/format.h>

#include <cmath>

#include "learn/plots/plot_parts.hpp"
#include "methods/densities/kernel_sums.hpp"
#include "shoal/core/text.hpp"

namespace shoal {

namespace {

/// The density of one or two columns at a point, from the sampled rows alone.
double sampled_density(const KernelDensity::Model& model, const Matrix& rows,
                       std::span<const double> point) {
    double sum = 0;
    for (Index i = 0; i < rows.rows(); ++i) {
        double term = 1;
        for (Index j = 0; j < std::ssize(point); ++j) {
            const double gap = (point[j] - rows(i, j)) / model.bandwidth;
            term *= model.kernel == KernelDensity::Kernel::gaussian
                        ? std::exp(-gap * gap / 2)
                        : static_cast<double>(std::abs(gap) <= 0.5);
        }
        sum += term;
    }
    return sum / static_cast<double>(rows.rows()) /
           std::exp(densities::log_volume(model.kernel, model.bandwidth, std::ssize(point)));
}

Plot sampled_density_plot(const KernelDensity::Model& model, const Schema& schema,
                          const RowSample& sample) {
    const Index shown = std::min<Index>(schema.width(), 2);
    const Index bins = shown == 1 ? 300 : 36;
    Matrix edges(shown, bins + 1);
    for (Index j = 0; j < shown; ++j) {
        Vector values(sample.size());
        for (Index i = 0; i < sample.size(); ++i) values[i] = sample.features(i, j);
        const auto [least, most] = std::ranges::minmax(values);
        for (Index i = 0; i <= bins; ++i)
            edges(j, i) = std::lerp(least - model.bandwidth, most + model.bandwidth,
                                    static_cast<double>(i) / static_cast<double>(bins));
    }
    const auto middle = [&](Index j, Index i) { return (edges(j, i) + edges(j, i + 1)) / 2; };
    const std::string caption =
        fmt::format("{} Weights are left aside{}.", sample_caption(sample),
                    schema.width() > 2 ? ", and so are the other columns" : "");
    if (shown == 1) {
        Series line{.mark = Series::Mark::line, .group = 0};
        for (Index i = 0; i < bins; ++i)
            line.y.push_back(sampled_density(model, sample.features,
                                             std::array{line.x.emplace_back(middle(0, i))}));
        return {"Density", Chart{{schema.features[0].name}, {"density"}, {line}}, caption};
    }
    Matrix density(bins, bins);
    for (Index at = 0; at < bins * bins; ++at)
        density.data()[at] = sampled_density(
            model, sample.features, std::array{middle(0, at / bins), middle(1, at % bins)});
    return {"Density", density_map(density, edges, schema), caption};
}

}  // namespace

void KernelDensity::summarize(const Model& model, const Schema& schema, const Record& metrics,
                              Summary& summary) {
    summary.line(fmt::format("A {} kernel density of {} in {}, with the bandwidth {}, chosen by {}",
                             model.kernel == Kernel::box ? "box" : "Gaussian",
                             counted(model.rows.size(), "row"), counted(schema.width(), "column"),
                             format_real(model.bandwidth), metrics.get<std::string>("chosen_by")));
}

void KernelDensity::plot(const Model& model, const Schema& schema, const Record& metrics,
                         const RowSample& sample, Plots& plots) {
    plots.headline("bandwidth", brief(model.bandwidth));
    plots.headline("rows", format_count(model.rows.size()));
    if (sample.features.columns() == schema.width())
        plots.add(sampled_density_plot(model, schema, sample));
    if (!metrics.contains("bandwidths")) return;
    const auto bandwidths = metrics.get<Vector>("bandwidths");
    const auto likelihoods = metrics.list<Vector>("held_out_log_density", std::ssize(bandwidths));
    std::map<double, double> near;
    for (std::size_t i = 0; i < bandwidths.size(); ++i) {
        if (bandwidths[i] > model.bandwidth / 3 && bandwidths[i] < 9 * model.bandwidth)
            near[bandwidths[i]] = likelihoods[i];
    }
    Series line{.mark = Series::Mark::line, .group = 0};
    for (const auto& [bandwidth, likelihood] : near) {
        line.x.push_back(bandwidth);
        line.y.push_back(likelihood);
    }
    plots.add({"Choice of the bandwidth",
               Chart{{"bandwidth", Axis::Kind::logarithmic},
                     {"mean held-out log-density"},
                     {line, {Series::Mark::ring, {model.bandwidth}, {near[model.bandwidth]}}}}});
}

}  // namespace shoal
