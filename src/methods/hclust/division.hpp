#pragma once

#include "shoal/methods/hclust.hpp"

namespace shoal::hclust {

/// Collective. Splits the cluster with the largest SSE by 2-means, until there are k or none is
/// above the height. The model gets its linkage, anchors and splits.
HierarchicalClustering::Model divide(Context& context, const Table& table,
                                     const HierarchicalClustering::Options& options);

/// Finds each row's cluster by applying the model's splits in order.
void follow_splits(const HierarchicalClustering::Model& model, const Rows& rows,
                   std::int32_t* clusters);

}  // namespace shoal::hclust
