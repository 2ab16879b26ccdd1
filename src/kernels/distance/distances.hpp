#pragma once

#include "kernels/simd/padded.hpp"
#include "shoal/core/matrix.hpp"
#include "shoal/core/metric.hpp"

namespace shoal::kernels {

/// Points, stored by column, to measure many at once against one other. A distance has the same
/// bits wherever in a panel a point lies, and whichever of the two is in the panel.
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

    /// A row in the form that the functions below take, which has `columns() + 1` entries. For the
    /// cosine it has the length 1, and a row of zeros is at the distance 1 from all others.
    void prepare(const Rows& rows, Index row, double* point) const;

    void set(Index place, const double* point);
    /// Puts the last point in this one's place.
    void remove(Index place);

    /// The reduced distances to the points from `places.begin`, a multiple of 8, on. They go to the
    /// same places in `out`.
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

/// The sum of w exp(factor (value - shift)), with no exponent above 0. No weights mean ones.
double sum_of_exponentials(const double* values, const double* weights, Index count, double shift,
                           double factor);

/// Makes exp(factor value) of each value, in an array with room for whole cache lines.
void exponentials(double* values, Index count, double factor);

/// Makes true distances of reduced ones.
void expand_distances(const Metric& metric, double* values, Index count);

/// Divides the values at these places by the mean of `own` and each of `others`.
void divide_by_means(double* values, const double* others, double own, Range places);

}  // namespace shoal::kernels
