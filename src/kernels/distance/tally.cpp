#include "kernels/distance/tally.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/distance/tally.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace shoal::kernels::HWY_NAMESPACE {
namespace {

/// Adds the row to a tally (`sign` 1) or takes it out (-1).
template <class T>
HWY_INLINE void tally_row(const T* x, Index columns, double weight, double sign, double* tally) {
    double* sums = tally + Tally::sum;
    const double length = sum_over<double>(columns, [=](auto d, Index j, auto sum) HWY_ATTR {
        const auto value = load(d, x + j);
        store(hn::MulAdd(hn::Set(d, sign * weight), value, load(d, sums + j)), d, sums + j);
        return hn::Add(sum, hn::Abs(value));
    });
    tally[Tally::rows] += sign;
    tally[Tally::arrivals] += sign > 0 ? 1 : 0;
    tally[Tally::weight] += sign * weight;
    tally[Tally::magnitude] += sign * weight * length;
    tally[Tally::weight_traffic] += weight;
    tally[Tally::magnitude_traffic] += weight * length;
}

}  // namespace

void tally_moves_kernel(const Rows& rows, std::span<const double> weights, const std::int32_t* from,
                        const std::int32_t* to, double* tallies) {
    const Index p = rows.columns();
    const Index length = Tally::length(p);
    const Scratch<std::int32_t> moved(rows.rows());
    const Index count =
        list_where<std::int32_t>(rows.rows(), moved.data(), [=](auto d, Index i) HWY_ATTR {
            const auto before = from == nullptr ? hn::Set(d, -1) : hn::LoadU(d, from + i);
            return hn::Ne(before, hn::LoadU(d, to + i));
        });
    rows.visit([&](const auto* x) HWY_ATTR {
        for (Index at = 0; at < count; ++at) {
            // Moved rows are scattered, and mostly not in the cache.
            if (at + 3 < count) prefetch(x + moved[at + 3] * p, std::min<Index>(p, 64));
            const Index i = moved[at];
            const double weight = weights.empty() ? 1 : weights[i];
            if (weight == 0) continue;
            if (from != nullptr) tally_row(x + i * p, p, weight, -1, tallies + from[i] * length);
            tally_row(x + i * p, p, weight, 1, tallies + to[i] * length);
        }
    });
}

}  // namespace shoal::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shoal::kernels {

HWY_EXPORT(tally_moves_kernel);

void tally_moves(const Rows& rows, std::span<const double> weights, const std::int32_t* from,
                 const std::int32_t* to, double* tallies) {
    HWY_DYNAMIC_DISPATCH(tally_moves_kernel)(rows, weights, from, to, tallies);
}

double move_to_means(const Matrix& tallies, Matrix& centers) {
    double shift = 0;
    for (Index i = 0; i < centers.rows(); ++i) {
        if (tallies(i, Tally::rows) == 0) continue;
        for (Index j = 0; j < centers.columns(); ++j) {
            const double mean = tallies(i, Tally::sum + j) / tallies(i, Tally::weight);
            shift += (mean - centers(i, j)) * (mean - centers(i, j));
            centers(i, j) = mean;
        }
    }
    return shift;
}

}  // namespace shoal::kernels
#endif
