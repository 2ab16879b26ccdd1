#pragma once

#include "methods/trees/split/split.hpp"

namespace shoal::trees {

/// Drops columns that cannot hold a small node's best split, which is far quicker to estimate for
/// each column than to find. If just one cut remains, `finder` is shown that, and no column is
/// left. It never changes a tree, and does nothing unless the node has classes under the Gini
/// index, no weights and no limit on its leaves.
void screen_columns(const Frame& frame, const Rules& rules, const BinLayout& layout,
                    Samples samples, Range range, std::vector<Index>& columns, SplitFinder& finder);

}  // namespace shoal::trees
