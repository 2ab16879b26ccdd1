#include <fmt/format.h>

#include <cmath>

#include "algebra/dense.hpp"
#include "kernels/algebra/columns.hpp"
#include "kernels/algebra/projection.hpp"
#include "learn/scores.hpp"
#include "methods/linear/logistic_fit.hpp"
#include "methods/linear/terms.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

/// Stores a matrix with one row without that axis.
void serialize_by_score(Archive& archive, std::string_view name, Index scores, Matrix& matrix) {
    if (scores != 1) return archive(name, matrix);
    Vector row(matrix.values().begin(), matrix.values().end());
    archive(name, row);
    if (archive.loading()) matrix = Matrix(1, std::ssize(row), row);
}

linear::CoefficientTable table_of_score(const LogisticRegression::Model& model, Index score,
                                        bool tests) {
    linear::CoefficientTable table{
        {model.intercepts[score]},
        {model.standard_errors.row(score).begin(), model.standard_errors.row(score).end()}};
    std::ranges::copy(model.coefficients.row(score), std::back_inserter(table.estimates));
    table.no_intercept = model.no_intercept;
    if (tests) table.test_against_zero(HUGE_VAL);
    return table;
}

void store_tests(const LogisticRegression::Model& model, Record& metrics) {
    Matrix statistics;
    Matrix p_values;
    for (Index score = 0; score < model.coefficients.rows(); ++score) {
        const linear::CoefficientTable table = table_of_score(model, score, true);
        statistics.append_row(table.statistics);
        p_values.append_row(table.p_values);
    }
    Archive archive = Archive::saving_to(metrics);
    serialize_by_score(archive, "z_values", statistics.rows(), statistics);
    serialize_by_score(archive, "p_values", p_values.rows(), p_values);
}

std::string separation_notice(const std::vector<std::string>& terms) {
    return fmt::format(
        "perfect separation: some rows' classes are told with certainty{}, so the coefficients "
        "grow without bound, and they and "
        "their errors mean little. Give --ridge",
        terms.empty() ? "" : " by " + listed(terms, 8));
}

}  // namespace

void LogisticRegression::Options::describe(OptionList& options) {
    options.real("ridge", ridge, "Add this times the squared coefficients to the deviance")
        .at_least(0)
        .at_most(1e100)
        .called("L");
    options.integer("max-iter", max_iter, "Most steps").at_least(0);
    options.real("tol", tol, "Stop after a step that promises less than this share of the deviance")
        .at_least(0);
    options.flag("no-intercept", no_intercept, "Make all classes equally likely at the origin");
}

void LogisticRegression::Model::serialize(Archive& archive) {
    archive("classes_seen", seen);
    archive("terms", terms);
    linear::serialize_no_intercept(archive, no_intercept);
    if (seen.size() == 2) {
        intercepts.resize(1);
        archive("intercept", intercepts.front());
    } else {
        archive("intercept", intercepts);
    }
    serialize_by_score(archive, "coefficients", std::ssize(intercepts), coefficients);
    serialize_by_score(archive, "standard_errors", std::ssize(intercepts), standard_errors);
}

bool LogisticRegression::Model::fits(const Schema& schema) const {
    const Index scores = std::ssize(intercepts);
    const Index p = std::ssize(terms);
    return std::ssize(seen) == schema.classes() && std::ranges::count(seen, 1) > 0 &&
           (scores == schema.classes() || scores + 1 == schema.classes()) &&
           terms == linear::term_names(schema, no_intercept) && coefficients.rows() == scores &&
           coefficients.columns() == p && standard_errors.rows() == scores &&
           standard_errors.columns() == 1 + p && kernels::all_finite(coefficients.view()) &&
           kernels::all_finite({intercepts.data(), 1, scores});
}

Traits LogisticRegression::traits() {
    return {.name = "logistic",
            .purpose = "Logistic regression for two classes or more, with its coefficient table",
            .example = "--target y --ridge 1",
            .takes_categories = true,
            .needs_target = true,
            .heeds_only_predicts = true};
}

Footprint LogisticRegression::footprint(const Table& table, const Options& options) {
    if (table.schema().classes() == 0)
        throw input_error(
            "logistic needs classes as its --target. If its numbers are classes, give --task "
            "classification; if not, fit linear");
    if (table.schema().classes() == 1)
        throw input_error(
            fmt::format("the target {} has only one class", table.schema().target->name));
    const Index p = std::ssize(linear::term_names(table.schema(), options.no_intercept));
    return {.bytes = linear::logistic_bytes(table, p) + linear::term_block_bytes(table, p),
            .advice = linear::fewer_terms_advice(table.schema())};
}

LogisticRegression::Model LogisticRegression::fit(Context& context, const Table& table,
                                                  const Options& options, Record& metrics) {
    linear::LogisticSolution solution =
        linear::fit_logistic(context, *linear::TermTable(table, options.no_intercept), options);
    Model& model = solution.model;
    model.terms = linear::term_names(table.schema(), options.no_intercept);
    linear::report_dependent(model.terms, solution.kept, context.log, metrics);
    std::vector<std::string> separating;
    separating.reserve(solution.diverging.size());
    for (const Index j : solution.diverging) separating.push_back(model.terms[j]);
    if (solution.separated) {
        context.log.warn(separation_notice(separating));
    } else if (!solution.converged && options.max_iter > 0) {
        context.log.warn(fmt::format(
            "logistic regression had not converged after {}. Raise --max-iter, or give --ridge",
            counted(options.max_iter, "step")));
    }
    score_table(table, predictor(model, table.schema(), table.schema().precision, 0), "training",
                metrics);
    metrics.set("iterations", solution.iterations);
    metrics.set("converged", solution.converged);
    metrics.set("separated", solution.separated);
    metrics.set("separating", separating);
    metrics.set("deviance", solution.deviance);
    metrics.set("null_deviance", solution.null_deviance);
    metrics.set("ridge", options.ridge);
    if (options.ridge == 0) store_tests(model, metrics);
    return model;
}

RowMap LogisticRegression::predictor(const Model& model, const Schema& schema, Precision precision,
                                     Index /*memory*/) {
    const Index classes = schema.classes();
    Matrix slopes(classes - model.coefficients.rows(), model.coefficients.columns());
    Vector intercepts(slopes.rows());
    for (Index score = 0; score < model.coefficients.rows(); ++score) {
        slopes.append_row(model.coefficients.row(score));
        intercepts.push_back(model.intercepts[score]);
    }
    for (Index c = 0; c < classes; ++c)
        intercepts[c] = model.seen[c] != 0 ? intercepts[c] : -HUGE_VAL;
    const auto predict =
        [=, map = std::make_shared<kernels::AffineMap>(transposed(slopes), Vector(), intercepts)](
            const Block& block, const RowOutputs& out) {
            kernels::apply_map_in_double(*map, block.features, out.get<double>(0));
            for (Index i = 0; i < block.rows(); ++i)
                softmax(out.get<double>(0) + i * classes, classes);
        };
    return linear::on_columns({{raw_prediction(classes)}, predict}, schema, precision,
                              model.no_intercept);
}

void LogisticRegression::summarize(const Model& model, const Schema& schema, const Record& metrics,
                                   Summary& summary) {
    constexpr Index most_tables = 4;
    const std::vector<std::string>& classes = schema.target->levels;
    const auto ridge = metrics.get<double>("ridge");
    summary.line(fmt::format("Logistic regression of {} on {}{}, after {}{}", schema.target->name,
                             counted(std::ssize(model.terms), "term"),
                             ridge > 0 ? fmt::format(", with the ridge {}", ridge) : "",
                             counted(metrics.get<Index>("iterations"), "step"),
                             metrics.get<bool>("converged") ? "" : " (not converged)"));
    summary.line(fmt::format("Deviance {:.8g}; with {}, {:.8g}", metrics.get<double>("deviance"),
                             model.no_intercept ? "no terms" : "the intercept alone",
                             metrics.get<double>("null_deviance")));
    if (metrics.get<bool>("separated"))
        summary.line("Not a sound fit; " +
                     separation_notice(metrics.get<std::vector<std::string>>("separating")));

    const Index scores = model.coefficients.rows();
    const Index first = schema.classes() - scores;
    const std::string& reference = classes[std::ranges::find(model.seen, 1) - model.seen.begin()];
    for (Index score = 0; score < std::min(scores, most_tables); ++score) {
        summary.line();
        summary.line(
            first == 0
                ? fmt::format("The score of {}:", classes[score])
                : fmt::format("The log-odds of {} against {}:", classes[first + score], reference));
        table_of_score(model, score, ridge == 0).summarize(model.terms, "z", summary);
    }
    if (scores > most_tables) summary.line("  The other classes are in /model/coefficients.");
    summary.line();
    summarize_scores(metrics, classes, summary);
}

void LogisticRegression::plot(const Model& model, const Schema& schema, const Record& metrics,
                              const RowSample& /*sample*/, Plots& plots) {
    constexpr Index most_tables = 4;
    plots.headline("terms", format_count(std::ssize(model.terms)));
    const Index scores = model.coefficients.rows();
    for (Index score = 0; score < std::min(scores, most_tables); ++score) {
        plots.add({"Coefficients for " + schema.target->levels[schema.classes() - scores + score],
                   table_of_score(model, score, metrics.get<double>("ridge") == 0)
                       .listing(model.terms, "z"),
                   metrics.get<bool>("separated")
                       ? "Not a sound fit: the classes are perfectly separated."
                       : ""});
    }
}

}  // namespace shoal
