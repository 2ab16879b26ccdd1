// The summary and the plots of a nested cross-validation.

#include <fmt/format.h>

#include <cmath>

#include "learn/plots/headlines.hpp"
#include "learn/plots/plot_parts.hpp"
#include "learn/validation/nested.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

struct OuterResults {
    explicit OuterResults(const Record& metrics)
        : errors(metrics.get<Vector>("nested_fold_error")),
          inner_errors(metrics.list<Vector>("nested_inner_error", folds())),
          chosen(metrics.list<std::vector<std::string>>("nested_best_candidate", folds())),
          mean(metrics.get<double>("nested_error")),
          standard_error(metrics.get<double>("nested_standard_error")),
          loss(metrics.get<std::string>("loss")),
          has_choice(metrics.at("candidates").size() > 1) {}

    Index folds() const { return std::ssize(errors); }

    Vector errors;
    Vector inner_errors;
    std::vector<std::string> chosen;
    double mean;
    double standard_error;
    std::string loss;
    bool has_choice;
};

std::string loss_or_undefined(double loss) {
    return std::isnan(loss) ? "undefined" : format_real(loss);
}

/// The header, and a line for each of the first outer folds.
std::vector<Summary::Cells> outer_fold_lines(const OuterResults& outer) {
    std::vector<Summary::Cells> lines{{"outer fold", "chosen", "inner loss", "outer loss"}};
    for (Index fold = 0; fold < std::min(outer.folds(), Summary::most_rows); ++fold) {
        lines.push_back({std::to_string(fold), outer.chosen[fold],
                         loss_or_undefined(outer.inner_errors[fold]),
                         loss_or_undefined(outer.errors[fold])});
    }
    if (outer.has_choice) return lines;
    for (Summary::Cells& cells : lines) cells = {cells.front(), cells.back()};
    return lines;
}

/// Empty if those lines have all folds.
std::string note_on_further_folds(const OuterResults& outer) {
    if (outer.folds() <= Summary::most_rows) return "";
    return fmt::format("All {} are in /metrics/nested_fold_error.",
                       counted(outer.folds(), "outer fold"));
}

}  // namespace

void summarize_nested(const Record& metrics, Summary& summary) {
    if (!metrics.contains("nested_error")) return;
    const OuterResults outer(metrics);
    summary.line(fmt::format("Nested cross-validation repeats the whole choice inside {}",
                             metrics.get<std::string>("nested_folds")));
    summary.line();
    summary.table(outer_fold_lines(outer), outer.has_choice ? "<<>" : "<>");
    if (const std::string note = note_on_further_folds(outer); !note.empty())
        summary.line("  " + note);
    summary.line();
    summary.line(
        fmt::format("The nested {} is {}{}. {}", outer.loss, loss_or_undefined(outer.mean),
                    std::isnan(outer.standard_error)
                        ? ""
                        : ", with a standard error of " + format_real(outer.standard_error),
                    outer.has_choice ? "Its test rows had no say in the choice."
                                     : "With one candidate, that is a plain cross-validation."));
    summary.line();
}

void headline_nested_error(const Record& metrics, Plots& plots) {
    if (!metrics.contains("nested_error")) return;
    const OuterResults outer(metrics);
    const bool has_error = !std::isnan(outer.standard_error);
    lead_with(
        {{"nested " + outer.loss,
          brief(outer.mean) + (has_error ? fmt::format(" ± {:.2g}", outer.standard_error) : ""),
          "the mean loss of outer folds, whose test rows had no say in the choice"}},
        "of the outer folds", plots);
}

void plot_nested(const Record& metrics, Plots& plots) {
    if (!metrics.contains("nested_error")) return;
    const OuterResults outer(metrics);
    const Vector folds = counting_from(0, outer.folds());
    const auto last = static_cast<double>(outer.folds() - 1);
    Chart chart{{"outer fold", Axis::Kind::whole_numbers},
                {outer.loss},
                {{Series::Mark::guide, {0, last}, {outer.mean, outer.mean}},
                 {Series::Mark::points, folds, outer.errors, "on its test rows", 0, outer.chosen}}};
    std::string caption = fmt::format("By {}. The dashed line is the nested error.",
                                      metrics.get<std::string>("nested_folds"));
    if (outer.has_choice) {
        chart.series.push_back({Series::Mark::points, folds, outer.inner_errors,
                                "on the inner folds that chose it", 1, outer.chosen});
        caption +=
            " Each outer fold tests the candidate that it chose. The inner errors tend to lie "
            "lower, since the choice went by them.";
    }
    plots.add({"Nested cross-validation", chart, caption});
    if (outer.has_choice)
        plots.add({"What the outer folds chose", Listing{outer_fold_lines(outer)},
                   note_on_further_folds(outer)});
}

}  // namespace shoal
