#pragma once

#include "shoal/core/types.hpp"

// The steps of TreeSHAP along one edge of a tree, with rows across the vector lanes.
// `methods/trees/explain/shap_tree.hpp` has the mathematics.

namespace shoal::kernels {

/// The rows that go through a tree together. A set of them is a word with a bit for each.
constexpr Index shap_rows = 64;
using RowBits = std::uint64_t;

/// A row either takes this edge and all edges above it that split on the same column, or leaves
/// that path here, or has left it further up. Each list has a number for each quadrature point.
struct ShapEdge {
    Index points = 0;
    RowBits staying = 0;
    RowBits leaving = 0;

    const double* staying_factors = nullptr;
    const double* leaving_factors = nullptr;
    double other_factor = 0;

    const double* staying_gains = nullptr;
    const double* leaving_gains = nullptr;  ///< The other rows gain nothing
};

// Each array below has `shap_rows` numbers, or so many for each point, and begins on a cache line.

/// The rows whose value is at most `limit`, or is missing if `with_missing`.
RowBits rows_at_most(const double* values, double limit, bool with_missing);

/// On the way down: `below` is `above` times each row's factors.
void descend_edge(const ShapEdge& edge, const double* above, double* below);

/// On the way up: adds the dot product of each row's gains and `sums` to its contribution. Then
/// adds `sums` to `parent_sums` or, if `is_first`, copies them there.
void ascend_edge(const ShapEdge& edge, const double* sums, bool is_first, double* parent_sums,
                 double* contributions);

}  // namespace shoal::kernels
