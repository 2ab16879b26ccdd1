#include "shoal/methods/spline.hpp"

#include <fmt/format.h>

#include <bit>
#include <cmath>

#include "learn/memory_plan.hpp"
#include "learn/plots/plot_parts.hpp"
#include "learn/scores.hpp"
#include "methods/spline/smoother.hpp"
#include "shoal/core/text.hpp"
#include "statistics/column_summaries.hpp"
#include "statistics/moments.hpp"
#include "table/rows/sampling.hpp"
#include "table/views.hpp"

namespace shoal {
namespace {

using spline::IntervalSums;
using spline::Smoother;

constexpr Index most_knots = 4096;

/// The knots, rescaled to [0, 1]: the distinct values of x, or a sample chosen by their hashes if
/// there are too many. Values within rounding of each other share a knot.
Vector choose_knots(const Table& table, const ColumnSummary& x) {
    const auto hashes = [](const Block& block, double* keys) {
        for (Index i = 0; i < block.rows(); ++i)
            keys[i] = block.weight(i) > 0
                          ? static_cast<double>(
                                mix(std::bit_cast<std::uint64_t>(block.features(i, 0) + 0.0)))
                          : HUGE_VAL;
    };
    Matrix values = fetch_rows(table, least_rows(table, most_knots, hashes));
    std::ranges::sort(values.values());
    constexpr double least_gap = 1e-9;
    Vector knots{0};
    for (const double value : values.values()) {
        const double share = (value - x.least) / (x.most - x.least);
        if (share > knots.back() + least_gap && share < 1 - least_gap) knots.push_back(share);
    }
    knots.push_back(1);
    return knots;
}

/// The range of log10(penalty) to search, for knots on [0, 1] and a total weight of 1. It runs from
/// a curve that nearly interpolates to one that is nearly straight.
constexpr double least_exponent = -24;
constexpr double most_exponent = 5;

double exponent_for_df(const Smoother& smoother, double df) {
    double low = least_exponent;
    double high = most_exponent + 4;
    for (int halving = 0; halving < 45; ++halving) {
        const double middle = (low + high) / 2;
        (smoother.fit(std::pow(10.0, middle)).df > df ? low : high) = middle;
    }
    return (low + high) / 2;
}

double gcv_of(const Smoother::Fit& fit, double rows) {
    return fit.df < rows - 0.5 ? fit.rss / std::pow(1 - fit.df / rows, 2) : HUGE_VAL;
}

/// A coarse search from the smooth end, and then finer ones around the best.
double exponent_by_gcv(const Smoother& smoother, double rows) {
    double best = most_exponent;
    double least = HUGE_VAL;
    const auto consider = [&](double exponent) {
        const double score = gcv_of(smoother.fit(std::pow(10.0, exponent)), rows);
        if (!(score < least * (1 - 1e-9))) return;
        least = score;
        best = exponent;
    };
    for (int step = 0; step <= 2 * (most_exponent - least_exponent); ++step)
        consider(most_exponent - step / 2.0);
    for (int halving = 2; halving < 8; ++halving) {
        for (const double exponent :
             {best + std::ldexp(1.0, -halving), best - std::ldexp(1.0, -halving)})
            consider(exponent);
    }
    return best;
}

using SplineState = WithMetrics<SmoothingSpline::Model>;

SplineState smooth(const Table& table, const SmoothingSpline::Options& options) {
    column_moments(table);
    const ColumnSummary x = column_summaries(table, {.needs_weight = true}).front();
    const ColumnMoments y = column_moments(TargetTable(table));
    SplineState state;
    if (x.least == x.most) {
        state.model = {{x.least}, y.mean, {0}};
        state.metrics.set("df", 1.0);
        state.metrics.set("penalty", 0.0);
        return state;
    }
    const double span = x.most - x.least;
    const Vector knots = choose_knots(table, x);
    if (options.df > static_cast<double>(knots.size()))
        throw input_error(fmt::format("--df is {}, but there are only {}", *options.df,
                                      counted(std::ssize(knots), "knot")));
    const Vector sums = reduce_to_root(
        table, std::ssize(knots) * IntervalSums::size, [&](const Block& block, Partial partial) {
            for (Index i = 0; i < block.rows(); ++i) {
                if (block.weight(i) == 0) continue;
                const double share = (block.features(i, 0) - x.least) / span;
                const auto next = std::ranges::upper_bound(knots, share);
                IntervalSums::add(next == knots.end() ? 0 : (share - next[-1]) / (*next - next[-1]),
                                  block.target[i] - y.mean[0], block.weight(i) / y.weight,
                                  &partial[(next - knots.begin() - 1) * IntervalSums::size]);
            }
        });
    return table.communicator().from_root([&] {
        const Smoother smoother(knots, sums);
        // GCV counts rows, not weights. If a weight counted as repeats of a row, each copy would
        // predict the others, and GCV would favour interpolation.
        const auto rows = static_cast<double>(x.count);
        // The log10 of the factor from the rescaled problem's penalty to the user's.
        const double unit = std::log10(y.weight) + 3 * std::log10(span);
        const double exponent = options.penalty ? std::clamp(std::log10(*options.penalty) - unit,
                                                             least_exponent, most_exponent + 4)
                                : options.df    ? exponent_for_df(smoother, *options.df)
                                                : exponent_by_gcv(smoother, rows);
        const Smoother::Fit fit = smoother.fit(std::pow(10.0, exponent));
        state.model = smoother.curve_of(fit);
        for (double& knot : state.model.knots) knot = x.least + knot * span;
        for (double& value : state.model.values) value += y.mean[0];
        for (double& slope : state.model.slopes) slope /= span;
        state.metrics.set("df", fit.df);
        state.metrics.set("penalty", options.penalty.value_or(std::pow(10.0, exponent + unit)));
        if (std::isfinite(gcv_of(fit, rows))) state.metrics.set("gcv", gcv_of(fit, rows));
        return state;
    });
}

}  // namespace

void SmoothingSpline::Options::describe(OptionList& options) {
    options
        .real("penalty", penalty,
              "The weight of the integrated squared second derivative. Default: by generalised "
              "cross-validation")
        .at_least(0);
    options.real("df", df, "Choose the penalty that gives these effective degrees of freedom")
        .at_least(2);
}

double SmoothingSpline::Model::at(double x) const {
    const Index next = std::ranges::upper_bound(knots, x) - knots.begin();
    const Index i = std::max<Index>(next - 1, 0);
    const double step = x - knots[i];
    if (next == 0 || next == std::ssize(knots)) return values[i] + slopes[i] * step;
    const double t = step / (knots[next] - knots[i]);
    const double chord = (values[next] - values[i]) / (knots[next] - knots[i]);
    return values[i] + step * (slopes[i] + t * (3 * chord - 2 * slopes[i] - slopes[next] +
                                                t * (slopes[i] + slopes[next] - 2 * chord)));
}

void SmoothingSpline::Model::serialize(Archive& archive) {
    archive("knots", knots);
    archive("values", values);
    archive("slopes", slopes);
}

bool SmoothingSpline::Model::fits(const Schema& schema) const {
    return schema.target && schema.classes() == 0 && schema.width() == 1 && !knots.empty() &&
           values.size() == knots.size() && slopes.size() == knots.size() &&
           std::ranges::is_sorted(knots);
}

Traits SmoothingSpline::traits() {
    return {.name = "spline",
            .purpose = "A natural cubic smoothing spline of one column",
            .example = "--columns age --target wage --df 6",
            .needs_target = true,
            .always_regresses = true,
            .plots_features = true,
            .most_columns = 1};
}

Footprint SmoothingSpline::footprint(const Table& table, const Options& options) {
    if (options.penalty && options.df) throw input_error("give only one of --penalty and --df");
    if (!table.schema().target || table.schema().classes() > 0)
        throw input_error("spline needs a number as its --target");
    return {reduction_bytes(table, most_knots * IntervalSums::size) + (Index{4} << 20), 6};
}

SmoothingSpline::Model SmoothingSpline::fit(Context& context, const Table& table,
                                            const Options& options, Record& metrics) {
    const auto state = in_one_step(context, "spline", [&] { return smooth(table, options); });
    metrics = state.metrics;
    if (const auto df = metrics.get<double>("df"); std::abs(df - options.df.value_or(df)) > 0.01)
        context.log.warn(fmt::format(
            "the values lie too close together for more than {:.4g} degrees of freedom", df));
    score_table(table, predictor(state.model, table.schema(), table.schema().precision, 0),
                "training", metrics);
    return state.model;
}

RowMap SmoothingSpline::predictor(const Model& model, const Schema& /*schema*/,
                                  Precision /*precision*/, Index /*memory*/) {
    return {{raw_prediction(0)}, [&model](const Block& block, const RowOutputs& out) {
                for (Index i = 0; i < block.rows(); ++i)
                    out.get<double>(0)[i] = model.at(block.features(i, 0));
            }};
}

void SmoothingSpline::summarize(const Model& model, const Schema& schema, const Record& metrics,
                                Summary& summary) {
    summary.line(fmt::format(
        "A smoothing spline of {} on {}, with {}: {:.4g} degrees of freedom, at the penalty {}",
        schema.target->name, schema.features[0].name, counted(std::ssize(model.knots), "knot"),
        metrics.get<double>("df"), format_real(metrics.get<double>("penalty"))));
    if (metrics.contains("gcv"))
        summary.line("The test MSE by generalised cross-validation: " +
                     format_real(metrics.get<double>("gcv")));
    summarize_scores(metrics, {}, summary);
}

void SmoothingSpline::plot(const Model& model, const Schema& schema, const Record& metrics,
                           const RowSample& sample, Plots& plots) {
    constexpr Index steps = 400;
    plots.headline("degrees of freedom", brief(metrics.get<double>("df")));
    Matrix pairs;
    for (Index i = 0; i < sample.features.rows() && !sample.target.empty(); ++i)
        pairs.append_row(std::array{sample.features(i, 0), sample.target[i]});
    Chart chart{
        {schema.features[0].name}, {schema.target->name}, sampled_points(sample, pairs, {}, {})};
    Series line{.mark = Series::Mark::line, .group = 5};
    for (const double step : counting_from(0, steps + 1))
        line.y.push_back(model.at(
            line.x.emplace_back(std::lerp(model.knots.front(), model.knots.back(), step / steps))));
    chart.series.push_back(line);
    plots.add({"The spline", chart, pairs.empty() ? "" : sample_caption(sample)});
}

}  // namespace shoal
