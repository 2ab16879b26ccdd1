#pragma once

#include "methods/trees/split/split.hpp"

namespace shoal::trees {

/// Collective. `splits` has an entry for each node, with the best split that this rank found, if
/// any. Afterwards every rank has each node's best split over all ranks. The lowest rank wins ties.
void agree_on_splits(const Communicator& ranks, std::span<Split> splits);

}  // namespace shoal::trees
