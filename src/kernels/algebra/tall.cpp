#include "kernels/algebra/tall.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/algebra/tall.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/multiply-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace shoal::kernels::HWY_NAMESPACE {

void add_inner_products_kernel(const double* a, const double* b, Index rows, Index width,
                               double* out) {
    multiply<double>({a, 1, width, b, width, out, width, rows, true}, width, width);
}

void add_combinations_kernel(const double* a, const double* m, Index rows, Index width,
                             double* out) {
    multiply<double>({a, width, 1, m, width, out, width, width, true}, rows, width);
}

}  // namespace shoal::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shoal::kernels {

HWY_EXPORT(add_inner_products_kernel);
HWY_EXPORT(add_combinations_kernel);

void add_inner_products(const double* a, const double* b, Index rows, Index width, double* out) {
    HWY_DYNAMIC_DISPATCH(add_inner_products_kernel)(a, b, rows, width, out);
}

void add_combinations(const double* a, const double* m, Index rows, Index width, double* out) {
    HWY_DYNAMIC_DISPATCH(add_combinations_kernel)(a, m, rows, width, out);
}

}  // namespace shoal::kernels
#endif
