#pragma once

#include "parallel/merge_tree.hpp"

// The inter-rank part of `Team::reduce`. `merge_whole` and `merge_in_panels` follow the same tree
// over the leaf numbers, and so give the same bits.

namespace shoal {

/// Set in the signals of a rank whose part of a reduction failed. There is then no total.
constexpr Index failure_signal = Index{1} << 62;

/// What every rank learns before any partial travels.
struct RankStates {
    std::vector<Range> leaves;  ///< Of each rank
    Index signals = 0;          ///< Of all ranks together
};

/// Collective.
RankStates gather_states(const Communicator& ranks, Range leaves, Index signals);

// In both merges, `nodes` are the subtrees of this rank's leaves, and `pool` is where their
// partials came from. Only the receivers get the total.

/// Collective. Partials travel to the root in log P steps, and a broadcast brings back the total.
Vector merge_whole(const Communicator& ranks, std::span<const Range> leaves_of_rank,
                   std::vector<MergeTree::Node> nodes, PartialPool& pool, const Merge& merge,
                   Team::Receivers receivers);

/// Whether a partial is large enough that panels save more in bytes than they add in messages.
bool is_worth_panels(Index size, int ranks);

/// Collective. Each rank merges one panel of all ranks' subtrees, so that what a rank sends and
/// receives does not grow with the ranks.
Vector merge_in_panels(const Communicator& ranks, std::span<const Range> leaves_of_rank,
                       std::vector<MergeTree::Node> nodes, PartialPool& pool,
                       const PanelMerge& merge, Team::Receivers receivers);

}  // namespace shoal
