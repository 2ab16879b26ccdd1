#pragma once

#include "methods/gmm/maximization.hpp"

namespace shoal::gmm {

/// The state of an unfinished run of EM, as a checkpoint saves it.
struct EmState {
    std::optional<Estimate> estimate;
    Vector curve;  ///< The log-likelihood before each step
    double objective = 0;
    bool converged = false;

    void serialize(Archive& archive);
};

/// The result of EM from one start.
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

    /// Starts from the moments of the clusters around k-means centres. `one_scale` says whether
    /// k-means scaled all columns alike, rather than standardising each.
    EmState from_centers(const Matrix& centers, bool one_scale) const;

    /// Runs until convergence, or until there have been `steps` steps in all. `start` is not called
    /// if the loop called `name` resumes from a checkpoint.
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
