#pragma once

#include "methods/trees/split/split.hpp"

namespace shoal::trees {

/// Collective. Each rank has found splits for some of these nodes. Leaves every rank with the best
/// of each node, and among equals with that of the lowest rank.
void agree_on_splits(const Communicator& ranks, std::span<Split> splits);

}  // namespace shoal::trees
