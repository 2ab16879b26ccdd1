#pragma once

#include "shoal/io/result_file.hpp"
#include "shoal/learn/plots.hpp"

namespace shoal::workflow {

/// If a model's centres, means or loadings lie on a grid, draws them as maps, in the place of their
/// heat map.
void plot_model_maps(const StoredResult& result, Plots& plots);

}  // namespace shoal::workflow
