#pragma once

#include "methods/linear/factor.hpp"

// Ridge regression of a table with far fewer rows than terms. With X the centred, weighted rows,
// the coefficients are X'a for the solution a of (XX' + ridge) a = y. That has an equation for each
// row, where a `Factor` has one for each term.

namespace shoal::linear {

/// Whether the table has such a shape.
bool suits_dual_ridge(Index rows, Index terms, double ridge);

/// On the root, which holds all rows.
Index dual_ridge_bytes(Index rows, Index terms);

/// Collective. Only the root gets the estimates. Nothing, on all ranks, if XX' would cost too many
/// digits, as when a few columns are far larger than the rest. Without variances, these are NaN.
std::optional<Estimates> dual_ridge(const Table& terms, double ridge, bool no_intercept,
                                    bool with_variances);

}  // namespace shoal::linear
