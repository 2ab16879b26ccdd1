#pragma once

#include "methods/trees/data/bag.hpp"
#include "methods/trees/model/spread_tree.hpp"
#include "shoal/run/context.hpp"

// Ways to grow the same trees to their full depth. `BestFirstGrower` grows those of few leaves.

namespace shoal::trees {

/// What the memory plan of a single tree sets aside for its nodes, for each of a rank's rows.
constexpr Index single_tree_row_bytes = 64;

/// Local. Each thread grows whole trees, on a shard that has all rows.
std::vector<SpreadTree> grow_whole_trees(const Team& team, const Shard& shard, const Rules& rules,
                                         std::span<const Bag> bags);

/// Collective. The team's ranks, whose shards make up the table, grow the tops of all the trees
/// together. Each branch then goes to one core, and stays on its rank. A rank has about
/// `wave_samples` of the samples in transit at a time.
std::vector<SpreadTree> grow_together(const Team& team, const Shard& shard, const Rules& rules,
                                      std::span<const Bag> bags, Index wave_samples);

/// Collective. One tree on all rows, grown the same way, of which every rank gets all. It keeps its
/// inner nodes, for pruning.
Draft grow_single_tree(const Context& context, const CodedTable& coded, const Rules& rules);

}  // namespace shoal::trees
