#pragma once

#include <cmath>

#include "learn/validation/fold_tables.hpp"
#include "learn/validation/kept_predictions.hpp"
#include "learn/validation/losses.hpp"

namespace shoal {

/// What came of fitting one candidate on one fold, or of the choice inside an outer fold.
struct Outcome {
    Index task = 0;  ///< Its `FoldTask::number`
    double error = NAN;
    std::string failure;
    std::vector<std::string> warnings;
    std::vector<Criterion> figures;
    PredictionRuns predictions;
    std::optional<Index> chosen;  ///< The candidate, of a choice

    void serialize(Archive& archive);
};

/// Where a fit's test predictions go, if anywhere.
struct PredictionSink {
    PredictionWriter* writer = nullptr;
    Vector* held = nullptr;  ///< Gets this rank's, laid out as in a `PredictionRun`

    bool is_wanted() const { return writer != nullptr || held != nullptr; }
};

/// Collective. Fits on a fold's training rows and scores on its test rows. Bad input is the
/// outcome's `failure`, and other errors are thrown.
Outcome fit_fold(Context context, const Learner& learner, const FoldTables& fold,
                 std::optional<LossFunction> loss, PredictionSink sink);

}  // namespace shoal
