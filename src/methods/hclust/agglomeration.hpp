#pragma once

#include "methods/hclust/clusters.hpp"

namespace shoal::hclust {

/// Collective. SciPy's linkage matrix, in time that grows as the square of the leaves.
Matrix agglomerate(Context& context, const Team& team, const Leaves& leaves, Linkage linkage,
                   const Metric& metric);

}  // namespace shoal::hclust
