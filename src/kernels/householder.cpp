#include "kernels/householder.hpp"

#include <algorithm>

#include "kernels/scatter.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/householder.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace shoal::kernels::HWY_NAMESPACE {

namespace {

/// The sweep over `Count` rows from `top`, which share their loads of the four vectors. An entry
/// left of the diagonal stands for its mirror image too, so it adds to two of y.
template <int Count>
HWY_INLINE void sweep_rows(double* packed, Index top, const double* u, const double* w,
                           const double* v, double* y) {
    const Full<double> d;
    struct {
        hn::Vec<Full<double>> u, w, v, sum;
    } own[Count];
#pragma GCC unroll 4
    for (int r = 0; r < Count; ++r)
        own[r] = {hn::Set(d, u[top + r]), hn::Set(d, w[top + r]), hn::Set(d, v[top + r]),
                  hn::Zero(d)};
    const Index whole = top / lanes<double> * lanes<double>;
    for (Index j = 0; j < whole; j += lanes<double>) {
        const auto uj = hn::LoadU(d, u + j);
        const auto wj = hn::LoadU(d, w + j);
        const auto vj = hn::LoadU(d, v + j);
        auto yj = hn::LoadU(d, y + j);
#pragma GCC unroll 4
        for (int r = 0; r < Count; ++r) {
            double* place = packed + packed_size(top + r) + j;
            auto entry = hn::NegMulAdd(own[r].u, wj, hn::LoadU(d, place));
            entry = hn::NegMulAdd(own[r].w, uj, entry);
            hn::StoreU(entry, d, place);
            yj = hn::MulAdd(entry, own[r].v, yj);
            own[r].sum = hn::MulAdd(entry, vj, own[r].sum);
        }
        hn::StoreU(yj, d, y + j);
    }
#pragma GCC unroll 4
    for (int r = 0; r < Count; ++r) {
        const Index i = top + r;
        double* row = packed + packed_size(i);
        double sum = sum_of(d, own[r].sum);
        for (Index j = whole; j < i; ++j) {
            row[j] -= u[i] * w[j] + w[i] * u[j];
            y[j] += row[j] * v[i];
            sum += row[j] * v[j];
        }
        row[i] -= 2 * u[i] * w[i];
        y[i] += sum + row[i] * v[i];
    }
}

}  // namespace

void update_and_multiply_kernel(double* packed, Index order, const double* u, const double* w,
                                const double* v, double* y) {
    constexpr int group = 4;
    const Index groups = order / group;
    std::fill_n(y, order, 0.0);
    // Sweeps go up and down in turn, so that each begins with the rows that are still in the cache.
    for (Index at = 0; at < groups; ++at)
        sweep_rows<group>(packed, group * (order % 2 == 0 ? at : groups - 1 - at), u, w, v, y);
    for (Index i = group * groups; i < order; ++i) sweep_rows<1>(packed, i, u, w, v, y);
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
