#pragma once

#include <optional>

#include "shoal/core/matrix.hpp"

// Dense linear algebra by Eigen, which only `dense.cpp` compiles.

namespace shoal {

enum class Want : std::uint8_t { values, vectors };

struct Eigenpairs {
    Vector values;   ///< Largest first
    Matrix vectors;  ///< One a row
};

/// The matrix should be scaled to entries near 1.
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

/// The same for a matrix that is only semi-definite, or within rounding of that: its diagonal grows
/// until it has a factor. Throws an `Error` if it is far from that.
Matrix damped_cholesky(Matrix a);

Matrix inverse_of_lower(const Matrix& lower);

/// A B by the kernels, which use the CPU's widest vectors.
Matrix product_in_lanes(const Matrix& a, const Matrix& b);

/// The sign of an eigenvector is arbitrary. This settles it for each row.
void make_largest_entries_positive(Matrix& components);

}  // namespace shoal
