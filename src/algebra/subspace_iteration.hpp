#pragma once

#include "shoal/core/random.hpp"
#include "shoal/core/record.hpp"

namespace shoal {

/// The leading eigenpairs of a positive semi-definite matrix A that is known only by its products.
/// The caller multiplies `directions()` by A and hands the result to `advance`, until
/// `converged()`.
///
/// The subspace holds the present estimates, the previous ones and their residuals, as in LOBPCG.
/// So it takes about the square root of the rounds that repeated multiplication would.
class SubspaceIteration {
public:
    SubspaceIteration() = default;
    SubspaceIteration(Index order, Index wanted, const Random& random);

    /// How many vectors are tracked. The spare ones keep convergence fast when the last wanted
    /// eigenvalue is close to the next.
    static Index width(Index wanted) { return wanted + 4 + wanted / 8; }

    /// Orthonormal rows, at most `width` of them.
    const Matrix& directions() const { return directions_; }
    void advance(const Matrix& images);

    bool converged() const { return directions_.empty(); }

    /// The largest relative residual among the wanted pairs.
    double residual() const { return residual_; }
    Vector values() const { return {values_.begin(), values_.begin() + wanted_}; }
    Matrix vectors() const;

    void serialize(Archive& archive);

private:
    Index wanted_ = 0;
    Matrix basis_;   // orthonormal rows; the first are the estimates
    Matrix images_;  // A times each row of `basis_`
    Matrix directions_;
    Vector values_;
    double residual_ = 1;
};

}  // namespace shoal
