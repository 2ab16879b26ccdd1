#pragma once

#include "kernels/algebra/scatter.hpp"
#include "kernels/mixture/gaussians.hpp"

namespace shoal::kernels {

/// What a pass of EM sums up. After the two likelihoods come, for each component, with r a row's
/// weight times its responsibility and d the row less the component's mean: the sums of r, of r d,
/// and of r d d' as a packed triangle or as its diagonal. Pooled moments have one triangle for all
/// components, after the last.
struct MixtureSums {
    enum class Moments : std::uint8_t { none, diagonal, full, pooled };
    enum Entry : std::uint8_t {
        log_likelihood,
        hard_log_likelihood,  ///< With each row in its likeliest component alone
        components
    };

    Moments moments = Moments::none;
    bool hard = false;  ///< Whether the likeliest component takes all of a row

    Index component_size(Index p) const {
        if (moments == Moments::none) return 0;
        if (moments == Moments::pooled) return 1 + p;
        return 1 + p + (moments == Moments::full ? packed_size(p) : p);
    }
    Index size(Index k, Index p) const {
        return components + k * component_size(p) +
               (moments == Moments::pooled ? packed_size(p) : 0);
    }
};

/// The E step and the sums of the M step, a few rows at a time. No weights mean ones.
void add_mixture_sums(const MixturePanel& panel, const MixtureSums& kind, const Rows& rows,
                      std::span<const double> weights, double* sums);

/// Each row's likeliest component, its k responsibilities in the rows' precision, and its
/// log-density. The last two arrays may be null.
void score_mixture(const MixturePanel& panel, const Rows& rows, std::int32_t* labels,
                   void* responsibilities, double* log_densities);

}  // namespace shoal::kernels
