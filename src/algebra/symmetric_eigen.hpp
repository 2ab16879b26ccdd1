#pragma once

#include <optional>

#include "algebra/dense.hpp"
#include "shoal/core/matrix.hpp"

namespace shoal {

/// The eigenvalues of a symmetric matrix, and only as many eigenvectors as are asked for: at order
/// 784, all of them would cost ten times the rest.
class SymmetricEigen {
public:
    /// Takes the rows of the lower triangle, one after another, and finds the `wanted` largest
    /// eigenvalues, or all.
    SymmetricEigen(Vector packed, Index order, std::optional<Index> wanted = {});
    /// Reads only the lower triangle.
    explicit SymmetricEigen(const Matrix& whole);

    /// Largest first.
    const Vector& values() const { return values_; }

    /// Orthonormal rows, for the first `count` of those.
    Matrix vectors(Index count) const;

private:
    void tridiagonalize();

    Index order_;
    double scale_ = 1;   // the rest is of the matrix divided by this
    Vector reflectors_;  // row i holds v, of length i, for the reflection I - v v'
    Vector diagonal_;
    Vector off_diagonal_;
    Vector values_;
};

/// All eigenvalues of A'A that can differ from 0, and the first `count` eigenvectors, from the
/// smaller of A'A and A A'.
Eigenpairs leading_directions(const Matrix& a, Index count);

}  // namespace shoal
