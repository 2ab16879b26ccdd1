#include "kernels/algebra/columns.hpp"

#include <algorithm>
#include <numeric>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/algebra/columns.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace shoal::kernels::HWY_NAMESPACE {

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
        for_each_vector<double>(p, [&](auto d, Index j) HWY_ATTR {
            const auto weight = [&](Index i) HWY_ATTR {
                return hn::Set(d, weights.empty() ? 1.0 : weights[i]);
            };
            const auto origin = load(d, x + anchor * p + j);
            auto sum = hn::Zero(d);
            for (Index i = 0; i < n; ++i) {
                sum = hn::MulAdd(weight(i), hn::Sub(load(d, x + i * p + j), origin), sum);
            }
            const auto center = hn::Add(origin, hn::Div(sum, hn::Set(d, total)));
            sum = hn::Zero(d);
            for (Index i = 0; i < n; ++i) {
                const auto deviation = hn::Sub(load(d, x + i * p + j), center);
                sum = hn::MulAdd(hn::Mul(weight(i), deviation), deviation, sum);
            }
            store(center, d, mean + j);
            store(sum, d, squares + j);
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
