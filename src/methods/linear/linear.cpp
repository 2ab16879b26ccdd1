#include "shoal/methods/linear.hpp"

#include <fmt/format.h>

#include <cmath>

#include "kernels/algebra/columns.hpp"
#include "kernels/algebra/householder.hpp"
#include "kernels/algebra/projection.hpp"
#include "learn/memory_plan.hpp"
#include "learn/scores.hpp"
#include "methods/linear/dual_ridge.hpp"
#include "methods/linear/terms.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

struct LinearSolution {
    LinearRegression::Model model;
    std::vector<Index> kept;
    Record metrics;

    void serialize(Archive& archive) {
        archive("model", model);
        archive("kept", kept);
        archive("metrics", metrics);
    }
};

double squared_length(std::span<const double> values) {
    return kernels::dot(values.data(), values.data(), std::ssize(values));
}

Vector with_intercept(const LinearRegression::Model& model) {
    Vector all{model.intercept};
    all.insert(all.end(), model.coefficients.begin(), model.coefficients.end());
    return all;
}

linear::Estimates estimates_of(const linear::Factor& factor,
                               const LinearRegression::Options& options, Precision precision) {
    const linear::LeastSquares problem(factor, options.ridge, precision, options.no_intercept);
    const Index p = factor.terms();

    // The coefficients' covariance is s² inverse(R'R), and the intercept's variance follows from
    // it.
    const Matrix inverse = problem.inverse();
    Vector variances(1 + p, NAN);
    Vector through_means(inverse.columns());
    for (const Index j : problem.kept) {
        variances[1 + j] = squared_length(inverse.row(j));
        kernels::add_scaled(problem.means[j], inverse.row(j).data(), through_means.data(),
                            inverse.columns());
    }
    if (!options.no_intercept) variances[0] = 1 / factor.weight() + squared_length(through_means);
    return {.intercept = problem.intercept,
            .coefficients = problem.coefficients,
            .kept = problem.kept,
            .variances = std::move(variances),
            .rss = factor.rss(problem.intercept, problem.coefficients),
            .weight = factor.weight(),
            .centred_squares = factor.squares(true)[p],
            .raw_squares = factor.squares(false)[p]};
}

LinearSolution solution_of(const linear::Estimates& fit, const LinearRegression::Options& options) {
    const double ridge = options.ridge;
    const double n = fit.weight;
    const double rss = fit.rss;
    double parameters = options.no_intercept ? 0 : 1;
    for (const Index j : fit.kept) parameters += 1 - ridge * fit.variances[1 + j];
    const double freedom = n - parameters > 1e-9 * n ? n - parameters : 0;
    const double variance = freedom > 0 ? rss / freedom : NAN;
    LinearSolution solution{{.intercept = fit.intercept,
                             .coefficients = fit.coefficients,
                             .no_intercept = options.no_intercept},
                            fit.kept};
    for (const double own : fit.variances)
        solution.model.standard_errors.push_back(std::sqrt(variance * own));

    const bool is_constant = fit.centred_squares <= 1e-28 * fit.raw_squares;
    const double met = !options.no_intercept || rss <= 1e-28 * fit.raw_squares ? 1 : 0;
    const double r2 = is_constant ? met : 1 - rss / fit.centred_squares;
    Record& metrics = solution.metrics;
    metrics.set("mse", rss / n);
    metrics.set("r2", r2);
    metrics.set("adjusted_r2", freedom > 0 ? 1 - (1 - r2) * (n - 1) / freedom : NAN);
    metrics.set("residual_sd", std::sqrt(variance));
    metrics.set("residual_df", freedom);
    metrics.set("ridge", ridge);
    if (ridge > 0) return solution;
    linear::CoefficientTable table{with_intercept(solution.model), solution.model.standard_errors};
    table.test_against_zero(freedom);
    metrics.set("t_values", table.statistics);
    metrics.set("p_values", table.p_values);
    return solution;
}

Index factor_bytes(const Table& table, Index terms) {
    return reduction_bytes(table, linear::Factor::size_for(terms)) + 48 * terms * terms +
           linear::factoring_bytes(table, terms);
}

/// Collective.
LinearSolution solve_linear(Context& context, const Table& terms,
                            const LinearRegression::Options& options, Precision precision) {
    const Communicator& ranks = terms.communicator();
    if (linear::suits_dual_ridge(terms.rows(), terms.columns(), options.ridge)) {
        if (const auto fit = linear::dual_ridge(terms, options.ridge, options.no_intercept,
                                                !context.only_predicts))
            return ranks.from_root([&] { return solution_of(*fit, options); });
        const Index needed =
            ranks.combined(factor_bytes(terms, terms.columns()), Communicator::Operation::max);
        if (needed > context.spare_memory + linear::dual_ridge_bytes(terms.rows(), terms.columns()))
            throw lack_of_memory(
                fmt::format("with columns of such unequal sizes or rows so alike, this ridge needs "
                            "{} more on a rank. Raise --ridge or --memory, or standardize the "
                            "columns if no step does",
                            format_size(needed - context.spare_memory)));
    }
    std::optional<linear::Factor> factor;
    Loop loop(context, "QR", factor, 1);
    if (!factor) {
        const PassProgress progress(context.log, terms.team(), "QR");
        factor = linear::factors_of(terms).front();
        loop.step(1);
    }
    return ranks.from_root(
        [&] { return solution_of(estimates_of(*factor, options, precision), options); });
}

linear::CoefficientTable stored_table(const LinearRegression::Model& model, const Record& metrics) {
    linear::CoefficientTable table{.estimates = with_intercept(model),
                                   .standard_errors = model.standard_errors,
                                   .no_intercept = model.no_intercept};
    if (metrics.get<double>("ridge") > 0) return table;
    table.statistics = metrics.get<Vector>("t_values");
    table.p_values = metrics.get<Vector>("p_values");
    return table;
}

}  // namespace

void LinearRegression::Options::describe(OptionList& options) {
    options.real("ridge", ridge, "Add this times the squared coefficients to the RSS")
        .at_least(0)
        .at_most(1e300)
        .called("L");
    options.flag("no-intercept", no_intercept, "Fit through the origin");
}

void LinearRegression::Model::serialize(Archive& archive) {
    archive("intercept", intercept);
    archive("coefficients", coefficients);
    archive("standard_errors", standard_errors);
    archive("terms", terms);
    linear::serialize_no_intercept(archive, no_intercept);
}

bool LinearRegression::Model::fits(const Schema& schema) const {
    return schema.target && schema.classes() == 0 &&
           terms == linear::term_names(schema, no_intercept) &&
           coefficients.size() == terms.size() && standard_errors.size() == 1 + terms.size() &&
           std::isfinite(intercept) &&
           kernels::all_finite({coefficients.data(), 1, std::ssize(terms)});
}

Traits LinearRegression::traits() {
    return {.name = "linear",
            .purpose = "Least squares or ridge regression, with its coefficient table",
            .example = "--target y",
            .takes_categories = true,
            .needs_target = true,
            .always_regresses = true,
            .heeds_only_predicts = true};
}

Footprint LinearRegression::footprint(const Table& table, const Options& options) {
    if (!table.schema().target || table.schema().classes() > 0)
        throw input_error("linear needs a number as its --target. For classes, fit logistic");
    const Index p = std::ssize(linear::term_names(table.schema(), options.no_intercept));
    return {.bytes = (linear::suits_dual_ridge(table.rows(), p, options.ridge)
                          ? linear::dual_ridge_bytes(table.rows(), p)
                          : factor_bytes(table, p)) +
                     linear::term_block_bytes(table, p),
            .passes = 1,
            .advice = linear::fewer_terms_advice(table.schema()),
            .has_shortcut = true,
            .bytes_for_folds = linear::fold_factors_bytes(table, p)};
}

LinearRegression::Model LinearRegression::fit(Context& context, const Table& table,
                                              const Options& options, Record& metrics) {
    LinearSolution solution = solve_linear(context, *linear::TermTable(table, options.no_intercept),
                                           options, table.schema().precision);
    solution.model.terms = linear::term_names(table.schema(), options.no_intercept);
    metrics = solution.metrics;
    metrics.set("scored_on", std::string("training"));
    metrics.set("scored_rows", table.rows());
    linear::report_dependent(solution.model.terms, solution.kept, context.log, metrics);
    if (metrics.get<double>("residual_df") == 0 && !context.only_predicts)
        context.log.warn(
            "the rows, or their weights, add up to no more than the terms, so there are no "
            "standard errors");
    return solution.model;
}

RowMap LinearRegression::predictor(const Model& model, const Schema& schema, Precision precision,
                                   Index /*memory*/) {
    const auto line = std::make_shared<kernels::AffineMap>(
        Matrix(std::ssize(model.coefficients), 1, model.coefficients), Vector(),
        Vector{model.intercept});
    const auto predict = [line](const Block& block, const RowOutputs& out) {
        kernels::apply_map_in_double(*line, block.features, out.get<double>(0));
    };
    return linear::on_columns({{raw_prediction(0)}, predict}, schema, precision,
                              model.no_intercept);
}

void LinearRegression::summarize(const Model& model, const Schema& schema, const Record& metrics,
                                 Summary& summary) {
    const auto ridge = metrics.get<double>("ridge");
    summary.line(fmt::format("Linear regression of {} on {}{}", schema.target->name,
                             counted(std::ssize(model.terms), "term"),
                             ridge > 0 ? fmt::format(", with the ridge {}", ridge) : ""));
    stored_table(model, metrics).summarize(model.terms, "t", summary);
    if (const auto dependent = metrics.get<std::vector<std::string>>("dependent");
        !dependent.empty())
        summary.line("  Dependent on earlier terms: " + listed(dependent));
    summary.line();
    summarize_scores(metrics, {}, summary);
    if (metrics.get<double>("residual_df") == 0) return;
    summary.line(
        fmt::format("Residual standard error {} on {:.6g} degrees of freedom, adjusted R² {:.4f}",
                    format_real(metrics.get<double>("residual_sd")),
                    metrics.get<double>("residual_df"), metrics.get<double>("adjusted_r2")));
}

void LinearRegression::plot(const Model& model, const Schema& /*schema*/, const Record& metrics,
                            const RowSample& /*sample*/, Plots& plots) {
    plots.headline("terms", format_count(std::ssize(model.terms)));
    plots.add({"Coefficients", stored_table(model, metrics).listing(model.terms, "t")});
}

}  // namespace shoal
