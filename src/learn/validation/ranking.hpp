#pragma once

#include "learn/validation/fold_fit.hpp"
#include "learn/validation/grid.hpp"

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

/// Groups the outcomes by candidate, and logs each distinct warning of the fits once.
std::vector<CandidateScore> score_candidates(std::span<const Outcome> outcomes, Index folds,
                                             Log& log);

/// Returns the best candidate, and sets `fold_error`, `cv_error`, `standard_error`, `best` and the
/// criteria. `fold_weights` may be empty. Throws an `Error` if no candidate could be fitted.
Index rank_candidates(const Grid& grid, const std::vector<CandidateScore>& candidate_scores,
                      const Vector& fold_weights, ValidationOptions::Rule rule, Log& log,
                      Record& metrics);

}  // namespace shoal
