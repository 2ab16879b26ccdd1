#include "learn/validation/ranking.hpp"

#include <fmt/format.h>

#include "shoal/core/text.hpp"

namespace shoal {
namespace {

/// The index of the first minimum, or -1 if all values are NaN.
Index least_of(const Vector& values) {
    Index least = -1;
    for (Index i = 0; i < std::ssize(values); ++i) {
        if (!std::isnan(values[i]) && (least < 0 || values[i] < values[least])) least = i;
    }
    return least;
}

/// Stores each criterion's values. Returns the name of the criterion that decides, if any.
std::string store_figures(const std::vector<CandidateScore>& candidate_scores, Record& metrics) {
    std::map<std::string, Vector> lists;
    std::vector<std::string> names;
    std::string decisive;
    for (std::size_t candidate = 0; candidate < candidate_scores.size(); ++candidate) {
        for (const Criterion& figure : candidate_scores[candidate].figures) {
            const auto [list, is_new] =
                lists.try_emplace(figure.name, candidate_scores.size(), NAN);
            list->second[candidate] = figure.value;
            if (is_new) names.push_back(figure.name);
            if (figure.decides) decisive = figure.name;
        }
    }
    for (const auto& [name, values] : lists) metrics.set(name, values);
    if (!names.empty()) metrics.set("figures", names);
    return decisive;
}

void report_failures(const ParameterGrid& grid, const std::vector<CandidateScore>& candidate_scores,
                     Log& log, Record& metrics) {
    std::vector<std::string> failures;
    failures.reserve(candidate_scores.size());
    for (const CandidateScore& candidate_score : candidate_scores)
        failures.push_back(candidate_score.failure);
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

constexpr const char* why_undefined =
    "R² needs test rows whose targets differ, the AUC two classes, the precision a row that is "
    "predicted to be in the class, and the recall one that is";

void report_undefined(const ParameterGrid& grid,
                      const std::vector<CandidateScore>& candidate_scores,
                      const Vector& fold_weights, const Vector& means, Index best, Log& log) {
    for (Index candidate = 0; candidate < grid.size(); ++candidate) {
        if (candidate_scores[candidate].failure.empty() && std::isnan(means[candidate]))
            log.warn(fmt::format("{} has no loss on any fold, and is left out: {}",
                                 grid.name(candidate), why_undefined));
    }
    if (!candidate_scores[best].pooled)
        warn_of_blank_folds(candidate_scores[best].errors, fold_weights, "fold", log);
}

}  // namespace

FoldMean::FoldMean(std::span<const double> values, std::span<const double> weights) {
    std::vector<std::pair<double, double>> known;
    const double largest = weights.empty() ? 1 : std::ranges::max(weights);
    for (std::size_t at = 0; at < values.size(); ++at) {
        const double weight = weights.empty() ? 1 : weights[at] / largest;
        if (!std::isnan(values[at]) && weight > 0) known.emplace_back(values[at], weight);
    }
    if (known.empty()) return;
    double total = 0;
    mean = 0;
    for (const auto& [value, weight] : known) {
        mean += weight * value;
        total += weight;
    }
    mean /= total;
    double squares = 0;
    for (const auto& [value, weight] : known) squares += std::pow(weight * (value - mean), 2);
    const auto count = static_cast<double>(known.size());
    if (count > 1 && std::isfinite(squares))
        standard_error = std::sqrt(squares * count / (count - 1)) / total;
}

std::vector<CandidateScore> score_candidates(std::span<const Outcome> outcomes, Index folds) {
    std::vector<CandidateScore> candidate_scores(std::ssize(outcomes) / folds);
    for (Index at = 0; at < std::ssize(outcomes); ++at) {
        const Outcome& outcome = outcomes[at];
        CandidateScore& candidate_score = candidate_scores[at / folds];
        candidate_score.errors.push_back(outcome.error);
        if (candidate_score.failure.empty()) candidate_score.failure = outcome.failure;
        for (std::size_t i = 0; i < outcome.figures.size(); ++i) {
            if (i == candidate_score.figures.size())
                candidate_score.figures.emplace_back(outcome.figures[i]).value = 0;
            candidate_score.figures[i].value +=
                outcome.figures[i].value / static_cast<double>(folds);
        }
    }
    for (CandidateScore& candidate_score : candidate_scores) {
        if (!candidate_score.failure.empty()) candidate_score.figures.clear();
    }
    return candidate_scores;
}

void log_warnings_of(std::span<const Outcome> outcomes, std::string_view noun, Log& log) {
    std::map<std::string, Index> warnings;
    for (const Outcome& outcome : outcomes) {
        for (const std::string& warning : outcome.warnings) ++warnings[warning];
    }
    constexpr Index most_shown = 10;
    Index shown = 0;
    for (const auto& [warning, count] : warnings) {
        if (++shown <= most_shown)
            log.warn(fmt::format("in {} of {}: {}", format_count(count),
                                 counted(std::ssize(outcomes), noun), warning));
    }
    if (shown > most_shown)
        log.warn(fmt::format("the {}s gave {}", noun, counted(shown - most_shown, "more warning")));
}

void warn_of_blank_folds(const Vector& errors, const Vector& fold_weights, std::string_view noun,
                         Log& log) {
    Index blank = 0;
    for (std::size_t fold = 0; fold < errors.size(); ++fold)
        blank +=
            std::isnan(errors[fold]) && (fold_weights.empty() || fold_weights[fold] > 0) ? 1 : 0;
    if (blank > 0)
        log.warn(fmt::format("the mean leaves out {} with no test rows or no loss: {}",
                             counted(blank, noun), why_undefined));
}

Index rank_candidates(const ParameterGrid& grid,
                      const std::vector<CandidateScore>& candidate_scores,
                      const Vector& fold_weights, ValidationOptions::Rule rule, Log& log,
                      Record& metrics) {
    report_failures(grid, candidate_scores, log, metrics);
    Matrix errors;
    Vector means;
    Vector spreads;
    for (const CandidateScore& candidate_score : candidate_scores) {
        errors.append_row(candidate_score.errors);
        const FoldMean own(candidate_score.failure.empty() ? candidate_score.errors : Vector(),
                           fold_weights);
        means.push_back(candidate_score.pooled.value_or(own.mean));
        spreads.push_back(candidate_score.pooled ? NAN : own.standard_error);
    }
    Index best = least_of(means);
    if (best < 0)
        throw input_error(fmt::format("no fold has a loss: {}. Use fewer folds, or another --loss",
                                      why_undefined));
    report_undefined(grid, candidate_scores, fold_weights, means, best, log);

    std::string chosen_by = store_figures(candidate_scores, metrics);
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
        log.warn(
            "--rule one-se needs more than one fold with a loss of its own. The least error "
            "decides");
    }

    grid.describe(metrics);
    metrics.set("fold_error", errors);
    metrics.set("cv_error", means);
    metrics.set("standard_error", spreads);
    metrics.set("pooled", candidate_scores[best].pooled.has_value());
    metrics.set("best", best);
    metrics.set("best_candidate", grid.name(best));
    metrics.set("best_error", means[best]);
    metrics.set("chosen_by", chosen_by.empty() ? std::string("loss") : chosen_by);
    return best;
}

void warn_of_grid_edges(const ParameterGrid& grid, const Record& metrics, Log& log) {
    // The one-SE rule may pick an edge of the grid on purpose, so test the least error instead.
    const Index least = metrics.get<std::string>("chosen_by") == "one-se"
                            ? least_of(metrics.get<Vector>("cv_error"))
                            : metrics.get<Index>("best");
    if (const auto edges = grid.edges_at(least); !edges.empty())
        log.warn(fmt::format(
            "the best candidate lies at the edge of its grid, at {}. A better one may lie beyond",
            listed(edges)));
}

}  // namespace shoal
