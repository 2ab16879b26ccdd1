#include "learn/validation/candidate_results.hpp"

#include <fmt/format.h>

#include "learn/scores.hpp"
#include "learn/validation/group_plan.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

/// Shortcuts know no other loss for a fold.
bool is_usual_loss(std::optional<LossFunction> loss, const Traits& traits, const Schema& schema) {
    return loss == loss_for(traits, schema, std::nullopt);
}

/// Collective. Scores each candidate on the predictions of all folds together, if the loss needs
/// it.
void pool_losses(const Validation& validation, const Table& table, const Folds& folds,
                 CandidateResults& results) {
    if (!validation.loss || !validation.pools(folds)) return;
    for (Index candidate = 0; candidate < validation.grid.size(); ++candidate) {
        CandidateScore& candidate_score = results.candidate_scores[candidate];
        if (!candidate_score.failure.empty()) continue;
        Record scores;
        score_table(table, results.out_of_fold(candidate), "out-of-fold", scores,
                    score_options_for(*validation.loss));
        candidate_score.pooled = loss_in(scores, *validation.loss);
    }
}

}  // namespace

std::optional<CandidateResults> CandidateResults::by_shortcut(Context& context,
                                                              const Validation& validation,
                                                              const Table& table,
                                                              const Folds& folds) {
    const ParameterGrid& grid = validation.grid;
    const bool pools = validation.pools(folds);
    if (!pools && !is_usual_loss(validation.loss, grid.learner(0).traits(), table.schema()))
        return std::nullopt;
    std::vector<const Learner*> candidates(grid.size());
    for (Index i = 0; i < grid.size(); ++i) candidates[i] = &grid.learner(i);
    std::vector<Trial> trials =
        candidates.front()->cross_validate(context, table, folds, candidates);
    if (trials.empty()) return std::nullopt;
    CandidateResults results;
    for (Trial& trial : trials) {
        if (pools) trial.errors.clear();
        trial.errors.resize(folds.count(), NAN);
        results.candidate_scores.push_back({std::move(trial.errors), trial.failure});
    }
    results.out_of_fold = [trials = std::move(trials)](Index candidate) {
        return trials[candidate].out_of_fold;
    };
    pool_losses(validation, table, folds, results);
    return results;
}

CandidateResults CandidateResults::of_fits(std::span<const Outcome> fits, TaskStore& store,
                                           const Validation& validation, const Table& table,
                                           const Folds& folds, Log& log) {
    log_warnings_of(fits, "fit", log);
    const auto out_of_fold = [fits, &store, &table, &folds](Index candidate) {
        return store.predictions_of(fits.subspan(candidate * folds.count(), folds.shown()), table);
    };
    CandidateResults results{score_candidates(fits, folds.count()), out_of_fold};
    pool_losses(validation, table, folds, results);
    return results;
}

bool expects_shortcut(const ParameterGrid& grid, const Table& table,
                      const ValidationOptions& options) {
    const Traits traits = grid.learner(0).traits();
    const auto loss = loss_for(traits, table.schema(), options.loss);
    const bool is_pooled = loss && needs_many_rows(*loss) && options.folds.leave_one_out;
    return candidates_footprint(grid, table, table.partition().ranks()).has_shortcut &&
           !options.folds.bootstrap && (is_pooled || is_usual_loss(loss, traits, table.schema()));
}

void require_few_fits(Index fits, const std::string& what) {
    if (fits <= most_fits) return;
    throw input_error(
        fmt::format("{} are more than {} fits. Use fewer folds", what, format_count(most_fits)));
}

}  // namespace shoal
