#pragma once

#include "shoal/learn/stored_rows.hpp"
#include "shoal/table/row_map.hpp"

namespace shoal {

/// One rank's share of some stored rows.
struct RowShare {
    Index first;  ///< The index of the share's first row among all stored rows
    Index chunk;  ///< Shares begin at multiples of this, at any number of ranks
    Rows features;
    std::span<const double> target;
    std::span<const double> weights;  ///< Empty: all ones
    std::span<const double> tags;
    const SparseRows* sparse = nullptr;  ///< If it is set, `features` has no columns
};

/// A batch of query rows, each with a state of `QueryTask::state_size` doubles.
struct Queries {
    Rows features;
    std::span<double> states;
    const SparseRows* sparse;  ///< Replaces `features` if the stored rows are sparse
};

/// What to find out about each query from all stored rows.
struct QueryTask {
    std::vector<RowOutput> outputs;
    Index state_size;
    std::function<void(const Block&, double* states)> begin;
    /// Updates the states with one share of the stored rows. The final states must not depend on
    /// how the rows are divided into shares, or on the order of the shares.
    std::function<void(const Team&, const RowShare&, const Queries&)> visit;
    std::function<void(const Block&, const double* states, const RowOutputs&)> finish;
};

/// A collective map. The stored rows stay on their ranks, and each rank's queries pass once around
/// the ring of ranks, a bounded piece at a time.
RowMap traveling_queries(const StoredRows& rows, QueryTask task, Precision precision);

/// The memory that the queries of `traveling_queries` take on a rank.
Index traveling_bytes(const Table& table, Index state_size);

}  // namespace shoal
