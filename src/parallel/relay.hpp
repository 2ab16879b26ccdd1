#pragma once

#include "shoal/core/rows.hpp"
#include "shoal/parallel/communicator.hpp"

namespace shoal {

/// Updates the states of some rows, which lie one after another.
using RelayStage = std::function<void(const Rows& rows, double* states)>;

/// Collective. Takes each rank's rows, with a state for each, through the `stage` of rank 0, then
/// through that of rank 1, and so on, and brings the states back. The rows go in parcels, one
/// behind the other, so that all ranks work at once although every row meets them in the same
/// order. The ranks of one node need no messages for them, if they can spare `shared_bytes` of a
/// few megabytes.
void relay(const Communicator& ranks, const Rows& rows, std::span<double> states, Index state_size,
           Index shared_bytes, const RelayStage& stage);

}  // namespace shoal
