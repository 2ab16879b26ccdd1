#pragma once

#include "learn/explain/explainer.hpp"
#include "shoal/methods/trees.hpp"

namespace shoal::trees {

/// Collective. SHAP values for a table with the ensemble's columns, whose rows are also the
/// background. A rank holds as many trees at a time as fit in `memory` bytes, and at least one.
Explainer tree_explainer(const TreeEnsemble& ensemble, const Table& table, const Players& players,
                         Index memory);

/// What that takes on a rank: for the largest tree, and as a cache for all of them.
Footprint explaining_footprint(const TreeEnsemble& ensemble, const Table& table);

}  // namespace shoal::trees
