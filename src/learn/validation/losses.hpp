#pragma once

#include "learn/scores.hpp"
#include "shoal/learn/cross_validation.hpp"

// What cross-validation minimises, in terms of the scores.

namespace shoal {

/// The loss that the options ask for, or the usual one. Nothing for a method with a loss of its
/// own. Throws an `Error` if it does not suit the method or the target.
std::optional<Loss> loss_for(const Traits& traits, const Schema& schema, std::optional<Loss> asked);

/// Such as "MSE" or "1 - AUC".
std::string_view name_of(Loss loss);

/// Whether the loss is not a mean over rows, like the AUC, and so is undefined for a single row.
bool needs_many_rows(Loss loss);

/// The options that make `Scores` compute what `loss_in` needs.
ScoreOptions score_options_for(Loss loss);

/// The loss from the metrics of `Scores`, or NaN if it is undefined. A per-class score is taken for
/// the second of two classes, and otherwise averaged over the classes where it is defined.
double loss_in(const Record& scores, Loss loss);

}  // namespace shoal
