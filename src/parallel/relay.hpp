#pragma once

#include "shoal/core/rows.hpp"
#include "shoal/parallel/communicator.hpp"

namespace shoal {

/// Updates the states of some rows, which lie one after another.
using RelayStage = std::function<void(const Rows& rows, double* states)>;

/// Collective. A pipeline over the ranks: passes each rank's rows, with a state for each, through
/// the `stage` of rank 0, then of rank 1, and so on, and brings the states back. The rows go in
/// parcels, so all ranks work at once although every row visits them in the same order. If all
/// ranks are on one node and `shared_bytes` allows a few megabytes, the rows stay in shared memory.
void relay(const Communicator& ranks, const Rows& rows, std::span<double> states, Index state_size,
           Index shared_bytes, const RelayStage& stage);

}  // namespace shoal
