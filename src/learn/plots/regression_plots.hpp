#pragma once

#include "shoal/learn/plots.hpp"
#include "shoal/learn/row_sample.hpp"

namespace shoal {

/// The sampled predictions against their targets, in the way that suits the objective.
void plot_regression(const Record& metrics, const RowSample& sample, Plots& plots);

}  // namespace shoal
