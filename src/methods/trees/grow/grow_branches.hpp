#pragma once

#include "methods/trees/grow/grow_top.hpp"

namespace shoal::trees {

/// Receives a branch's index in `Tops::branches`, and the subtree that was grown there. Several
/// threads may call it at once.
using TakeBranch = std::function<void(Index branch, Draft draft)>;

/// Collective. Sends the samples of each branch to one rank, which grows the branch and calls
/// `take`. The samples go in waves, in each of which a rank sends and receives at most about
/// `wave_samples`. Returns the rank that grew each branch, and frees `tops.samples`.
std::vector<int> grow_branches(const Team& team, const Shard& shard, const Rules& rules, Tops& tops,
                               Index wave_samples, bool keeps_inner, const TakeBranch& take);

}  // namespace shoal::trees
