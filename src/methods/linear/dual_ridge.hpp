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

/// Collective. On the root, a row for each of the table's: its terms, its target and its weight.
Matrix rows_on_root(const Table& table);

/// XX', where `columns` is X'.
Matrix products_of_rows(const Rows& columns);

/// The lower Cholesky factor of XX' + ridge. `constant` is the direction that centring has taken
/// out of X, or empty. Nothing, if a pivot is tiny beside the diagonal, or beside the `largest`
/// product that it was computed from.
std::optional<Matrix> root_of_products(Matrix products, double ridge, const Vector& constant,
                                       double largest = 0);

/// Collective. Only the root gets the estimates. Nothing, on all ranks, if XX' would cost too many
/// digits, as when a few columns are far larger than the rest. Without variances, these are NaN.
std::optional<Estimates> dual_ridge(const Table& terms, double ridge, bool no_intercept,
                                    bool with_variances);

}  // namespace shoal::linear
