#include "kernels/householder.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/householder.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace shoal::kernels::HWY_NAMESPACE {

void update_and_multiply_kernel(double* packed, Index order, const double* u, const double* w,
                                const double* v, double* y) {
    double* row = packed;
    for (Index i = 0; i < order; row += ++i) {
        // An entry left of the diagonal stands for its mirror image too, so it adds to two of y.
        const double left = sum_over<double>(
            i, [=, ui = u[i], wi = w[i], vi = v[i]](auto d, Index j, auto sum) HWY_ATTR {
                auto entry = hn::NegMulAdd(hn::Set(d, ui), load(d, w + j), load(d, row + j));
                entry = hn::NegMulAdd(hn::Set(d, wi), load(d, u + j), entry);
                store(entry, d, row + j);
                store(hn::MulAdd(entry, hn::Set(d, vi), load(d, y + j)), d, y + j);
                return hn::MulAdd(entry, load(d, v + j), sum);
            });
        row[i] -= 2 * u[i] * w[i];
        y[i] = left + row[i] * v[i];
    }
}

double dot_kernel(const double* x, const double* y, Index count) {
    return sum_over<double>(count, [=](auto d, Index i, auto sum) HWY_ATTR {
        return hn::MulAdd(load(d, x + i), load(d, y + i), sum);
    });
}

void add_scaled_kernel(double factor, const double* x, double* y, Index count) {
    for_each_vector<double>(count, [=](auto d, Index i) HWY_ATTR {
        store(hn::MulAdd(hn::Set(d, factor), load(d, x + i), load(d, y + i)), d, y + i);
    });
}

}  // namespace shoal::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shoal::kernels {

HWY_EXPORT(update_and_multiply_kernel);
HWY_EXPORT(dot_kernel);
HWY_EXPORT(add_scaled_kernel);

void update_and_multiply(double* packed, Index order, const double* u, const double* w,
                         const double* v, double* y) {
    HWY_DYNAMIC_DISPATCH(update_and_multiply_kernel)(packed, order, u, w, v, y);
}

double dot(const double* x, const double* y, Index count) {
    return HWY_DYNAMIC_DISPATCH(dot_kernel)(x, y, count);
}

void add_scaled(double factor, const double* x, double* y, Index count) {
    HWY_DYNAMIC_DISPATCH(add_scaled_kernel)(factor, x, y, count);
}

}  // namespace shoal::kernels
#endif
