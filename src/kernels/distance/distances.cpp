#include "kernels/distance/distances.hpp"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/distance/distances.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/simd-inl.hpp"
// After the file above, which brings Highway itself.
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace shoal::kernels::HWY_NAMESPACE {
namespace {

/// `fold(sum, difference)` takes in one column.
template <int Vectors, class Fold>
HWY_INLINE Index fold_columns(const PointPanel& panel, const double* point, Index columns,
                              Range places, double* out, Fold fold) {
    const Full<double> d;
    const Index stride = panel.values().stride();
    Index at = places.begin;
    for (; at + (Vectors - 1) * lanes<double> < places.end; at += Vectors * lanes<double>) {
        hn::Vec<Full<double>> sums[Vectors];
        for (auto& sum : sums) sum = hn::Zero(d);
        const double* column = panel.values().data() + at;
        for (Index j = 0; j < columns; ++j, column += stride) {
            const auto own = hn::Set(d, point[j]);
            for (int v = 0; v < Vectors; ++v)
                sums[v] = fold(sums[v], hn::Sub(hn::LoadU(d, column + v * lanes<double>), own));
        }
        for (int v = 0; v < Vectors; ++v) hn::StoreU(sums[v], d, out + at + v * lanes<double>);
    }
    return at;
}

void distances_kernel(const PointPanel& panel, const double* point, Range places, double* out) {
    const Full<double> d;
    const Metric& metric = panel.metric();
    const Index columns = panel.columns() + (metric.kind == Metric::Kind::cosine ? 1 : 0);
    const auto run = [&](auto fold) HWY_ATTR {
        const Index done = fold_columns<8>(panel, point, columns, places, out, fold);
        fold_columns<1>(panel, point, columns, {done, places.end}, out, fold);
    };
    if (metric.kind == Metric::Kind::manhattan)
        return run([](auto sum, auto gap) HWY_ATTR { return hn::Add(sum, hn::Abs(gap)); });
    if (metric.kind == Metric::Kind::chebyshev)
        return run([](auto sum, auto gap) HWY_ATTR { return hn::Max(sum, hn::Abs(gap)); });
    if (metric.kind != Metric::Kind::minkowski)
        return run([](auto sum, auto gap) HWY_ATTR { return hn::MulAdd(gap, gap, sum); });
    if (metric.power == std::floor(metric.power)) {
        return run([power = static_cast<int>(metric.power)](auto sum, auto gap) HWY_ATTR {
            auto term = hn::Abs(gap);
            for (int i = 1; i < power; ++i) term = hn::Mul(term, hn::Abs(gap));
            return hn::Add(sum, term);
        });
    }
    fold_columns<1>(panel, point, columns, places, out, [&](auto sum, auto gap) HWY_ATTR {
        HWY_ALIGN double terms[lanes<double>];
        hn::Store(hn::Abs(gap), d, terms);
        for (double& term : terms) term = std::pow(term, metric.power);
        return hn::Add(sum, hn::Load(d, terms));
    });
}

double least_of_kernel(const double* values, Index count) {
    const Full<double> d;
    auto first = hn::Set(d, HUGE_VAL);
    auto second = first;
    Index i = 0;
    for (; i + 2 * lanes<double> <= count; i += 2 * lanes<double>) {
        first = hn::Min(first, hn::LoadU(d, values + i));
        second = hn::Min(second, hn::LoadU(d, values + i + lanes<double>));
    }
    double least = hn::GetLane(hn::MinOfLanes(d, hn::Min(first, second)));
    for (; i < count; ++i) least = std::min(least, values[i]);
    return least;
}

double sum_of_exponentials_kernel(const double* values, const double* weights, Index count,
                                  double shift, double factor) {
    return sum_over<double>(count, [=](auto d, Index i, auto sum) HWY_ATTR {
        const auto exponent =
            hn::Mul(hn::Sub(load(d, values + i), hn::Set(d, shift)), hn::Set(d, factor));
        const auto term = hn::Exp(d, hn::Max(exponent, hn::Set(d, -700.0)));
        return weights == nullptr ? hn::Add(sum, term)
                                  : hn::MulAdd(term, load(d, weights + i), sum);
    });
}

void exponentials_kernel(double* values, Index count, double factor) {
    const Full<double> d;
    for (Index i = 0; i < count; i += lanes<double>)
        store(hn::Exp(
                  d, hn::Max(hn::Mul(load(d, values + i), hn::Set(d, factor)), hn::Set(d, -300.0))),
              d, values + i);
}

void square_roots_kernel(double* values, Index count) {
    for_each_vector<double>(count, [=](auto d, Index i) HWY_ATTR {
        store(hn::Sqrt(load(d, values + i)), d, values + i);
    });
}

void divide_by_means_kernel(double* values, const double* others, double own, Index count) {
    for_each_vector<double>(count, [=](auto d, Index i) HWY_ATTR {
        const auto value = load(d, values + i);
        store(hn::Div(hn::Add(value, value), hn::Add(load(d, others + i), hn::Set(d, own))), d,
              values + i);
    });
}

}  // namespace
}  // namespace shoal::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shoal::kernels {

HWY_EXPORT(distances_kernel);
HWY_EXPORT(least_of_kernel);
HWY_EXPORT(exponentials_kernel);
HWY_EXPORT(square_roots_kernel);
HWY_EXPORT(divide_by_means_kernel);
HWY_EXPORT(sum_of_exponentials_kernel);

PointPanel::PointPanel(const Metric& metric, const Rows& rows)
    : PointPanel(metric, rows.rows(), rows.columns()) {
    Vector point(columns() + 1);
    for (Index i = 0; i < count_; ++i) {
        prepare(rows, i, point.data());
        set(i, point.data());
    }
}

void PointPanel::prepare(const Rows& rows, Index row, double* point) const {
    const std::span values(point, columns());
    rows.copy_row(row, point);
    point[columns()] = 0;
    if (metric_.kind != Metric::Kind::cosine) return;
    // At the length √½, the squared distance is 1 less the cosine. Zeros get an axis of their own.
    double largest = 0;
    for (const double value : values) largest = std::max(largest, std::abs(value));
    if (largest == 0) {
        point[columns()] = std::sqrt(0.5);
        return;
    }
    double squares = 0;
    for (double& value : values) {
        value /= largest;
        squares += value * value;
    }
    const double length = std::sqrt(2 * squares);
    for (double& value : values) value /= length;
}

void PointPanel::set(Index place, const double* point) {
    for (Index j = 0; j <= columns(); ++j) values_(j, place) = point[j];
}

void PointPanel::remove(Index place) {
    --count_;
    for (Index j = 0; j <= columns(); ++j) values_(j, place) = values_(j, count_);
}

void PointPanel::distances(const double* point, Range places, double* out) const {
    HWY_DYNAMIC_DISPATCH(distances_kernel)(*this, point, places, out);
}

double least_of(const double* values, Index count) {
    return HWY_DYNAMIC_DISPATCH(least_of_kernel)(values, count);
}

double sum_of_exponentials(const double* values, const double* weights, Index count, double shift,
                           double factor) {
    return HWY_DYNAMIC_DISPATCH(sum_of_exponentials_kernel)(values, weights, count, shift, factor);
}

void exponentials(double* values, Index count, double factor) {
    HWY_DYNAMIC_DISPATCH(exponentials_kernel)(values, count, factor);
}

void expand_distances(const Metric& metric, double* values, Index count) {
    if (metric.kind == Metric::Kind::euclidean)
        return HWY_DYNAMIC_DISPATCH(square_roots_kernel)(values, count);
    for (Index i = 0; i < count && metric.kind == Metric::Kind::minkowski; ++i)
        values[i] = metric.from_reduced(values[i]);
}

void divide_by_means(double* values, const double* others, double own, Range places) {
    HWY_DYNAMIC_DISPATCH(divide_by_means_kernel)
    (values + places.begin, others + places.begin, own, places.size());
}

}  // namespace shoal::kernels
#endif
