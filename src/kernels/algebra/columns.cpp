#include "kernels/algebra/columns.hpp"

#include <algorithm>
#include <numeric>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/algebra/columns.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace shoal::kernels::HWY_NAMESPACE {
namespace {

/// The means and the sums of squares of `Count` vectors of columns, in two passes over n rows.
template <int Count, class D, class T>
HWY_INLINE void moments_of_vectors(D d, const T* x, Index n, Index stride,
                                   std::span<const double> weights, Index anchor, double total,
                                   double* mean, double* squares) {
    constexpr auto step = static_cast<Index>(hn::MaxLanes(D()));
    hn::Vec<D> centers[Count];
    hn::Vec<D> sums[Count];
    const auto add_up = [&](auto add) HWY_ATTR {
        for (auto& sum : sums) sum = hn::Zero(d);
        for (Index i = 0; i < n; ++i) {
            const auto weight = hn::Set(d, weights.empty() ? 1.0 : weights[i]);
#pragma GCC unroll 4
            for (int v = 0; v < Count; ++v)
                sums[v] =
                    add(weight, hn::Sub(load(d, x + i * stride + v * step), centers[v]), sums[v]);
        }
    };
    for (int v = 0; v < Count; ++v) centers[v] = load(d, x + anchor * stride + v * step);
    add_up([](auto weight, auto value, auto sum)
               HWY_ATTR { return hn::MulAdd(weight, value, sum); });
    for (int v = 0; v < Count; ++v) {
        centers[v] = hn::Add(centers[v], hn::Div(sums[v], hn::Set(d, total)));
        store(centers[v], d, mean + v * step);
    }
    add_up([](auto weight, auto value, auto sum)
               HWY_ATTR { return hn::MulAdd(hn::Mul(weight, value), value, sum); });
    for (int v = 0; v < Count; ++v) store(sums[v], d, squares + v * step);
}

}  // namespace

bool all_finite_kernel(const Rows& rows) {
    return rows.visit([&](const auto* x) HWY_ATTR {
        // 0 x is 0 for every finite x, and NaN for the rest.
        using T = Pointee<decltype(x)>;
        return 0 ==
               sum_over<T>(rows.rows() * rows.columns(), [=](auto d, Index i, auto sum) HWY_ATTR {
                   return hn::MulAdd(load(d, x + i), hn::Zero(d), sum);
               });
    });
}

double column_moments_kernel(const Rows& rows, std::span<const double> weights, double* mean,
                             double* squares) {
    const Index n = rows.rows();
    const Index p = rows.columns();
    const double total = weights.empty() ? static_cast<double>(n)
                                         : std::accumulate(weights.begin(), weights.end(), 0.0);
    if (total == 0) return 0;
    // Values are summed relative to a row of positive weight, so a large mean costs no digits.
    const Index anchor = weights.empty() ? 0 : std::ranges::max_element(weights) - weights.begin();
    rows.visit([&](const auto* x) HWY_ATTR {
        // Each column's sum waits for its last term, so several vectors of columns go together.
        constexpr int together = 4;
        Index first = 0;
        for (; first + together * lanes<double> <= p; first += together * lanes<double>)
            moments_of_vectors<together>(Full<double>(), x + first, n, p, weights, anchor, total,
                                         mean + first, squares + first);
        for_each_vector<double>(p - first, [&](auto d, Index j) HWY_ATTR {
            moments_of_vectors<1>(d, x + first + j, n, p, weights, anchor, total, mean + first + j,
                                  squares + first + j);
        });
    });
    return total;
}

}  // namespace shoal::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shoal::kernels {

HWY_EXPORT(all_finite_kernel);
HWY_EXPORT(column_moments_kernel);

bool all_finite(const Rows& rows) {
    return HWY_DYNAMIC_DISPATCH(all_finite_kernel)(rows);
}

double column_moments(const Rows& rows, std::span<const double> weights, double* mean,
                      double* squares) {
    return HWY_DYNAMIC_DISPATCH(column_moments_kernel)(rows, weights, mean, squares);
}

}  // namespace shoal::kernels
#endif
