#pragma once

#include "learn/validation/fold_fit.hpp"
#include "learn/validation/parameter_grid.hpp"

namespace shoal {

/// How one candidate did on all folds.
struct CandidateScore {
    Vector errors;  ///< NaN where a fold has no loss
    std::string failure;
    std::vector<Criterion> figures;  ///< Each criterion's mean over the folds
    std::optional<double> pooled;  ///< The loss of all folds' rows together, if that is what counts
};

/// The mean of the values that are not NaN, and its standard error. Empty `weights` are equal.
struct FoldMean {
    explicit FoldMean(std::span<const double> values, std::span<const double> weights = {});

    double mean = NAN;
    double standard_error = NAN;
};

/// `outcomes` has all folds of the first candidate, then those of the second, and so on.
std::vector<CandidateScore> score_candidates(std::span<const Outcome> outcomes, Index folds);

/// Logs each distinct warning once, with the number of outcomes that have it. `noun` names one.
void log_warnings_of(std::span<const Outcome> outcomes, std::string_view noun, Log& log);

/// Warns if a `FoldMean` of these errors leaves any out. `noun` names a fold.
void warn_of_blank_folds(const Vector& errors, const Vector& fold_weights, std::string_view noun,
                         Log& log);

/// Returns the best candidate, and sets `fold_error`, `cv_error`, `standard_error`, `best` and the
/// criteria. `fold_weights` may be empty. Throws an `Error` if no candidate could be fitted.
Index rank_candidates(const ParameterGrid& grid,
                      const std::vector<CandidateScore>& candidate_scores,
                      const Vector& fold_weights, ValidationOptions::Rule rule, Log& log,
                      Record& metrics);

/// Warns if the best candidate lies at the edge of its grid. `metrics` are of `rank_candidates`.
void warn_of_grid_edges(const ParameterGrid& grid, const Record& metrics, Log& log);

}  // namespace shoal
