#pragma once

#include "shoal/core/random.hpp"
#include "shoal/table/table.hpp"

// Ways to choose rows. All are collective, and give the global numbers of this rank's chosen rows,
// in rising order.

namespace shoal {

using ChosenRows = std::vector<Index>;

/// `keep` writes 1 for each row of a block that is chosen, and 0 for the others.
ChosenRows rows_where(const Table& table,
                      const std::function<void(const Block&, std::uint8_t*)>& keep);

/// The rows whose numbers all lie within `reach` IQR of their columns' quartiles. A column with an
/// IQR of 0, such as a rare flag, has no outliers.
ChosenRows rows_without_outliers(const Table& table, double reach);

/// The first of each set of rows with the same features and target. Rows are compared by a hash of
/// 128 bits, each on the rank that its hash names.
ChosenRows first_of_equal_rows(const Table& table);

/// `count` independent draws. A row is listed as often as it was drawn.
ChosenRows rows_with_replacement(const Table& table, Index count, const Random& random);

}  // namespace shoal
