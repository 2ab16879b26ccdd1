#pragma once

#include "shoal/core/record.hpp"
#include "shoal/learn/plots.hpp"

namespace shoal {

/// The ROC, precision-recall and calibration curves that the metrics of `Scores` have.
void plot_class_curves(const Record& metrics, const std::vector<std::string>& classes,
                       Plots& plots);

}  // namespace shoal
