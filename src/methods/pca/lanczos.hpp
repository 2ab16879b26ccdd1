#pragma once

#include "algebra/block_lanczos.hpp"
#include "methods/pca/spectrum.hpp"

namespace shoal::pca {

/// A few components by the Lanczos method, with a pass over the table for each step.
struct Lanczos {
    Index count;
    Index most_passes;

    /// Whether the whole matrix is decomposed after those passes, which have then cost as much.
    bool falls_back;

    /// Nothing if the scatter matrix is the faster way. The choice goes by the table's shape alone.
    static std::optional<Lanczos> for_table(const Table& table, std::optional<Index> count);

    /// The same for the inner products of `order` dense vectors of this length.
    static std::optional<Lanczos> for_shape(Index length, Index order, Index count);

    /// Of `run`.
    Index bytes(const Table& table) const;

    /// Collective. On the covariance of the table's columns.
    Spectrum run(Context& context, const Table& table, const Scaling& scaling) const;

    /// Writes this rank's entries of a matrix times a block, with products in a precision.
    using Multiply = std::function<void(Precision, const double* block, double* images)>;

    /// A solver for a matrix of this order, with a goal that suits the table's precision.
    BlockLanczos solver_for(const Context& context, const Table& table, Index order) const;

    /// Collective. Steps until the solver has converged, and returns the precision of its last
    /// products. Where the passes run out and it `falls_back`, it calls `fall_back` and returns
    /// nothing. `name` is that of its loop.
    std::optional<Precision> iterate(Context& context, const std::string& name,
                                     BlockLanczos& solver, Precision precision,
                                     const Multiply& multiply,
                                     const std::function<void()>& fall_back) const;
};

}  // namespace shoal::pca
