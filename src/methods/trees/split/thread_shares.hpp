#pragma once

#include "methods/trees/split/split.hpp"

// Work on the rows of one large node, shared among a rank's threads.

namespace shoal::trees {

/// Into how many runs so many rows are cut: one for each thread, if they are long enough to repay
/// waking it.
Index count_runs(const Team& team, Index rows);

/// Calls `work` for those runs of a range, on the team's threads.
void for_each_run(const Team& team, Range rows, const std::function<void(Range)>& work);

/// `apply_split`, with the same result.
std::pair<Node, Node> apply_split(const Team& team, const Frame& frame, const Rules& rules,
                                  const Split& split, BareSamples samples, const Node& node);

/// Writes the sum of `size` integers over the runs of a range. `fill` writes those of one run.
void sum_over_runs(const Team& team, Range rows, Index size, Index* sums,
                   const std::function<void(Range, Index*)>& fill);

}  // namespace shoal::trees
