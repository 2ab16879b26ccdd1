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

/// The Cholesky factors of all covariances, none of which may be singular.
std::vector<Matrix> covariance_roots(const Mixture& mixture);

/// What the kernels need of one row of `covariances`, flattened for sending between ranks: the log
/// of the normalising constant, whether float is accurate enough, and the whitener.
Vector density_terms(const Mixture& mixture, Index row, const Matrix& root);

/// The densities in the form that the kernels take. Each row of `terms` holds one covariance's
/// `density_terms`, from column `first` on.
kernels::Gaussians gaussians_of(const Mixture& mixture, const Matrix& terms, Index first = 0);

/// Collective. Calls `work` once for each row of `covariances`, spread over the ranks and threads,
/// and gives every rank all the results, one a row. It is meant for factorisations, which cost p³.
Matrix share_covariances(const Team& team, const Mixture& mixture,
                         const std::function<Vector(Index row)>& work);

/// Factorises the covariances, none of which may be singular. The overload with a team is
/// collective, and shares the work.
kernels::Gaussians gaussians_of(const Mixture& mixture);
kernels::Gaussians gaussians_of(const Team& team, const Mixture& mixture);

}  // namespace shoal::gmm
