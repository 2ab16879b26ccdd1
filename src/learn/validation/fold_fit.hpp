#pragma once

#include <cmath>

#include "learn/validation/fold_tables.hpp"
#include "learn/validation/kept_predictions.hpp"
#include "shoal/learn/cross_validation.hpp"

namespace shoal {

/// What came of fitting one candidate on one fold.
struct Outcome {
    Index task = 0;  ///< The candidate times the number of folds, plus the fold
    double error = NAN;
    std::string failure;
    std::vector<std::string> warnings;
    std::vector<Figure> figures;
    PredictionRuns predictions;

    void serialize(Archive& archive);
};

/// The loss that the options ask for, or the usual one. Nothing for a method with a loss of its
/// own. Throws an `Error` if it does not suit the method or the target.
std::optional<Loss> loss_for(const Traits& traits, const Schema& schema, std::optional<Loss> asked);

/// Such as "MSE" or "1 - AUC".
std::string_view name_of(Loss loss);

/// Collective. Fits on a fold's training rows and scores on its test rows. Bad input is the
/// outcome's `failure`, and other errors are thrown. `writer` may be null.
Outcome fit_fold(Context& context, const Learner& learner, const FoldTables& fold,
                 std::optional<Loss> loss, PredictionWriter* writer);

}  // namespace shoal
