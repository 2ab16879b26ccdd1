#pragma once

#include "methods/trees/model/model_part.hpp"

namespace shoal::trees {

/// Collective. A map from the table's rows to the sums of their leaves, within `memory` bytes. If
/// the ensemble is large, each rank holds a part of it, the rows travel, and the map is collective.
RowMap summing_map(const Application& application, const Table& table, Index memory);

}  // namespace shoal::trees
