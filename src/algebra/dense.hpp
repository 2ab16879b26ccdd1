#pragma once

#include <optional>

#include "shoal/core/matrix.hpp"

// Dense linear algebra, by the kernels or by Eigen, which only `dense.cpp` compiles.

namespace shoal {

enum class Want : std::uint8_t { values, vectors };

struct Eigenpairs {
    Vector values;   ///< Largest first
    Matrix vectors;  ///< One a row
};

/// The eigenpairs of a symmetric tridiagonal matrix, which the caller should scale so that its
/// entries are near 1.
Eigenpairs tridiagonal_eigen(const Vector& diagonal, const Vector& off_diagonal, Want want);

Matrix transposed(const Matrix& a);

/// A B.
Matrix product(const Matrix& a, const Matrix& b);

/// A B': the inner products of the rows of A with those of B.
Matrix inner_products(const Matrix& a, const Matrix& b);

/// Orthonormal rows, of which the first i span the first i rows of A, for every i.
Matrix orthonormal_rows(const Matrix& a);

/// The lower-triangular L with L L' = A. Nothing if some pivot is within rounding of 0, or below
/// it.
std::optional<Matrix> cholesky(const Matrix& a);

/// The Cholesky factor of a matrix that may be only semi-definite, or within rounding of that. The
/// diagonal is increased until a factor exists. Throws an `Error` if A is clearly indefinite.
Matrix damped_cholesky(Matrix a);

Matrix inverse_of_lower(const Matrix& lower);

/// A B by the kernels, which use the CPU's widest vectors.
Matrix product_in_lanes(const Matrix& a, const Matrix& b);

/// Fixes the arbitrary sign of eigenvectors, one a row, so that results are reproducible.
void make_largest_entries_positive(Matrix& components);

}  // namespace shoal
