#pragma once

#include "kernels/simd/padded.hpp"
#include "shoal/core/matrix.hpp"
#include "shoal/core/metric.hpp"

namespace shoal::kernels {

/// Points stored by column, so that the distances from one point to many are computed in SIMD
/// lanes. A distance has the same bits wherever in the panel a point lies, and whichever of the two
/// points is the one in the panel.
class PointPanel {
public:
    PointPanel(const Metric& metric, Index capacity, Index columns)
        : metric_(metric), count_(capacity), values_(columns + 1, capacity) {}
    PointPanel(const Metric& metric, const Rows& rows);

    const Metric& metric() const { return metric_; }
    Index size() const { return count_; }
    Index columns() const { return values_.rows() - 1; }
    /// The room that an array of distances needs.
    Index room() const { return round_up(count_, line_length<double>); }

    /// Converts a row to the point that `set` and `distances` take, with `columns() + 1` entries.
    /// For the cosine it is scaled to length √½, so that the squared distance is 1 minus the
    /// cosine. A row of zeros is at distance 1 from every non-zero row.
    void prepare(const Rows& rows, Index row, double* point) const;

    void set(Index place, const double* point);
    /// Removes a point by moving the last point into its place.
    void remove(Index place);

    /// Writes the reduced distance (see `Metric`) from `point` to each point in `places`, at the
    /// same index of `out`. `places.begin` must be a multiple of 8.
    void distances(const double* point, Range places, double* out) const;
    void distances(const double* point, double* out) const { distances(point, {0, count_}, out); }

    const Padded<double>& values() const { return values_; }

private:
    Metric metric_;
    Index count_;
    Padded<double> values_;
};

/// The least of some values, or infinity if there are none.
double least_of(const double* values, Index count);

/// The sum of w exp(factor (value - shift)). No exponent may be above 0. Null weights mean ones.
double sum_of_exponentials(const double* values, const double* weights, Index count, double shift,
                           double factor);

/// Replaces each value by exp(factor value). The array must be padded to whole cache lines.
void exponentials(double* values, Index count, double factor);

/// Converts reduced distances to true distances, in place.
void expand_distances(const Metric& metric, double* values, Index count);

/// Divides `values[i]` by (`own` + `others[i]`) / 2 for each i in `places`, as Ward's linkage
/// needs.
void divide_by_means(double* values, const double* others, double own, Range places);

}  // namespace shoal::kernels
