#pragma once

#include "shoal/learn/plots.hpp"
#include "shoal/learn/row_sample.hpp"

namespace shoal {

/// What every classifier and regression shows, from the metrics of `Scores` and the sampled
/// predictions. Its headlines go before any others.
void plot_scores(const Record& metrics, const std::vector<std::string>& classes,
                 const RowSample& sample, Plots& plots);

/// Leads the headlines with a cross-validation's loss, in the place of the same score of all
/// out-of-fold rows together.
void headline_validation_loss(const Record& metrics, double loss, double standard_error,
                              Plots& plots);

}  // namespace shoal
