#pragma once

#include "kernels/mixture/gaussians.hpp"
#include "shoal/methods/gmm.hpp"

namespace shoal::gmm {

using Mixture = GaussianMixture::Model;
using Covariance = GaussianMixture::Covariance;

/// The words for `Covariance`, in its order.
OptionList::Words covariance_names();

/// The Cholesky factor of one row of `covariances`: p by p, or for a diagonal one 1 by p. Nothing
/// if it is singular.
std::optional<Matrix> covariance_root(const Mixture& mixture, Index row);

/// Of a sound mixture.
std::vector<Matrix> covariance_roots(const Mixture& mixture);

/// All that the densities need of one row of `covariances`, as numbers that can be sent.
Vector density_terms(const Mixture& mixture, Index row, const Matrix& root);

/// The densities in the kernels' terms. Each row of `terms` ends with its `density_terms`, from
/// column `first` on.
kernels::Gaussians gaussians_of(const Mixture& mixture, const Matrix& terms, Index first = 0);

/// Collective. A row for each row of `covariances`, which `work` makes on one thread of one rank.
/// That is for the factorisations, which cost p³.
Matrix share_covariances(const Team& team, const Mixture& mixture,
                         const std::function<Vector(Index row)>& work);

/// Of a sound mixture: on this rank alone, or collectively.
kernels::Gaussians gaussians_of(const Mixture& mixture);
kernels::Gaussians gaussians_of(const Team& team, const Mixture& mixture);

}  // namespace shoal::gmm
