#pragma once

#include "methods/trees/model/model_part.hpp"

namespace shoal::trees {

/// Cuts an ensemble into the fewest parts of `memory` bytes. A larger tree is a part of its own, or
/// if `slices` is true, several.
std::vector<NodeRun> cut_into_parts(const TreeEnsemble& ensemble, Index memory, bool slices);

/// Like `cut_into_parts` with slices, but makes the parts as small as they can be without needing
/// more than `count` of them. If `memory` is too small for that, there are more parts.
std::vector<NodeRun> cut_evenly(const TreeEnsemble& ensemble, Index memory, Index count);

/// The memory that the largest of some parts takes once it is loaded.
Index largest_bytes(const TreeEnsemble& ensemble, std::span<const NodeRun> parts);

/// How many ranks should share one copy of the ensemble, each with `memory` bytes for its part.
/// With more ranks each loads less, but every row has to visit more of them.
Index choose_relay_ranks(const Application& application, const Table& table, Index memory,
                         bool on_one_node);

}  // namespace shoal::trees
