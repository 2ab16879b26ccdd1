#pragma once

#include "methods/trees/split/split.hpp"

namespace shoal::trees {

/// Removes from `columns` those that cannot hold a small node's best split, judged by a float
/// estimate that is far quicker than the exact search. If only one cut remains, that cut is given
/// to `finder` and `columns` is emptied.
///
/// Screening never changes a tree. It applies only to classes, with one-byte codes and no least
/// weight of a leaf.
void screen_columns(const Frame& frame, const Rules& rules, const BinLayout& layout,
                    Samples samples, Range range, std::vector<Index>& columns, SplitFinder& finder);

}  // namespace shoal::trees
