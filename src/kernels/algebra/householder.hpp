#pragma once

#include "shoal/core/types.hpp"

namespace shoal::kernels {

/// One sweep of a Householder reduction over the first `order` rows of a symmetric matrix:
/// A -= u w' + w u', and then y = A v. Doing both at once halves the trips through memory.
struct Sweep {
    /// Rows and columns go in bands of this many.
    static constexpr Index band = 8;

    Index order;
    const double* u;
    const double* w;
    const double* v;

    Index bands() const { return ceil_div(order, band); }
};

/// The whole sweep, on a packed lower triangle.
void update_and_multiply(const Sweep& sweep, double* packed, double* y);

/// The sweep for one band alone. Writes the band's entries of y, with the same bits as
/// `update_and_multiply`. Updates the band's rows in `packed`, and its columns below those rows in
/// `columns`, a separate copy with `Sweep::band` entries to a row.
void update_and_multiply_band(const Sweep& sweep, Index band, double* packed, double* columns,
                              double* y);

double dot(const double* x, const double* y, Index count);

/// y += factor x.
void add_scaled(double factor, const double* x, double* y, Index count);

}  // namespace shoal::kernels
