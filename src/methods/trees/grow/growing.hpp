#pragma once

#include "methods/trees/data/bag.hpp"
#include "methods/trees/model/spread_tree.hpp"
#include "shoal/run/context.hpp"

// Ways to grow trees to their full depth, which all give the same trees. For trees with a limit on
// their leaves, see `BestFirstGrower`.

namespace shoal::trees {

/// The bytes that the memory plan sets aside for a single tree's nodes, per row of a rank.
constexpr Index single_tree_row_bytes(Index classes) {
    return 64 + 16 * classes;
}

/// Local. Each thread grows whole trees, on a shard that has all rows.
std::vector<SpreadTree> grow_whole_trees(const Team& team, const Shard& shard, const Rules& rules,
                                         std::span<const Bag> bags);

/// Collective. The team's ranks, whose shards make up the table, grow the tops of all the trees
/// together. Each branch then goes to one core, and stays on its rank. A rank has about
/// `wave_samples` of the samples in transit at a time.
std::vector<SpreadTree> grow_together(const Team& team, const Shard& shard, const Rules& rules,
                                      std::span<const Bag> bags, Index wave_samples);

/// Collective. Grows one tree on all rows, by top and branches as in `grow_together`, and gives
/// every rank the whole tree. The draft keeps its inner nodes' predictions, for pruning.
Draft grow_single_tree(const Context& context, const CodedTable& coded, const Rules& rules);

}  // namespace shoal::trees
