#pragma once

#include "learn/validation/losses.hpp"

namespace shoal {

/// Collective. How far B's loss lies from A's on the same rows, and how sure that is. The table's
/// columns are A's raw predictions and then B's, as doubles, and a row that either lacks has no
/// target.
///
/// Sets `loss`, which is its name, `a_loss`, `b_loss`, their `difference` B - A, its
/// `standard_error`, `interval` and two-sided `p_difference`, and `confidence` and `weighted`. For
/// a mean over rows without weights, that is the paired t test. A weight says how much a row
/// matters, and not how often it was seen, so the weights' unit changes nothing.
Record loss_difference(const Table& pairs, LossFunction loss, double confidence);

}  // namespace shoal
