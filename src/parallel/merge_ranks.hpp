#pragma once

#include "parallel/merge_tree.hpp"

// The inter-rank part of `Team::reduce`. `merge_whole` and `merge_in_panels` follow the same tree
// over the leaf numbers, and so give the same bits.

namespace shoal {

/// Set in the signals of a rank whose part of a reduction failed. There is then no total.
constexpr Index failure_signal = Index{1} << 62;

struct Merged {
    Vector total;       ///< On the receivers
    Index signals = 0;  ///< Of all ranks, on all ranks
};

/// Collective. Subtrees travel to the root in log P steps, and one broadcast brings back the
/// signals and, if all receive it, the total.
Merged merge_whole(const Communicator& ranks, MergeTree& tree, Index size, Index signals,
                   Team::Receivers receivers);

/// Whether a partial is large enough that panels save more in bytes than they add in messages.
bool is_worth_panels(Index size, int ranks);

/// Collective. Each rank merges one panel of all ranks' subtrees, so that what a rank sends and
/// receives does not grow with the ranks. `nodes` are the subtrees of this rank's `leaves`, and
/// `pool` is where their partials came from.
Merged merge_in_panels(const Communicator& ranks, Range leaves, std::vector<MergeTree::Node> nodes,
                       PartialPool& pool, const PanelMerge& merge, Index signals,
                       Team::Receivers receivers);

}  // namespace shoal
