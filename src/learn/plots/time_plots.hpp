#pragma once

#include "shoal/learn/plots.hpp"
#include "shoal/learn/row_sample.hpp"

namespace shoal {

/// The scores and the clusters of a timeline against its dates. `prefix` names the scores, and
/// `cluster` a cluster.
void plot_timeline(const Timeline& timeline, const std::string& prefix, const std::string& cluster,
                   Plots& plots);

}  // namespace shoal
