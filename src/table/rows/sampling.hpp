#pragma once

#include "shoal/core/random.hpp"
#include "shoal/table/table.hpp"

namespace shoal {

/// Writes a key for each row of a block. A row with an infinite key is never picked.
using RowKeys = std::function<void(const Block&, double* keys)>;

/// Collective. The global numbers of the rows with the `count` least keys, in the order of their
/// keys. Of rows with equal keys only the first counts. With random keys this is a sample without
/// replacement, in one pass.
std::vector<Index> least_rows(const Table& table, Index count, const RowKeys& keys);

/// Collective. Up to `count` of the rows with a weight above 0, each as likely, in random order.
std::vector<Index> random_rows(const Table& table, Index count, const Random& random);

/// Collective. The features of these global rows, in this order, on every rank.
Matrix fetch_rows(const Table& table, const std::vector<Index>& rows);

/// Collective. The same for a sparse table, and rows in rising order.
SparseRows fetch_sparse_rows(const Table& table, const std::vector<Index>& rows);

/// Collective. How many distinct rows have a weight above 0, counting no further than `enough`.
Index count_distinct_rows(const Table& table, Index enough);

}  // namespace shoal
