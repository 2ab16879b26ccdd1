#include "methods/gmm/em.hpp"

#include <fmt/format.h>

#include <cmath>

namespace shoal::gmm {
namespace {

using kernels::MixtureSums;

Vector sum_rows(const Table& table, const kernels::Gaussians& gaussians, const MixtureSums& kind) {
    const kernels::MixturePanel panel(gaussians, table.schema().precision);
    return reduce(table, kind.size(gaussians.means.rows(), table.columns()),
                  [&](const Block& block, Partial sums) {
                      kernels::add_mixture_sums(panel, kind, block.features, block.weights,
                                                sums.data());
                  });
}

}  // namespace

void EmState::serialize(Archive& archive) {
    archive("estimate", estimate);
    archive("curve", curve);
    archive("objective", objective);
    archive("converged", converged);
}

void Solution::serialize(Archive& archive) {
    archive("mixture", mixture);
    archive("curve", curve);
    archive("collapsed", collapsed);
    archive("revivals", revivals);
    archive("converged", converged);
}

MixtureSums sums_for(const GaussianMixture::Options& options) {
    if (options.covariance == Covariance::tied) return {MixtureSums::Moments::pooled, options.hard};
    const bool diagonal = Mixture{options.covariance}.is_diagonal();
    return {diagonal ? MixtureSums::Moments::diagonal : MixtureSums::Moments::full, options.hard};
}

Em::Em(const Table& table, const ColumnMoments& columns, const GaussianMixture::Options& options)
    : table_(table),
      columns_(columns),
      options_(options),
      maximizer_(table, columns, options.covariance, options),
      kind_(sums_for(options)) {}

EmState Em::from_means(const Matrix& means) const {
    return {maximizer_.around(means)};
}

EmState Em::from_centers(const Matrix& centers, bool one_scale) const {
    // With equal weights and variances the likeliest component is the nearest centre, so a hard
    // step gives the moments of the clusters of k-means.
    const Covariance shape = one_scale ? Covariance::spherical : Covariance::diagonal;
    const Estimate even = Maximizer(table_, columns_, shape, options_).around(centers);
    return {maximizer_.next(even, kind_, sum_rows(table_, even.gaussians, {kind_.moments, true}))};
}

EmState Em::run(Context& context, const std::string& name, Index steps,
                const std::function<EmState()>& start) const {
    EmState state;
    Loop loop(context, name, state, steps, Progress::Length::at_most);
    if (!state.estimate) state = start();

    Estimate& estimate = state.estimate.value();
    while (!state.converged && std::ssize(state.curve) < steps) {
        const Vector sums = sum_rows(table_, estimate.gaussians, kind_);
        // Hard EM climbs the likelihood of the rows in their own components.
        const double objective =
            sums[options_.hard ? MixtureSums::hard_log_likelihood : MixtureSums::log_likelihood] /
            columns_.weight;
        const Index revivals = estimate.revivals;
        estimate = maximizer_.next(estimate, kind_, sums);
        state.converged = !state.curve.empty() &&
                          std::abs(objective - state.objective) < options_.tol &&
                          estimate.revivals == revivals;
        state.objective = objective;
        state.curve.push_back(sums[MixtureSums::log_likelihood]);
        loop.step(std::ssize(state.curve), fmt::format("log-likelihood {:.6g} a row", objective));
    }
    return state;
}

Solution Em::finish(EmState state) const {
    const Estimate& estimate = state.estimate.value();
    state.curve.push_back(sum_rows(table_, estimate.gaussians, {})[MixtureSums::log_likelihood]);
    return {estimate.mixture, state.curve, estimate.collapsed, estimate.revivals, state.converged};
}

}  // namespace shoal::gmm
