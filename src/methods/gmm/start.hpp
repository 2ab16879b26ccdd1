#pragma once

#include "methods/gmm/em.hpp"

namespace shoal::gmm {

/// What is known so far of one restart's start.
struct StartState {
    Index tried = 0;                ///< Scalings of the columns
    std::optional<EmState> leader;  ///< The best of them
    double leader_merit = 0;

    // Of the scaling under way.
    Matrix seeds;
    Matrix means;

    void serialize(Archive& archive);
};

/// Collective. Starts EM from the clusters of k-means, which depend on the columns' scales, and no
/// one scaling suits all tables. Standardising is right where the units differ. But it shrinks a
/// column that is wide because it holds the clusters, until idle columns drown it. So by default
/// both get a few steps of EM, and the likelier goes on. `sample` has a few random rows. `state`
/// belongs to the caller's loop.
EmState find_start(Context& context, const Table& table, const ColumnMoments& columns,
                   const Matrix& sample, const GaussianMixture::Options& options,
                   const Random& random, StartState& state);

}  // namespace shoal::gmm
