#pragma once

#include "methods/gmm/maximization.hpp"

namespace shoal::gmm {

/// EM on its way.
struct EmState {
    std::optional<Estimate> estimate;
    Vector curve;  ///< The log-likelihood before each step
    double objective = 0;
    bool converged = false;

    void serialize(Archive& archive);
};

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

/// Expectation-maximisation on one table. All of its calls are collective.
class Em {
public:
    Em(const Table& table, const ColumnMoments& columns, const GaussianMixture::Options& options);

    EmState from_means(const Matrix& means) const;

    /// From the clusters around the centres of k-means, in which the columns had one scale or each
    /// its own.
    EmState from_centers(const Matrix& centers, bool one_scale) const;

    /// Goes on to convergence, or until there have been `steps` in all. `start` is not called if a
    /// checkpoint has the loop of this name.
    EmState run(Context& context, const std::string& name, Index steps,
                const std::function<EmState()>& start) const;

    Solution finish(EmState state) const;

private:
    const Table& table_;
    const ColumnMoments& columns_;
    const GaussianMixture::Options& options_;
    Maximizer maximizer_;
    kernels::MixtureSums kind_;
};

kernels::MixtureSums sums_for(const GaussianMixture::Options& options);

}  // namespace shoal::gmm
