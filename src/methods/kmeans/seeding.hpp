#pragma once

#include "shoal/core/options.hpp"
#include "shoal/run/context.hpp"
#include "shoal/table/table.hpp"

namespace shoal::kmeans {

/// Throws an `Error` if the table has fewer than k rows, or given centres have another shape.
void check_start(const Table& table, Index k, const WordOrDataset& init);

// All of these are collective.

/// Throws an `Error` if the table has fewer than k distinct rows.
void require_distinct_rows(const Table& table, Index k);

Matrix random_rows(const Table& table, Index k, const Random& random);

/// The means of the clusters that rows fall into at random.
Matrix random_partition(const Table& table, Index k, const Random& random);

/// k-means|| (Bahmani and others, 2012): a few rounds draw 2k candidates each, favouring rows far
/// from the earlier ones. The candidates, weighted by the rows nearest to them, are then reduced to
/// k.
Matrix parallel_start(Context& context, const Table& table, Index k, const Random& random);

}  // namespace shoal::kmeans
