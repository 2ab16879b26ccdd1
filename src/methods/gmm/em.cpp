#include "methods/gmm/em.hpp"

#include <fmt/format.h>

#include <cmath>

namespace shoal::gmm {
namespace {

using kernels::MixtureSums;

/// Only the root's is whole. The other ranks need no more than the densities and when to stop.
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

/// The root's answer to a pass.
struct Orders {
    kernels::Gaussians gaussians;
    Index steps = 0;
    bool converged = false;

    void serialize(Archive& archive) {
        archive("gaussians", gaussians);
        archive("steps", steps);
        archive("converged", converged);
    }
};

Vector sum_rows(const Table& table, const kernels::Gaussians& gaussians, const MixtureSums& kind) {
    const kernels::MixturePanel panel(gaussians, table.schema().precision);
    return reduce_to_root(table, kind.size(gaussians.means.rows(), table.columns()),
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
    const Index rows = table.rows();
    const Maximizer maximizer(columns, rows, options.covariance, options.reg);
    const MixtureSums kind = sums_for(options);
    EmState state;
    Loop loop(context, "EM step", state, options.max_iter, Progress::Length::at_most);
    const auto on_root = [&](const std::function<void()>& work) {
        return table.communicator().from_root([&] {
            work();
            return Orders{state.estimate->gaussians, std::ssize(state.curve), state.converged};
        });
    };

    Orders orders;
    if (state.estimate) {
        orders = on_root([] {});
    } else if (!options.init.values.empty()) {
        orders = on_root([&] { state.estimate = maximizer.around(means); });
    } else {
        // With equal weights and variances the likeliest component is the nearest centre, so a hard
        // step gives the moments of the clusters of k-means.
        const bool round = options.covariance == Covariance::spherical;
        const Estimate centres =
            Maximizer(columns, rows, round ? Covariance::spherical : Covariance::diagonal,
                      options.reg)
                .around(means);
        const Vector sums = sum_rows(table, centres.gaussians, {kind.moments, true});
        orders = on_root([&] { state.estimate = maximizer.next(centres, kind, sums); });
    }

    while (!orders.converged && orders.steps < options.max_iter) {
        const Vector sums = sum_rows(table, orders.gaussians, kind);
        orders = on_root([&] {
            // Hard EM climbs the likelihood of the rows in their own components.
            const double objective = sums[options.hard ? MixtureSums::hard_log_likelihood
                                                       : MixtureSums::log_likelihood] /
                                     columns.weight;
            const Index revivals = state.estimate->revivals;
            state.estimate = maximizer.next(*state.estimate, kind, sums);
            state.converged = !state.curve.empty() &&
                              std::abs(objective - state.objective) < options.tol &&
                              state.estimate->revivals == revivals;
            state.objective = objective;
            state.curve.push_back(sums[MixtureSums::log_likelihood]);
        });
        loop.step(orders.steps, fmt::format("log-likelihood {:.6g} a row", state.objective));
    }

    const Vector last = sum_rows(table, orders.gaussians, {});
    return table.communicator().from_root([&] {
        state.curve.push_back(last[MixtureSums::log_likelihood]);
        return Solution{state.estimate->mixture, state.curve, state.estimate->collapsed,
                        state.estimate->revivals, state.converged};
    });
}

}  // namespace shoal::gmm
