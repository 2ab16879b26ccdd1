#pragma once

#include "shoal/core/options.hpp"
#include "shoal/run/context.hpp"
#include "shoal/table/table.hpp"

namespace shoal::kmeans {

/// Throws an `Error` if the table has fewer than k rows, or given centres have another shape.
void check_start(const Table& table, Index k, const WordOrDataset& init);

/// `restarts`, or 1 with a warning if every start would be the same given one.
Index count_starts(Index restarts, const WordOrDataset& init, Log& log);

// Both of these are collective.

/// Throws an `Error` if the table has fewer than k distinct rows.
void require_distinct_rows(const Table& table, Index k);

/// The centres that `init` holds, or else a start by the method that it names: "random",
/// "partition", or by default k-means||.
Matrix draw_start(Context& context, const Table& table, Index k, const WordOrDataset& init,
                  const Random& random);

}  // namespace shoal::kmeans
