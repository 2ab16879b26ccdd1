#pragma once

#include <optional>

#include "algebra/dense.hpp"
#include "algebra/tridiagonal.hpp"
#include "shoal/core/matrix.hpp"

namespace shoal {

/// The eigenvalues of a symmetric matrix, and only as many eigenvectors as are asked for: at order
/// 784, all of them would cost ten times the rest.
class SymmetricEigen {
public:
    /// Takes the rows of the lower triangle, one after another, and finds the `wanted` largest
    /// eigenvalues, or all. With a team, whose ranks all give the same matrix, this and `vectors`
    /// are collective, and have the same bits as without.
    SymmetricEigen(Vector packed, Index order, std::optional<Index> wanted = {},
                   const Team* team = nullptr);
    /// Reads only the lower triangle.
    explicit SymmetricEigen(const Matrix& whole);

    /// Largest first.
    const Vector& values() const { return values_; }

    /// Orthonormal rows, for the first `count` of those.
    Matrix vectors(Index count) const;

private:
    /// Runs `work` here or, with a team, on its root, so that no two ranks can decide otherwise.
    template <class Work>
    auto decided(Work work) const {
        return team_ != nullptr ? team_->communicator().from_root(work) : work();
    }
    Matrix tridiagonal_vectors(Index count) const;

    Index order_;
    const Team* team_;
    double scale_ = 1;  // `form_` is of the matrix divided by this
    Tridiagonal form_;
    Vector values_;
};

/// Orthonormal eigenvectors of a tridiagonal matrix for its largest eigenvalues, which are given.
/// A few are found by inverse iteration. If any of those leaves a residual, Eigen finds them all.
Matrix tridiagonal_eigenvectors(const Vector& diagonal, const Vector& off_diagonal,
                                const Vector& values);

/// All eigenvalues of A'A that can differ from 0, and the first `count` eigenvectors, from the
/// smaller of A'A and A A'.
Eigenpairs leading_directions(const Matrix& a, Index count);

}  // namespace shoal
