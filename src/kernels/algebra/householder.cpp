#include "kernels/algebra/householder.hpp"

#include <algorithm>

#include "kernels/algebra/scatter.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/algebra/householder.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace shoal::kernels::HWY_NAMESPACE {

namespace {

/// The band that a sweep visits `place`-th among the bands from `first` on. Sweeps alternate
/// between going up and down, so that each begins with the rows that are still in the cache.
HWY_INLINE Index band_at(const Sweep& sweep, Index first, Index place) {
    return sweep.order % 2 == 0 ? first + place : sweep.bands() - 1 - place;
}

/// Sweeps `Count` rows from `top` together, so that they share their vector loads. Only the lower
/// triangle is stored, so entry (i, j) contributes to both y[i] and y[j]. Contributions to y[j]
/// left of the band go to `mirrored`. All others go to `own`, the band's entries of y.
template <int Count>
HWY_INLINE void sweep_rows(const Sweep& sweep, double* packed, Index top, double* mirrored,
                           double* own) {
    const Full<double> d;
    const double* const u = sweep.u;
    const double* const w = sweep.w;
    const double* const v = sweep.v;
    struct {
        hn::Vec<Full<double>> u, w, v, sum;
    } rows[Count];
#pragma GCC unroll 4
    for (int r = 0; r < Count; ++r)
        rows[r] = {hn::Set(d, u[top + r]), hn::Set(d, w[top + r]), hn::Set(d, v[top + r]),
                   hn::Zero(d)};
    const Index first = top / Sweep::band * Sweep::band;
    for (Index j = 0; j < first; j += lanes<double>) {
        const auto uj = hn::LoadU(d, u + j);
        const auto wj = hn::LoadU(d, w + j);
        const auto vj = hn::LoadU(d, v + j);
        auto yj = hn::LoadU(d, mirrored + j);
#pragma GCC unroll 4
        for (int r = 0; r < Count; ++r) {
            double* place = packed + packed_size(top + r) + j;
            auto entry = hn::NegMulAdd(rows[r].u, wj, hn::LoadU(d, place));
            entry = hn::NegMulAdd(rows[r].w, uj, entry);
            hn::StoreU(entry, d, place);
            yj = hn::MulAdd(entry, rows[r].v, yj);
            rows[r].sum = hn::MulAdd(entry, vj, rows[r].sum);
        }
        hn::StoreU(yj, d, mirrored + j);
    }
#pragma GCC unroll 4
    for (int r = 0; r < Count; ++r) {
        const Index i = top + r;
        double* row = packed + packed_size(i);
        double sum = sum_of(d, rows[r].sum);
        for (Index j = first; j < i; ++j) {
            row[j] -= u[i] * w[j] + w[i] * u[j];
            own[j - first] += row[j] * v[i];
            sum += row[j] * v[j];
        }
        row[i] -= 2 * u[i] * w[i];
        own[i - first] = sum + row[i] * v[i];
    }
}

HWY_INLINE void sweep_band(const Sweep& sweep, double* packed, Index band, double* mirrored,
                           double* own) {
    constexpr int group = 4;
    const Index end = std::min(sweep.order, (band + 1) * Sweep::band);
    Index top = band * Sweep::band;
    for (; top + group <= end; top += group) sweep_rows<group>(sweep, packed, top, mirrored, own);
    for (; top < end; ++top) sweep_rows<1>(sweep, packed, top, mirrored, own);
}

}  // namespace

void update_and_multiply_kernel(const Sweep& sweep, double* packed, double* y) {
    const Scratch<double> mirrored(sweep.order, 0);
    for (Index place = 0; place < sweep.bands(); ++place) {
        const Index band = band_at(sweep, 0, place);
        sweep_band(sweep, packed, band, mirrored.data(), y + band * Sweep::band);
    }
    for (Index i = 0; i < sweep.order; ++i) y[i] += mirrored[i];
}

void update_and_multiply_band_kernel(const Sweep& sweep, Index band, double* packed,
                                     double* columns, double* y) {
    const Index first = band * Sweep::band;
    const Scratch<double> unused(first, 0);
    sweep_band(sweep, packed, band, unused.data(), y);

    // Sum what the rows below the band contribute to its entries of y, in the same order as
    // `update_and_multiply_kernel`, so that the bits match.
    const Full<double> d;
    constexpr Index parts = Sweep::band / lanes<double>;
    hn::Vec<Full<double>> sums[parts];
    for (auto& sum : sums) sum = hn::Zero(d);
    for (Index place = 0; band + 1 + place < sweep.bands(); ++place) {
        const Index top = band_at(sweep, band + 1, place) * Sweep::band;
        for (Index i = top; i < std::min(sweep.order, top + Sweep::band); ++i) {
            double* row = columns + (i - first - Sweep::band) * Sweep::band;
            for (Index part = 0; part < parts; ++part) {
                const Index j = part * lanes<double>;
                auto entry =
                    hn::NegMulAdd(hn::Set(d, sweep.u[i]), hn::LoadU(d, sweep.w + first + j),
                                  hn::LoadU(d, row + j));
                entry =
                    hn::NegMulAdd(hn::Set(d, sweep.w[i]), hn::LoadU(d, sweep.u + first + j), entry);
                hn::StoreU(entry, d, row + j);
                sums[part] = hn::MulAdd(entry, hn::Set(d, sweep.v[i]), sums[part]);
            }
        }
    }
    HWY_ALIGN double mirrored[Sweep::band];
    for (Index part = 0; part < parts; ++part)
        hn::Store(sums[part], d, mirrored + part * lanes<double>);
    for (Index j = 0; j < std::min(Sweep::band, sweep.order - first); ++j) y[j] += mirrored[j];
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
HWY_EXPORT(update_and_multiply_band_kernel);
HWY_EXPORT(dot_kernel);
HWY_EXPORT(add_scaled_kernel);

void update_and_multiply(const Sweep& sweep, double* packed, double* y) {
    HWY_DYNAMIC_DISPATCH(update_and_multiply_kernel)(sweep, packed, y);
}

void update_and_multiply_band(const Sweep& sweep, Index band, double* packed, double* columns,
                              double* y) {
    HWY_DYNAMIC_DISPATCH(update_and_multiply_band_kernel)(sweep, band, packed, columns, y);
}

double dot(const double* x, const double* y, Index count) {
    return HWY_DYNAMIC_DISPATCH(dot_kernel)(x, y, count);
}

void add_scaled(double factor, const double* x, double* y, Index count) {
    HWY_DYNAMIC_DISPATCH(add_scaled_kernel)(factor, x, y, count);
}

}  // namespace shoal::kernels
#endif
