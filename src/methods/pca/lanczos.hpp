#pragma once

#include "methods/pca/spectrum.hpp"

namespace shoal::pca {

/// A few components by the Lanczos method, with a pass over the table for each step.
struct Lanczos {
    Index count;
    Index most_passes;

    /// Whether the scatter matrix takes over after those passes, which have then cost as much.
    bool falls_back;

    /// Nothing if the scatter matrix is the faster way. The choice goes by the table's shape alone.
    static std::optional<Lanczos> for_table(const Table& table, std::optional<Index> count);

    Index bytes(const Table& table) const;

    /// Collective.
    Spectrum run(Context& context, const Table& table, const Scaling& scaling) const;
};

}  // namespace shoal::pca
