#pragma once

#include "methods/pca/spectrum.hpp"

// PCA of a table with far fewer rows than columns. The rows' inner products have the same
// eigenvalues as the scatter matrix, and the components are combinations of the rows.

namespace shoal::pca {

/// Whether that is the best way for so many components, or for a count that is not yet known.
bool suits_row_space(const Table& table, std::optional<Index> count);

Index row_space_bytes(const Table& table, std::optional<Index> count);

/// Collective. The ranks hold the table, each with a share of the columns.
Spectrum by_row_space(Context& context, const Table& table, const Scaling& scaling,
                      const CountRule& count);

}  // namespace shoal::pca
