#pragma once

#include "learn/validation/fold_tasks.hpp"
#include "learn/validation/ranking.hpp"

namespace shoal {

/// The scores of all candidates on one table's folds, and the out-of-fold predictions of any one.
struct CandidateResults {
    std::vector<CandidateScore> candidate_scores;
    std::function<RowMap(Index candidate)> out_of_fold;  ///< Collective

    /// Collective. From the method's shortcut. Nothing, if it has none for these folds and this
    /// loss.
    static std::optional<CandidateResults> by_shortcut(Context& context,
                                                       const Validation& validation,
                                                       const Table& table, const Folds& folds);

    /// Collective. From the fits of each candidate on each fold, a candidate at a time. Those and
    /// the store must outlive the results.
    static CandidateResults of_fits(std::span<const Outcome> fits, TaskStore& store,
                                    const Validation& validation, const Table& table,
                                    const Folds& folds, Log& log);
};

/// Whether the options and the table's shape allow the method's shortcut. It may still decline.
bool expects_shortcut(const ParameterGrid& grid, const Table& table,
                      const ValidationOptions& options);

constexpr Index most_fits = 200'000;

/// Throws an `Error` if a list would have too many fits. `what` says how they come about.
void require_few_fits(Index fits, const std::string& what);

}  // namespace shoal
