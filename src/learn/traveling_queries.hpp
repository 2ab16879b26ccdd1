#pragma once

#include "shoal/learn/stored_rows.hpp"
#include "shoal/table/row_map.hpp"

namespace shoal {

/// One rank's share of some stored rows.
struct RowShare {
    Index first;  ///< The first one's place among all
    Index chunk;  ///< Shares begin at multiples of this, at any number of ranks
    Rows features;
    std::span<const double> target;
    std::span<const double> weights;  ///< Empty: all ones
    std::span<const double> tags;
    const SparseRows* sparse = nullptr;  ///< If it is set, `features` has no columns
};

/// Some queries, and for each a state of a fixed length.
struct Queries {
    Rows features;
    std::span<double> states;
    const SparseRows* sparse;  ///< Likewise, if the stored rows are sparse
};

/// What to find out about each query from all stored rows.
struct QueryTask {
    std::vector<RowOutput> outputs;
    Index state_size;
    std::function<void(const Block&, double* states)> begin;
    /// Updates the states by one share. They must end the same whichever shares come in whatever
    /// order.
    std::function<void(const Team&, const RowShare&, const Queries&)> visit;
    std::function<void(const Block&, const double* states, const RowOutputs&)> finish;
};

/// A collective map. The rows stay where they are, and each rank's queries go once around the
/// ranks, a bounded piece at a time.
RowMap traveling_queries(const StoredRows& rows, QueryTask task, Precision precision);

/// What its queries take on a rank.
Index traveling_bytes(const Table& table, Index state_size);

}  // namespace shoal
