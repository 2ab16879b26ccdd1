#pragma once

#include <functional>
#include <span>

#include "kernels/simd/padded.hpp"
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

/// Writes the image of each row, in the rows' own precision or in double.
void apply_map(const AffineMap& map, const Rows& rows, void* images);
void apply_map_in_double(const AffineMap& map, const Rows& rows, double* images);

/// The shape of the sums that `add_reweighed_product` adds to: that of A, padded.
constexpr Index product_rows(Index rows) {
    return round_up(rows, tile_rows);
}
constexpr Index product_stride(Index columns) {
    return round_up(columns, line_length<double>);
}

/// Gets some rows' images (x - center) A, without the offset, and overwrites them with those rows
/// of F. See `add_reweighed_product`. The images are `stride` apart, which is 1 if A is a column.
using Reweigh = std::function<void(Range rows, double* images, Index stride)>;

/// Adds Z' F to `sums`, where Z is the rows minus the map's centre, and F is what `reweigh` makes
/// of Z A. This gives a linear model's scores and its gradient from one reading of the rows.
void add_reweighed_product(const AffineMap& map, const Rows& rows, const Reweigh& reweigh,
                           double* sums);

}  // namespace shoal::kernels
