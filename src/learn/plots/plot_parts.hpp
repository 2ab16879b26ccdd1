#pragma once

#include "shoal/learn/plots.hpp"
#include "shoal/learn/row_sample.hpp"

// What the plots of several methods share.

namespace shoal {

/// first, first + 1, ...
Vector counting_from(double first, Index count);
std::vector<std::string> numbered(const std::string& prefix, Index count);

/// Four significant digits, and a percentage with one decimal.
std::string brief(double value);
std::string percent(double share);

/// A line of values against the steps `first`, `first` + 1, ...
Series curve(Vector values, double first, std::string name = "", Index group = 0);

/// Bars for the values that are largest in size, the largest first.
Plot ranked_bars(std::string title, std::string axis, const std::vector<std::string>& names,
                 const Vector& values, std::size_t most_bars = 20);

/// `training_curve` from step 0 on, and `validation_curve` with its least value if there is one.
Plot learning_curves(std::string title, std::string steps, std::string loss, const Record& metrics);

/// The sampled rows at the first two columns of `places`, a series for each group that has any.
/// With no groups, they are one series.
std::vector<Series> sampled_points(const RowSample& sample, const Matrix& places,
                                   const Vector& groups, const std::vector<std::string>& names);

/// "A sample of 2,000 rows."
std::string sample_caption(const RowSample& sample);

/// The sampled rows by their first two scores, coloured by class if they have one.
void plot_sampled_scores(const RowSample& sample, const Schema& schema, const std::string& prefix,
                         Plots& plots);

/// A heat map of the first rows of `loadings`, which has a column for each of the schema's.
Plot loading_map(const Matrix& loadings, const Schema& schema, const std::string& prefix);

/// A density on the bins of the first two columns: a row for each bin of the first.
HeatMap density_map(const Matrix& density, const Matrix& edges, const Schema& schema);

}  // namespace shoal
