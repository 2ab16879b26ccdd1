#pragma once

#include <span>

#include "kernels/padded.hpp"
#include "shoal/core/matrix.hpp"

namespace shoal::kernels {

/// The map x -> (x - center) A + offset, computed in double.
struct AffineMap {
    /// `values` is A. No centre or offset means zeros.
    AffineMap(const Matrix& values, Vector center_or_none, Vector offset_or_none = {});

    Padded<double> matrix;
    Vector center;
    Vector offset;
};

/// Writes the image of each row, in the rows' own precision.
void apply_map(const AffineMap& map, const Rows& rows, void* images);

/// The shape of the sums that `add_scatter_product` adds to: that of A, padded.
constexpr Index product_rows(Index rows) {
    return round_up(rows, tile_rows);
}
constexpr Index product_stride(Index columns) {
    return round_up(columns, line_length<double>);
}

/// Adds Z' W Z A, where Z is the rows less the map's centre: the scatter matrix times A, without
/// the scatter matrix. No weights mean ones.
void add_scatter_product(const AffineMap& map, const Rows& rows, std::span<const double> weights,
                         double* sums);

}  // namespace shoal::kernels
