#include "learn/validation/ranking.hpp"

#include <fmt/format.h>

#include "core/text.hpp"

namespace shoal {
namespace {

/// The first of the least, or -1 if all are NaN.
Index least_of(const Vector& values) {
    Index least = -1;
    for (Index i = 0; i < std::ssize(values); ++i) {
        if (!std::isnan(values[i]) && (least < 0 || values[i] < values[least])) least = i;
    }
    return least;
}

/// Returns the name of the figure that decides, if one does.
std::string store_figures(const std::vector<Standing>& standings, Record& metrics) {
    std::map<std::string, Vector> lists;
    std::vector<std::string> names;
    std::string decisive;
    for (std::size_t candidate = 0; candidate < standings.size(); ++candidate) {
        for (const Figure& figure : standings[candidate].figures) {
            const auto [list, is_new] = lists.try_emplace(figure.name, standings.size(), NAN);
            list->second[candidate] = figure.value;
            if (is_new) names.push_back(figure.name);
            if (figure.decides) decisive = figure.name;
        }
    }
    for (const auto& [name, values] : lists) metrics.set(name, values);
    if (!names.empty()) metrics.set("figures", names);
    return decisive;
}

void report_failures(const Grid& grid, const std::vector<Standing>& standings, Log& log,
                     Record& metrics) {
    std::vector<std::string> failures;
    failures.reserve(standings.size());
    for (const Standing& standing : standings) failures.push_back(standing.failure);
    const Index fitted = std::ranges::count(failures, "");
    if (fitted == 0)
        throw input_error(
            fmt::format("{} cannot be fitted on a fold: {}", grid.name(0), failures.front()));
    for (Index candidate = 0; candidate < grid.size(); ++candidate) {
        if (!failures[candidate].empty())
            log.warn(fmt::format("{} cannot be fitted, and is left out: {}", grid.name(candidate),
                                 failures[candidate]));
    }
    if (fitted < grid.size()) metrics.set("failures", failures);
}

}  // namespace

FoldMean::FoldMean(std::span<const double> values) {
    Vector known(values.begin(), values.end());
    std::erase_if(known, [](double value) { return std::isnan(value); });
    if (known.empty()) return;
    const auto count = static_cast<double>(known.size());
    mean = 0;
    for (const double value : known) mean += value;
    mean /= count;
    double squares = 0;
    for (const double value : known) squares += (value - mean) * (value - mean);
    if (count > 1 && std::isfinite(squares))
        standard_error = std::sqrt(squares / (count - 1) / count);
}

std::vector<Standing> standings_of(std::span<const Outcome> outcomes, Index folds, Log& log) {
    std::vector<Standing> standings(std::ssize(outcomes) / folds);
    std::map<std::string, Index> warnings;
    for (const Outcome& outcome : outcomes) {
        Standing& standing = standings[outcome.task / folds];
        standing.errors.push_back(outcome.error);
        if (standing.failure.empty()) standing.failure = outcome.failure;
        for (std::size_t i = 0; i < outcome.figures.size(); ++i) {
            if (i == standing.figures.size())
                standing.figures.emplace_back(outcome.figures[i]).value = 0;
            standing.figures[i].value += outcome.figures[i].value / static_cast<double>(folds);
        }
        for (const std::string& warning : outcome.warnings) ++warnings[warning];
    }
    for (Standing& standing : standings) {
        if (!standing.failure.empty()) standing.figures.clear();
    }
    constexpr Index most_shown = 10;
    Index shown = 0;
    for (const auto& [warning, count] : warnings) {
        if (++shown <= most_shown)
            log.warn(fmt::format("in {} of {}: {}", format_count(count),
                                 counted(std::ssize(outcomes), "fit"), warning));
    }
    if (shown > most_shown)
        log.warn(fmt::format("the fits gave {}", counted(shown - most_shown, "more warning")));
    return standings;
}

Index rank_candidates(const Grid& grid, const std::vector<Standing>& standings,
                      ValidationOptions::Rule rule, Log& log, Record& metrics) {
    report_failures(grid, standings, log, metrics);
    Matrix errors;
    Vector means;
    Vector spreads;
    for (const Standing& standing : standings) {
        errors.append_row(standing.errors);
        const FoldMean own(standing.failure.empty() ? standing.errors : Vector());
        means.push_back(own.mean);
        spreads.push_back(own.standard_error);
    }
    Index best = least_of(means);
    if (best < 0)
        throw input_error(
            "no fold has a loss: its test rows have no weight or, for the AUC, only one class. Use "
            "fewer folds");
    if (const Index blank =
            std::ranges::count_if(errors.row(best), [](double error) { return std::isnan(error); });
        blank > 0)
        log.warn(fmt::format(
            "the mean leaves out {} with no loss, for lack of test rows or of a second class",
            counted(blank, "fold")));

    std::string chosen_by = store_figures(standings, metrics);
    if (!chosen_by.empty()) {
        if (rule != ValidationOptions::Rule::best)
            log.warn(fmt::format("--rule has no say here, since the {} decides", chosen_by));
        auto merits = metrics.get<Vector>(chosen_by);
        for (double& merit : merits) merit = -merit;
        best = least_of(merits);
    } else if (rule == ValidationOptions::Rule::one_standard_error && !std::isnan(spreads[best])) {
        best =
            std::ranges::find_if(
                means, [bar = means[best] + spreads[best]](double mean) { return mean <= bar; }) -
            means.begin();
        chosen_by = "one-se";
    } else if (rule != ValidationOptions::Rule::best) {
        log.warn("--rule one-se needs more than one fold. The least error decides");
    }
    // The rule goes to an edge on purpose, and only the least error can lie beyond one.
    const Index least = chosen_by == "one-se" ? least_of(means) : best;
    if (const auto edges = grid.edges_at(least); !edges.empty())
        log.warn(fmt::format(
            "the best candidate lies at the edge of its grid, at {}. A better one may lie beyond",
            listed(edges)));

    grid.describe(metrics);
    metrics.set("fold_error", errors);
    metrics.set("cv_error", means);
    metrics.set("standard_error", spreads);
    metrics.set("best", best);
    metrics.set("best_candidate", grid.name(best));
    metrics.set("best_error", means[best]);
    metrics.set("chosen_by", chosen_by.empty() ? std::string("loss") : chosen_by);
    return best;
}

}  // namespace shoal
