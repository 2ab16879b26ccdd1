#include "methods/gmm/em.hpp"

#include <fmt/format.h>

#include <cmath>

namespace shoal::gmm {
namespace {

using kernels::MixtureSums;

struct EmState {
    std::optional<Estimate> estimate;
    Vector curve;
    double objective = 0;
    bool converged = false;

    void serialize(Archive& archive) {
        archive("estimate", estimate);
        archive("curve", curve);
        archive("objective", objective);
        archive("converged", converged);
    }
};

Vector sum_rows(const Table& table, const kernels::Gaussians& gaussians, const MixtureSums& kind) {
    const kernels::MixturePanel panel(gaussians, table.schema().precision);
    return reduce(table, kind.size(gaussians.means.rows(), table.columns()),
                  [&](const Block& block, Partial sums) {
                      kernels::add_mixture_sums(panel, kind, block.features, block.weights,
                                                sums.data());
                  });
}

}  // namespace

void Solution::serialize(Archive& archive) {
    archive("mixture", mixture);
    archive("curve", curve);
    archive("collapsed", collapsed);
    archive("revivals", revivals);
    archive("converged", converged);
}

MixtureSums sums_for(const GaussianMixture::Options& options) {
    const bool diagonal = Mixture{options.covariance}.is_diagonal();
    return {diagonal ? MixtureSums::Moments::diagonal : MixtureSums::Moments::full, options.hard};
}

Solution expectation_maximization(Context& context, const Table& table,
                                  const ColumnMoments& columns,
                                  const GaussianMixture::Options& options, const Matrix& means) {
    const Maximizer maximizer(table, columns, options.covariance, options.reg);
    const MixtureSums kind = sums_for(options);
    EmState state;
    Loop loop(context, "EM step", state, options.max_iter, Progress::Length::at_most);
    if (!state.estimate && !options.init.values.empty()) {
        state.estimate = maximizer.around(means);
    } else if (!state.estimate) {
        // With equal weights and variances the likeliest component is the nearest centre, so a hard
        // step gives the moments of the clusters of k-means.
        const bool round = options.covariance == Covariance::spherical;
        const Estimate centres =
            Maximizer(table, columns, round ? Covariance::spherical : Covariance::diagonal,
                      options.reg)
                .around(means);
        state.estimate =
            maximizer.next(centres, kind, sum_rows(table, centres.gaussians, {kind.moments, true}));
    }

    Estimate& estimate = *state.estimate;
    while (!state.converged && std::ssize(state.curve) < options.max_iter) {
        const Vector sums = sum_rows(table, estimate.gaussians, kind);
        // Hard EM climbs the likelihood of the rows in their own components.
        const double objective =
            sums[options.hard ? MixtureSums::hard_log_likelihood : MixtureSums::log_likelihood] /
            columns.weight;
        const Index revivals = estimate.revivals;
        estimate = maximizer.next(estimate, kind, sums);
        state.converged = !state.curve.empty() &&
                          std::abs(objective - state.objective) < options.tol &&
                          estimate.revivals == revivals;
        state.objective = objective;
        state.curve.push_back(sums[MixtureSums::log_likelihood]);
        loop.step(std::ssize(state.curve), fmt::format("log-likelihood {:.6g} a row", objective));
    }

    state.curve.push_back(sum_rows(table, estimate.gaussians, {})[MixtureSums::log_likelihood]);
    return {estimate.mixture, state.curve, estimate.collapsed, estimate.revivals, state.converged};
}

}  // namespace shoal::gmm
