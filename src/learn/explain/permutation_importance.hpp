#pragma once

#include "learn/validation/losses.hpp"

namespace shoal {

struct PermutationSettings {
    std::vector<Index> columns;
    LossFunction loss = Loss::mse;
    Index repeats = 5;
};

/// Collective. How far a supervised predictor's loss on the table rises when a column takes its
/// values from other rows. Sets `importance` and `importance_sd` for each of the columns,
/// `importance_by_repeat`, and the `loss` with its `intact_loss`.
void permutation_importance(Context& context, const Table& table, const RowMap& predictor,
                            const PermutationSettings& settings, Record& metrics);

Footprint permutation_footprint(const Table& table, const PermutationSettings& settings);

}  // namespace shoal
