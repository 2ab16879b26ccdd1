#pragma once

#include "shoal/learn/plots.hpp"
#include "shoal/learn/row_sample.hpp"

// What the plots of several methods share.

namespace shoal {

/// first, first + 1, ...
Vector counting_from(double first, Index count);
std::vector<std::string> numbered(const std::string& prefix, Index count);

/// `brief` gives about four significant digits, and `percent` one decimal, or two below 1%.
std::string brief(double value);
std::string percent(double share);

/// A line of values against the steps `first`, `first` + 1, ...
Series curve(Vector values, double first, std::string name = "", Index group = 0);

/// Bars for the values that are largest in size, the largest first.
Plot ranked_bars(std::string title, std::string axis, const std::vector<std::string>& names,
                 const Vector& values, std::size_t most_bars = 20);

/// Plots `training_curve` from step 0, and any `validation_curve` with a ring at its minimum.
Plot learning_curves(std::string title, std::string steps, std::string loss, const Record& metrics);

/// A scatter series for each non-empty group, with the first two columns of `places` as
/// coordinates. If `groups` is empty, all rows form one series.
std::vector<Series> sampled_points(const RowSample& sample, const Matrix& places,
                                   const Vector& groups, const std::vector<std::string>& names);

/// "A sample of 2,000 rows."
std::string sample_caption(const RowSample& sample);

/// The sampled rows by their first two scores, coloured by their class or known label.
void plot_sampled_scores(const RowSample& sample, const Schema& schema, const std::string& prefix,
                         Plots& plots);

/// A heat map of the first rows of `loadings`, which has a column for each feature.
Plot loading_map(const Matrix& loadings, const Schema& schema, const std::string& prefix);

/// A heat map of a density over the first two features. `density` has a row for each bin of the
/// first feature.
HeatMap density_map(const Matrix& density, const Matrix& edges, const Schema& schema);

}  // namespace shoal
