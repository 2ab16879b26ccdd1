#pragma once

#include "shoal/learn/plots.hpp"
#include "shoal/learn/row_sample.hpp"

namespace shoal {

/// A clustering, as far as its plots need it.
struct ClusterView {
    std::string kind = "cluster";
    const Matrix& centers;
    Vector sizes;
    std::string size_name = "rows";
    /// For a mixture: u' S v, with S the covariance of a component.
    std::function<double(Index, std::span<const double> u, std::span<const double> v)> covariance;
};

/// Plots the sample on its first two principal components, the clusters' sizes, and the centres.
/// Known labels get a second plot of the sample, and their table.
void plot_clusters(const ClusterView& view, const Schema& schema, const Record& metrics,
                   const RowSample& sample, Plots& plots);

/// A histogram of the sampled rows' distances to their centres, unless all are 0.
void plot_distances(const RowSample& sample, const Vector& distances, Plots& plots);

/// `means` has a row for each class of the target.
Plot class_mean_map(const Matrix& means, const Schema& schema);

}  // namespace shoal
