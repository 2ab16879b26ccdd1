#include "kernels/algebra/strips.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/algebra/strips.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/multiply-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace shoal::kernels::HWY_NAMESPACE {
namespace {

/// Calls `use` with the values of the strip and of U, both in the precision of U.
template <class Use>
HWY_INLINE void in_precision_of(const Rows& u, const Rows& strip, Use use) {
    u.visit([&]<class T>(const T* matrix) HWY_ATTR {
        if (strip.precision() == u.precision())
            return use(reinterpret_cast<const T*>(strip.bytes().data()), matrix);
        const Index count = strip.rows() * strip_columns;
        const Scratch<T> widened(count);
        std::copy_n(reinterpret_cast<const float*>(strip.bytes().data()), count, widened.data());
        use(static_cast<const T*>(widened.data()), matrix);
    });
}

/// totals = Y' U. Runs of rows add up in double, so that many rows lose no digits.
template <class T>
HWY_INLINE void sum_over_rows(const T* y, const T* u, Index rows, Index width, double* totals) {
    constexpr Index run = 16 * tile_rows;
    constexpr Index height = strip_columns;  // of Y'
    // The rows of the next run that are fetched during each tile.
    const Index share = ceil_div(run, height / tile_rows * ceil_div(width, tile_columns<T>));
    const Index size = height * width;
    const Scratch<T> own(size);
    std::fill_n(totals, size, 0.0);
    for (Index first = 0; first < rows; first += run) {
        const T* values = y + first * strip_columns;
        Index fetched = first + run;
        const Index end = std::min(rows, first + 2 * run);
        const auto fetch_next_run = [&](Index /*column*/, bool /*is_new*/) HWY_ATTR {
            const Index count = std::min(share, end - fetched);
            if (count <= 0) return;
            prefetch_to_second_level(y + fetched * strip_columns, count * strip_columns);
            prefetch_to_second_level(u + fetched * width, count * width);
            fetched += count;
        };
        multiply<T>({values, 1, strip_columns, u + first * width, width, own.data(), width,
                     std::min(run, rows - first), false},
                    height, width, fetch_next_run);
        for_each_vector<double>(size, [=, more = own.data()](auto d, Index at) HWY_ATTR {
            store(hn::Add(load(d, totals + at), load(d, more + at)), d, totals + at);
        });
    }
}

template <class T>
HWY_INLINE void standardize(T* strip, const double* means, const double* column_scales,
                            std::span<const double> row_scales) {
    for (const double row_scale : row_scales) {
        for_each_vector<double>(strip_columns, [=](auto d, Index j) HWY_ATTR {
            const auto scale = hn::Mul(load(d, column_scales + j), hn::Set(d, row_scale));
            store(hn::Mul(hn::Sub(load(d, strip + j), load(d, means + j)), scale), d, strip + j);
        });
        strip += strip_columns;
    }
}

}  // namespace

void strip_loadings_kernel(const Rows& strip, const double* factors, const Rows& u,
                           double* loadings) {
    const Index width = u.columns();
    in_precision_of(u, strip, [&](const auto* y, const auto* matrix) HWY_ATTR {
        sum_over_rows(y, matrix, strip.rows(), width, loadings);
    });
    for (Index j = 0; j < strip_columns; ++j) {
        for (Index c = 0; c < width; ++c) loadings[j * width + c] *= factors[j];
    }
}

void add_strip_product_kernel(const Rows& strip, const double* factors, const Rows& u, void* sums) {
    const Index width = u.columns();
    in_precision_of(u, strip, [&]<class T>(const T* y, const T* matrix) HWY_ATTR {
        const Scratch<double> totals(strip_columns * width);
        const Scratch<T> scaled(strip_columns * width);
        sum_over_rows(y, matrix, strip.rows(), width, totals.data());
        for (Index j = 0; j < strip_columns; ++j) {
            for (Index at = j * width; at < (j + 1) * width; ++at)
                scaled[at] = static_cast<T>(totals[at] * factors[j] * factors[j]);
        }
        // A tile's height of rows at a time, so that the strip and the sums go by only once.
        for (Index i = 0; i < strip.rows(); i += tile_rows) {
            multiply<T>({y + i * strip_columns, strip_columns, 1, scaled.data(), width,
                         static_cast<T*>(sums) + i * width, width, strip_columns, true},
                        tile_rows, width);
        }
    });
}

void standardize_strip_kernel(Precision precision, void* strip, const double* means,
                              const double* column_scales, std::span<const double> row_scales) {
    if (precision == Precision::float32)
        return standardize(static_cast<float*>(strip), means, column_scales, row_scales);
    standardize(static_cast<double*>(strip), means, column_scales, row_scales);
}

}  // namespace shoal::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shoal::kernels {

HWY_EXPORT(strip_loadings_kernel);
HWY_EXPORT(add_strip_product_kernel);
HWY_EXPORT(standardize_strip_kernel);

void strip_loadings(const Rows& strip, const double* factors, const Rows& u, double* loadings) {
    HWY_DYNAMIC_DISPATCH(strip_loadings_kernel)(strip, factors, u, loadings);
}

void add_strip_product(const Rows& strip, const double* factors, const Rows& u, void* sums) {
    HWY_DYNAMIC_DISPATCH(add_strip_product_kernel)(strip, factors, u, sums);
}

void standardize_strip(Precision precision, void* strip, const double* means,
                       const double* column_scales, std::span<const double> row_scales) {
    HWY_DYNAMIC_DISPATCH(standardize_strip_kernel)
    (precision, strip, means, column_scales, row_scales);
}

}  // namespace shoal::kernels
#endif
