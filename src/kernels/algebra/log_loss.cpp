#include "kernels/algebra/log_loss.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/algebra/log_loss.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h, which includes this file once for each instruction set.
#include <hwy/contrib/math/math-inl.h>

#include "kernels/simd/exp-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace shoal::kernels::HWY_NAMESPACE {

void binary_residuals_kernel(const double* classes, const double* scores, Index count,
                             double* residuals, double* losses) {
    for_each_vector<double>(count, [=](auto d, Index i) HWY_ATTR {
        const auto one = hn::Set(d, 1);
        const auto sign = hn::MulSub(hn::Set(d, 2), load(d, classes + i), one);
        // The margin is the log-odds of the row's own class.
        const auto margin = hn::Mul(sign, load(d, scores + i));
        const auto odds = exp_of_negative(d, hn::Neg(hn::Min(hn::Abs(margin), hn::Set(d, 700))));
        const auto total = hn::Add(one, odds);
        const auto missed = hn::IfThenElse(hn::Lt(margin, hn::Zero(d)), one, odds);
        store(hn::Div(hn::Mul(sign, missed), total), d, residuals + i);
        store(hn::Add(hn::Log(d, total), hn::Max(hn::Zero(d), hn::Neg(margin))), d, losses + i);
    });
}

void exponentiate_kernel(double* values, Index count) {
    for_each_vector<double>(count, [=](auto d, Index i) HWY_ATTR {
        store(exp_of_negative(d, hn::Max(load(d, values + i), hn::Set(d, -700))), d, values + i);
    });
}

}  // namespace shoal::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shoal::kernels {

HWY_EXPORT(binary_residuals_kernel);
HWY_EXPORT(exponentiate_kernel);

void exponentiate(double* values, Index count) {
    HWY_DYNAMIC_DISPATCH(exponentiate_kernel)(values, count);
}

void binary_residuals(const double* classes, const double* scores, Index count, double* residuals,
                      double* losses) {
    HWY_DYNAMIC_DISPATCH(binary_residuals_kernel)(classes, scores, count, residuals, losses);
}

}  // namespace shoal::kernels
#endif
