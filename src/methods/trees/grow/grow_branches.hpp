#pragma once

#include "methods/trees/grow/grow_top.hpp"

namespace shoal::trees {

/// Is given a branch's place in `Tops::branches`, and all that grew there. Threads call it at once.
using TakeBranch = std::function<void(Index branch, Draft draft)>;

/// Collective. Sends the samples of each branch to one rank, which grows it and calls `take`. They
/// go in waves, in which a rank sends, and receives, about `wave_samples` at most. Returns the rank
/// of each branch, and leaves the tops without their samples.
std::vector<int> grow_branches(const Team& team, const Shard& shard, const Rules& rules, Tops& tops,
                               Index wave_samples, bool keeps_inner, const TakeBranch& take);

}  // namespace shoal::trees
