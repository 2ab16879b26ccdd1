#pragma once

#include "learn/scores.hpp"
#include "shoal/learn/cross_validation.hpp"

// What cross-validation minimises, in terms of the scores.

namespace shoal {

/// A `Loss`, with the quantile that the pinball loss needs.
struct LossFunction {
    LossFunction(Loss loss, double level = 0.5) : kind(loss), quantile(level) {}

    Loss kind;
    double quantile;

    bool operator==(const LossFunction&) const = default;
};

/// The loss that a regression with this objective minimises.
Loss loss_of(const Objective& objective);

/// Declares `--loss`.
Option& describe_loss(OptionList& options, std::optional<Loss>& loss, std::string help);

/// The loss that the options ask for, or else that of the method's objective. Nothing for a method
/// with a loss of its own. Throws an `Error` if it does not suit the method or the target.
std::optional<LossFunction> loss_for(const Traits& traits, const Schema& schema,
                                     std::optional<Loss> asked);

/// Such as "MSE" or "1 - AUC".
std::string_view name_of(LossFunction loss);

/// The loss that has this `name_of`, if any has.
std::optional<Loss> loss_named(std::string_view name);

/// Whether the loss is not a mean over rows, like the AUC, and so is undefined for a single row.
bool needs_many_rows(LossFunction loss);

/// The options that make `Scores` compute what `loss_in` needs.
ScoreOptions score_options_for(LossFunction loss);

/// The loss from the metrics of `Scores`, or NaN if it is undefined. A per-class score is taken for
/// the second of two classes, and otherwise averaged over the classes where it is defined.
double loss_in(const Record& scores, LossFunction loss);

}  // namespace shoal
