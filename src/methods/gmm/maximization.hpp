#pragma once

#include "kernels/mixture/mixture.hpp"
#include "methods/gmm/mixture_model.hpp"
#include "statistics/moments.hpp"

namespace shoal::gmm {

/// A mixture, its densities, and what went wrong on the way to it.
struct Estimate {
    Mixture mixture;
    kernels::Gaussians gaussians;

    /// Components whose rows are too few, or too alike, to determine a covariance. Without the
    /// regularisation the likelihood would be unbounded.
    std::vector<Index> collapsed;

    /// How often an empty component has been given a new start.
    Index revivals = 0;

    void serialize(Archive& archive);
};

/// The M step. Regularisation and thresholds are relative to the columns' variances, so units do
/// not matter. Its calls are collective: the ranks share out the factorisations, and each repeats
/// the remaining arithmetic, with the same bits.
class Maximizer {
public:
    Maximizer(const Table& table, const ColumnMoments& columns, Covariance covariance,
              const GaussianMixture::Options& options);

    /// A mixture at these means, with equal weights and the columns' variances as every
    /// covariance's diagonal.
    Estimate around(const Matrix& means) const;

    /// `sums` are the moments about the means of `previous`.
    Estimate next(const Estimate& previous, const kernels::MixtureSums& kind,
                  std::span<const double> sums) const;

private:
    void set_covariance(Mixture& mixture, Index row, const Vector& second, double weight) const;
    void factorize(Estimate& estimate) const;
    Index count_flat_directions(const Mixture& mixture, const Matrix& root) const;
    bool is_collapsed(const Mixture& mixture, Index component, Index flat) const;
    Matrix regularized_root(Mixture& mixture, Index row, bool& was_singular) const;
    void add_to_diagonal(Mixture& mixture, Index row,
                         const std::function<double(Index)>& amount) const;

    const Team& team_;
    const ColumnMoments& columns_;
    Covariance covariance_;
    double reg_;
    double ridge_;
    double row_weight_;  // the weight that counts as one row
    Vector variances_;   // of the columns
    Vector units_;       // `variances_`, with 1 in place of 0
};

}  // namespace shoal::gmm
