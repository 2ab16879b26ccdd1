#pragma once

#include <optional>

#include "algebra/dense.hpp"
#include "algebra/tridiagonal.hpp"
#include "shoal/core/matrix.hpp"

namespace shoal {

/// The eigenvalues of a symmetric matrix, and only as many eigenvectors as are asked for: at order
/// 784, finding all eigenvectors would cost ten times as much as the rest of the work.
class SymmetricEigen {
public:
    /// Takes the rows of the lower triangle, one after another, and finds the `wanted` largest
    /// eigenvalues, or all. With a team, every rank must pass the same matrix. The constructor and
    /// `vectors` are then collective, and give the same bits as without a team.
    SymmetricEigen(Vector packed, Index order, std::optional<Index> wanted = {},
                   const Team* team = nullptr);
    /// Reads only the lower triangle.
    explicit SymmetricEigen(const Matrix& whole);

    /// Largest first.
    const Vector& values() const { return values_; }

    /// The eigenvectors of the `count` largest eigenvalues, as orthonormal rows.
    Matrix vectors(Index count) const;

private:
    /// With a team, runs `work` on the root and broadcasts the result, so that the ranks cannot
    /// disagree. Without a team, just runs it.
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
