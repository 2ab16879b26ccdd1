#pragma once

#include "methods/linear/factor.hpp"
#include "shoal/core/random.hpp"

namespace shoal::linear {

/// One row at random from every `stride` neighbours, which stands for them all. 0 draws none.
struct Thinning {
    Index stride = 1;
    Random random{0};

    /// Writes the places in the block of the rows that it draws, and returns how many they are.
    Index list(const Block& block, std::int32_t* drawn) const;
};

/// The rows that give a large table's Hessian until the minimum is near. With 400 rows for each
/// parameter it is right to about a twentieth, and a step still gains more than a digit.
Thinning hessian_sample(const Table& terms, Index scores, const Random& random);

/// Collective. The factor of the sample, if that has no dependent terms: the table then has none.
std::optional<Factor> factor_of_sample(const Table& terms, const Thinning& sample,
                                       bool no_intercept);

}  // namespace shoal::linear
