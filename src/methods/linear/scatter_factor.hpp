#pragma once

#include "methods/linear/factor.hpp"

// A `Factor` is also the Cholesky factor of the rows' scatter matrix. For many terms that takes a
// fraction of the time of a QR decomposition, but it squares their condition number.

namespace shoal::linear {

/// Collective. As `factors_of`, if in each part the terms and the target are so far from depending
/// on each other that the factor keeps about ten digits. Otherwise empty.
std::vector<Factor> factors_by_scatter(const Table& table, Index parts,
                                       const FindParts& find_parts);

/// Collective. The factor of the terms with `Factor::add_ridge`, from sums in the table's
/// precision. That keeps few digits, which is enough for a preconditioner. Nothing, if the ridge is
/// too small to keep some term apart from the others.
std::optional<Factor> rough_ridge_factor(const Table& terms, double ridge);

}  // namespace shoal::linear
