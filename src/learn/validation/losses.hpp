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

/// Whether it is no mean over rows, so that one row alone does not have it.
bool needs_many_rows(Loss loss);

/// For the scores that `loss_in` takes.
ScoreOptions score_options_for(Loss loss);

/// NaN where it is undefined. Of a score for each class it takes the second of two, or else the
/// mean of those that are defined.
double loss_in(const Record& scores, Loss loss);

}  // namespace shoal
