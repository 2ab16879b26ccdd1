#pragma once

#include "shoal/parallel/team.hpp"

namespace shoal {

/// A symmetric matrix, brought to tridiagonal form by Householder's reflections.
struct Tridiagonal {
    Vector diagonal;
    Vector off_diagonal;
    Vector
        reflectors;  ///< A packed triangle. Row i holds v, of length i, for the reflection I - v v'

    /// Takes the rows of the lower triangle, one after another. With a team the call is collective,
    /// every rank must pass the same matrix, and the result has the same bits as without a team.
    static Tridiagonal of(Vector packed, Index order, const Team* team = nullptr);

    /// How many of a team's ranks are worth taking for a matrix of this order.
    static int useful_ranks(const Team& team, Index order);

    /// Turns the given rows of `vectors` from eigenvectors of the tridiagonal form into
    /// eigenvectors of the original matrix.
    void reflect_back(Matrix& vectors, Range rows) const;
};

}  // namespace shoal
