#pragma once

#include <optional>
#include <vector>

#include "kernels/distance/lattice.hpp"
#include "kernels/simd/padded.hpp"
#include "shoal/core/matrix.hpp"

namespace shoal::kernels {

/// Centres, prepared for the search of each row's nearest one.
///
/// The search screens with the expanded form |x|² + |c|² - 2 x·c in float, whatever the table's
/// precision, on rows and centres moved to `origin` and multiplied by `scale`. That form cancels,
/// but by less than `margin` (|x|² + |c|²), so it gives proven bounds on each squared distance:
///
///     lower = (1 - margin) |x|² + bias(c) - 2 x·c
///     upper = lower + 2 margin |x|² + slack(c)
///
/// Where the bounds leave more than one centre, the exact distance decides.
struct CenterPanel {
    /// Only a search of all centres that keeps one lower bound, or none, can use the lattice.
    enum class Screens : std::uint8_t { lattice_first, floats_only };

    CenterPanel() = default;

    /// A `fixed_scale` keeps the units of an earlier panel, and with them its bounds.
    CenterPanel(Matrix exact_centers, Precision precision, std::optional<double> fixed_scale = {},
                Screens screens = Screens::lattice_first);

    /// Past this |x|², float could overflow, and the row is not screened.
    static constexpr float largest_row_norm = 0x1p80F;

    Index k() const { return centers.rows(); }
    Index width() const { return round_up(k(), line_length<float>); }

    Matrix centers;                   // k x p
    Vector origin;                    // p
    std::vector<float> float_origin;  // the same, for a table of floats
    double scale = 1;                 // a power of two
    float margin = 0;
    Padded<float> minus_twice;         // p x k
    Padded<float> minus_twice_by_row;  // k x p, for one centre at a time
    std::vector<float> bias;           // width; infinite past k
    std::vector<float> slack;          // k
    std::optional<Lattice> lattice;    // for a coarser and faster screen, which comes first
};

/// The column-wise median of a few centres. Unlike the mean, it stays near most centres however far
/// an outlier lies.
Vector typical_point(const Matrix& centers, Precision precision);

}  // namespace shoal::kernels
