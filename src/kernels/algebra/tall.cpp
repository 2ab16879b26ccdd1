#include "kernels/algebra/tall.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/algebra/tall.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/multiply-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace shoal::kernels::HWY_NAMESPACE {

void tall_inner_products_kernel(const double* a, const double* b, Index rows, Index width,
                                double* out) {
    const auto make_rows = [&](Index first, Index count) HWY_ATTR {
        multiply<double>({a + first, 1, width, b, width, out + first * width, width, rows, false},
                         count, width);
    };
    make_rows(0, width / tile_rows * tile_rows);
    // The last tile overlaps the one before. Past the end of A, another thread may be writing.
    if (width % tile_rows != 0) make_rows(width - tile_rows, tile_rows);
}

void add_combinations_kernel(const double* a, const double* m, Index rows, Index width,
                             double* out) {
    multiply<double>({a, width, 1, m, width, out, width, width, true}, rows, width);
}

}  // namespace shoal::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shoal::kernels {

HWY_EXPORT(tall_inner_products_kernel);
HWY_EXPORT(add_combinations_kernel);

void tall_inner_products(const double* a, const double* b, Index rows, Index width, double* out) {
    HWY_DYNAMIC_DISPATCH(tall_inner_products_kernel)(a, b, rows, width, out);
}

void add_combinations(const double* a, const double* m, Index rows, Index width, double* out) {
    HWY_DYNAMIC_DISPATCH(add_combinations_kernel)(a, m, rows, width, out);
}

}  // namespace shoal::kernels
#endif
