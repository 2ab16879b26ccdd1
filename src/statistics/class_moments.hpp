#pragma once

#include "statistics/moments.hpp"

namespace shoal {

struct ClassMoments {
    enum class Spread : std::uint8_t { columns, pooled, each };

    Vector weights;  ///< 0 for a class with no rows, whose other entries are 0 too
    Matrix means;
    /// Sums of products about the class means, by `Spread`. `columns`: a row of p sums of squares
    /// for each class. `pooled`: one row, a flattened p x p matrix. `each`: such a row for each
    /// class. Only the root has the matrices.
    Matrix scatters;
    ColumnMoments all;  ///< Of the rows of all classes

    Vector priors() const;
};

/// Collective. One pass. Throws an `Error` if no row has weight, or a column's squares overflow.
ClassMoments class_moments(const Table& table, ClassMoments::Spread spread);

/// The size of a partial of `class_moments`. Throws an `Error` that names `method` if the target is
/// not categorical.
Index class_moments_size(const Table& table, ClassMoments::Spread spread, std::string_view method);

}  // namespace shoal
