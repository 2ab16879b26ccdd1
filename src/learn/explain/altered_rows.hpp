#pragma once

#include "shoal/table/row_map.hpp"

// What permutation importance and partial dependence share: predictions for rows in which one
// column has been given other values.

namespace shoal {

/// One value of a block, dense or sparse.
double value_in(const Block& block, Index i, Index column);

/// The key that is the same column of the input as this feature, as for `center:by=month`. It has
/// to change with the feature.
std::optional<Index> key_of_feature(const Schema& schema, Index column);

struct Replacement {
    double value = 0;
    double key = 0;  ///< Only for a column that `key_of_feature` finds
};

/// The predictor, for rows whose `column` holds what `replacement` gives for their global number.
RowMap with_column_replaced(RowMap predictor, const Schema& schema, Index column,
                            std::function<Replacement(Index row)> replacement);

/// Collective. Applies each of some variants of one predictor to all rows, and hands `use` a block
/// with the first output of each, on many threads. A local predictor needs one pass for all.
void for_each_variant(
    const Table& table, const std::vector<RowMap>& variants,
    const std::function<void(Index variant, const Block&, const double* raw)>& use);

/// With so many in a pass, reading the table is a small part of it. More would make checkpoints
/// rare.
constexpr Index most_variants = 16;

/// Collective. How many variants to evaluate together, if each takes `bytes` of a rank's `memory`.
/// It changes no result.
Index variants_in_pass(const Table& table, const RowMap& predictor, Index bytes, Index memory);

}  // namespace shoal
