#pragma once

#include "shoal/core/record.hpp"
#include "shoal/learn/plots.hpp"

namespace shoal {

/// From the metrics of `describe_table`.
void plot_description(const Record& metrics, Plots& plots);

}  // namespace shoal
