#pragma once

#include "methods/linear/factor.hpp"
#include "shoal/core/random.hpp"

namespace shoal::linear {

/// About one row in `stride`, each of which stands for that many. 0 draws none.
struct Thinning {
    Index stride = 1;
    Random random{0};

    bool draws(Index row) const {
        return stride == 1 || (stride > 0 && random.below(stride, row) == 0);
    }
};

/// The rows that give a large table's Hessian until the minimum is near. With 400 rows for each
/// parameter it is right to about a twentieth, and a step still gains more than a digit.
Thinning hessian_sample(const Table& terms, Index scores, const Random& random);

/// Collective. The factor of the sample, if that has no dependent terms: the table then has none.
std::optional<Factor> factor_of_sample(const Table& terms, const Thinning& sample,
                                       bool no_intercept);

}  // namespace shoal::linear
