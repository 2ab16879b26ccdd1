// Scatter moments of small whole numbers, such as counts, genotypes, pixels and dummies. An x86 CPU
// multiplies twice as many 16-bit integers at once as floats, and their sums are exact.

#if defined(SHOAL_KERNELS_WHOLE_SCATTER_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SHOAL_KERNELS_WHOLE_SCATTER_INL
#undef SHOAL_KERNELS_WHOLE_SCATTER_INL
#else
#define SHOAL_KERNELS_WHOLE_SCATTER_INL
#endif

#include "kernels/algebra/gram-inl.hpp"

#if HWY_TARGET <= HWY_AVX2
HWY_BEFORE_NAMESPACE();
namespace shoal::kernels::HWY_NAMESPACE {

/// So many products of differences of at most this size add up within 32 bits.
constexpr Index most_whole_rows = 256;
constexpr Index largest_whole_difference = 2896;

/// Writes a row's differences from another, and returns whether all are whole and small enough.
template <class Input>
HWY_INLINE bool whole_differences(const Input* row, const Input* anchor, Index p, float* out) {
    return 0 == sum_over<Input>(p, [=](auto d, Index j, auto misses) HWY_ATTR {
               const auto limit = hn::Set(d, Input{largest_whole_difference});
               const auto difference = hn::Sub(load(d, row + j), load(d, anchor + j));
               const auto whole = hn::Round(hn::Min(hn::Max(difference, hn::Neg(limit)), limit));
               store(whole, d, out + j);
               return hn::Add(misses, hn::Abs(hn::Sub(difference, whole)));
           });
}

/// Adds n rows of weight 1. Returns false, with nothing added, unless they differ from the first by
/// small whole numbers. Other numbers show at once, and so cost no time.
template <class Input>
bool add_whole_strip(const Input* x, Index n, Index p, double* moments) {
    const Panels<std::int32_t> pairs(ceil_div(n, 2), p);
    const Scratch<float> differences(2 * p);
    const Scratch<std::int32_t> sums(p, 0);
    for (Index i = 0; i < n; i += 2) {
        if (!whole_differences(x + i * p, x, p, differences.data()) ||
            !whole_differences(i + 1 < n ? x + (i + 1) * p : x, x, p, &differences[p]))
            return false;
        pairs.set_row(i / 2,
                      [p, two = differences.data(), sum = sums.data()](auto d, Index j) HWY_ATTR {
                          const hn::RebindToFloat<decltype(d)> floats;
                          const auto low = hn::ConvertTo(d, load(floats, two + j));
                          const auto high = hn::ConvertTo(d, load(floats, two + p + j));
                          store(hn::Add(load(d, sum + j), hn::Add(low, high)), d, sum + j);
                          return pair_halves(d, low, high);
                      });
    }

    // The products are about the first row. One outer product moves them to the rows' mean, and
    // another is the between-groups term of Chan's update.
    const auto total = static_cast<double>(n);
    const double share = total / (moments[0] + total);
    const double root_between = std::sqrt(moments[0] * share);
    const Scratch<double> offset(p);
    const Scratch<double> between(p);
    double* mean = moments + 1;
    for (Index j = 0; j < p; ++j) {
        offset[j] = sums[j] / total;
        const double step = (double{x[j]} - mean[j]) + offset[j];
        between[j] = root_between * step;
        mean[j] += share * step;
    }
    moments[0] += total;
    pairs.add_gram_matrix(
        mean + p, [sum = sums.data(), shift = offset.data(), far = between.data()](
                      auto d, Index row, Index j, auto products) HWY_ATTR {
            const auto within = hn::NegMulAdd(hn::Set(d, sum[row]), load(d, shift + j), products);
            return hn::MulAdd(hn::Set(d, far[row]), load(d, far + j), within);
        });
    return true;
}

}  // namespace shoal::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
