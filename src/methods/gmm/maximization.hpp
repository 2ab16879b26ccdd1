#pragma once

#include "kernels/mixture/mixture.hpp"
#include "methods/gmm/mixture_model.hpp"
#include "statistics/moments.hpp"

namespace shoal::gmm {

/// A mixture, its densities, and what went wrong on the way to it.
struct Estimate {
    Mixture mixture;
    kernels::Gaussians gaussians;

    /// Components with no rows, or with too few or too alike for their covariance. The likelihood
    /// would have no bound but for the regularisation.
    std::vector<Index> collapsed;

    /// How often an empty component has been given a new start.
    Index revivals = 0;

    void serialize(Archive& archive);
};

/// The M step. Every scale in it is a column's own, so units do not matter. Its calls are
/// collective: the ranks share the factorisations, and the rest is plain arithmetic that each
/// repeats, with the same bits.
class Maximizer {
public:
    Maximizer(const Table& table, const ColumnMoments& columns, Covariance covariance, double reg);

    /// Equal weights, and the columns' variances as every diagonal.
    Estimate around(const Matrix& means) const;

    /// `sums` are the moments about the means of `previous`.
    Estimate next(const Estimate& previous, const kernels::MixtureSums& kind,
                  std::span<const double> sums) const;

private:
    void set_covariance(Mixture& mixture, Index component, const Matrix& scatter,
                        double weight) const;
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
    double row_weight_;  // what counts as one row
    Vector variances_;   // of the columns
    Vector units_;       // the same, but never 0
};

}  // namespace shoal::gmm
