#pragma once

#include "shoal/run/context.hpp"
#include "statistics/moments.hpp"

namespace shoal::pca {

struct Scaling {
    bool standardize = false;
    Vector weights;  ///< Each column is then multiplied by the square root of its own
};

/// The leading eigenpairs of the covariance of a table's scaled columns.
struct Spectrum {
    Vector mean;
    Vector scale;      ///< What each column was divided by
    Vector deviation;  ///< Each column's standard deviation, after that
    Vector variances;  ///< Largest first
    Matrix components;
    bool weights_too_small = false;  ///< For the divisor n - 1 to mean anything

    double total_variance() const;
    void serialize(Archive& archive);
};

/// How many components are wanted: a number, or else what follows from all variances and their
/// total.
struct CountRule {
    std::optional<Index> fixed;
    std::function<Index(const Vector& variances, double total)> choose;
};

/// Collective. One pass for the p-by-p scatter matrix, which some of the ranks decompose.
Spectrum by_scatter_matrix(Context& context, const Table& table, const Scaling& scaling,
                           const CountRule& count);
Index scatter_matrix_bytes(const Table& table);

/// Collective. A pass for each product of the scatter matrix, which is never formed, with a few
/// vectors.
Spectrum by_subspace_iteration(Context& context, const Table& table, const Scaling& scaling,
                               Index count);
Index subspace_iteration_bytes(const Table& table, Index count);

}  // namespace shoal::pca
