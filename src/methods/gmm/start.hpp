#pragma once

#include "methods/gmm/em.hpp"

namespace shoal::gmm {

/// The progress of `find_start` within one restart, as a checkpoint saves it.
struct StartState {
    Index tried = 0;                ///< How many scalings of the columns have been tried
    std::optional<EmState> leader;  ///< EM from the best of those scalings
    double leader_merit = 0;

    // The initial and the final centres of k-means, for the scaling under way.
    Matrix seeds;
    Matrix means;

    void serialize(Archive& archive);
};

/// Collective. Starts EM from the clusters of k-means. These depend on the columns' scales, and no
/// one scaling suits all tables. Standardising is right where the units differ, but it shrinks a
/// column that is wide because it separates the clusters, until irrelevant columns drown it. So by
/// default both scalings get a few steps of EM, and the likelier goes on. `sample` has a few random
/// rows. `state` is part of the caller's checkpointed loop state.
EmState find_start(Context& context, const Table& table, const ColumnMoments& columns,
                   const Matrix& sample, const GaussianMixture::Options& options,
                   const Random& random, StartState& state);

}  // namespace shoal::gmm
