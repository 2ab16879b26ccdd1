#pragma once

#include "kernels/gaussians.hpp"
#include "shoal/methods/gmm.hpp"

namespace shoal::gmm {

using Mixture = GaussianMixture::Model;
using Covariance = GaussianMixture::Covariance;

/// The words for `Covariance`, in its order.
OptionList::Words covariance_names();

/// The Cholesky factor of one row of `covariances`: p by p, or for a diagonal one 1 by p. Nothing
/// if it is singular.
std::optional<Matrix> covariance_root(const Mixture& mixture, Index row);

/// The densities in the kernels' terms. `roots` has a `covariance_root` for each row.
kernels::Gaussians gaussians_of(const Mixture& mixture, const std::vector<Matrix>& roots);

/// Of a sound mixture.
std::vector<Matrix> covariance_roots(const Mixture& mixture);

}  // namespace shoal::gmm
