#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "learn/scores.hpp"
#include "learn/validation/nested.hpp"
#include "shoal/core/text.hpp"
#include "shoal/learn/cross_validation.hpp"

namespace shoal {
namespace {

/// All candidates if they fit a screen or two, and else the chosen one and those of least error.
std::vector<Index> candidates_to_show(const Vector& errors, Index best) {
    std::vector<Index> shown(errors.size());
    std::iota(shown.begin(), shown.end(), 0);
    std::ranges::stable_sort(shown, {}, [&](Index i) {
        return std::pair(i != best, std::isnan(errors[i]) ? HUGE_VAL : errors[i]);
    });
    shown.resize(std::min<std::size_t>(shown.size(), 2 * Summary::most_rows));
    std::ranges::sort(shown);
    return shown;
}

std::string reason_for_choice(const std::string& chosen_by) {
    if (chosen_by == "loss") return "has the least error";
    return chosen_by == "one-se" ? "is the first within one standard error of the least"
                                 : "has the highest " + chosen_by;
}

}  // namespace

void summarize_validation(const Model& model, const Record& metrics, Summary& summary) {
    using Words = std::vector<std::string>;
    const auto names = metrics.get<Words>("candidates");
    const auto errors = metrics.get<Vector>("cv_error");
    const auto best = metrics.get<Index>("best");
    const Words figures = metrics.contains("figures") ? metrics.get<Words>("figures") : Words();
    const Words failures = metrics.contains("failures") ? metrics.get<Words>("failures") : Words();
    Words lists{"cv_error", "standard_error"};
    lists.insert(lists.end(), figures.begin(), figures.end());
    const auto is_whole = [&](const std::string& list) {
        return metrics.at(list).size() == std::ssize(names);
    };
    if (!std::ranges::all_of(lists, is_whole) || best < 0 || best >= std::ssize(names))
        throw input_error("its metrics do not fit together");

    summary.line(fmt::format("Cross-validation of {} by {}", model.method(),
                             metrics.get<std::string>("folds")));
    summary.line();
    const std::vector<Index> shown = candidates_to_show(errors, best);
    std::vector<Summary::Cells> rows{
        {"candidate", metrics.get<std::string>("loss"), "standard error"}};
    rows[0].insert(rows[0].end(), figures.begin(), figures.end());
    for (const Index i : shown) {
        Summary::Cells& cells = rows.emplace_back(Summary::Cells{names[i]});
        for (const std::string& list : lists) {
            const double value = metrics.get<Vector>(list)[i];
            const char* gap =
                failures.size() == names.size() && !failures[i].empty() ? "failed" : "undefined";
            cells.push_back(!std::isnan(value)   ? format_real(value)
                            : list == "cv_error" ? gap
                                                 : "");
        }
        if (i == best && names.size() > 1) cells.emplace_back("*");
    }
    summary.table(rows);
    if (shown.size() < names.size())
        summary.line(fmt::format("  All {} are in /metrics/cv_error.",
                                 counted(std::ssize(names), "candidate")));
    const bool is_pooled = metrics.contains("pooled") && metrics.get<bool>("pooled");
    summary.line(is_pooled
                     ? "  The loss is that of all folds' test rows together."
                     : "  The loss is that of each fold's test rows, as a mean over the folds.");
    if (!figures.empty())
        summary.line(
            fmt::format("  {}: of the training rows, as a mean over the folds.", listed(figures)));
    summary.line();
    if (names.size() > 1)
        summary.line(fmt::format("* {} {}.", names[best],
                                 reason_for_choice(metrics.get<std::string>("chosen_by"))));
    if (model.schema().target && scored_on(metrics))
        summarize_scores(metrics, model.schema().target->levels, summary);
    if (names.size() > 1 || scored_on(metrics)) summary.line();
    summarize_nested(metrics, summary);
    summary.line("The saved model is fitted on all rows:");
    model.summarize(metrics.group("fit"), summary);
}

}  // namespace shoal
