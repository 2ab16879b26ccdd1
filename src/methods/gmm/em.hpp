#pragma once

#include "methods/gmm/maximization.hpp"

namespace shoal::gmm {

/// Where one start has led.
struct Solution {
    Mixture mixture;
    Vector curve;  ///< The log-likelihood of the start, and after each step
    std::vector<Index> collapsed;
    Index revivals = 0;
    bool converged = false;

    double log_likelihood() const { return curve.back(); }
    void serialize(Archive& archive);
};

/// Collective. EM from given means, or from the clusters around the centres of k-means.
Solution expectation_maximization(Context& context, const Table& table,
                                  const ColumnMoments& columns,
                                  const GaussianMixture::Options& options, const Matrix& means);

kernels::MixtureSums sums_for(const GaussianMixture::Options& options);

}  // namespace shoal::gmm
