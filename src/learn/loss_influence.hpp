#pragma once

#include "learn/validation/losses.hpp"

namespace shoal {

/// A row's influence on a loss, from its raw prediction and its target: the rate at which the loss
/// rises as that row gains a share of all weight. For a loss that is a mean over rows, it is the
/// row's own loss less the mean. The variance of any loss follows from it as that of a mean does,
/// which for the AUC is DeLong's method.
using Influence = std::function<double(const double* raw, double y)>;

/// Collective. `scores` has finished with `metrics`, on this table and with `score_options_for` the
/// loss. The table has no target for a row that was not scored.
Influence influence_on(LossFunction loss, const Table& table, const Scores& scores,
                       const Record& metrics);

/// One row's part in a loss that does not `needs_many_rows`.
double loss_of_row(LossFunction loss, const double* raw, Index classes, double y);

}  // namespace shoal
