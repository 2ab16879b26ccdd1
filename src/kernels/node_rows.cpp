#include "kernels/node_rows.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/node_rows.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace shoal::kernels::HWY_NAMESPACE {
namespace {

/// Calls `use(w, i, amounts)` for whole vectors of rows, and then for single ones.
template <class Use>
HWY_INLINE void for_each_amount(const double* y, std::span<const std::uint32_t> rows,
                                const FixedPoint fixed, Use use) {
    const auto convert = [=](auto d, Index i) HWY_ATTR {
        const hn::RebindToSigned<decltype(d)> w;
        const hn::RebindToUnsigned<decltype(d)> u;
        const auto places =
            hn::PromoteTo(u, hn::LoadU(hn::Rebind<std::uint32_t, decltype(d)>(), rows.data() + i));
        const auto centred =
            hn::Sub(hn::GatherIndex(d, y, hn::BitCast(w, places)), hn::Set(d, fixed.center));
        const auto scaled =
            hn::Mul(hn::Mul(centred, hn::Set(d, fixed.factor)), hn::Set(d, fixed.weight));
        use(w, i, hn::ConvertTo(w, hn::Round(scaled)));
    };
    Index i = 0;
    for (; i + lanes<double> <= std::ssize(rows); i += lanes<double>) convert(Full<double>(), i);
    for (; i < std::ssize(rows); ++i) convert(hn::CappedTag<double, 1>(), i);
}

}  // namespace

Index sum_in_fixed_point_kernel(const double* y, std::span<const std::uint32_t> rows,
                                const FixedPoint& fixed) {
    auto sums = hn::Zero(Full<Index>());
    Index rest = 0;
    for_each_amount(y, rows, fixed, [&](auto w, Index, auto amounts) HWY_ATTR {
        if constexpr (hn::MaxLanes(decltype(w)()) == 1) {
            rest += hn::GetLane(amounts);
        } else {
            sums = hn::Add(sums, amounts);
        }
    });
    return rest + sum_of(Full<Index>(), sums);
}

void pack_with_counts_kernel(const double* y, std::span<const std::uint32_t> rows,
                             const FixedPoint& fixed, int count_bits, Index* words) {
    for_each_amount(y, rows, fixed, [=](auto w, Index i, auto amounts) HWY_ATTR {
        hn::StoreU(hn::Add(hn::ShiftLeftSame(amounts, count_bits), hn::Set(w, 1)), w, words + i);
    });
}

Index deal_rows_kernel(std::span<std::uint32_t> rows, const std::uint8_t* codes, int below,
                       int also) {
    const Index count = std::ssize(rows);
    const Scratch<std::uint32_t> spare(count + lanes<float>);
    std::uint32_t* const left = rows.data();
    std::uint32_t* const right = spare.data();
    Index lefts = 0;
    Index i = 0;
#if HWY_TARGET <= HWY_AVX3  // elsewhere, compressing a vector costs more than the plain loop
    const Full<std::int32_t> d;
    const Full<std::uint32_t> u;
    for (; i + lanes<float> <= count; i += lanes<float>) {
        const auto some = hn::LoadU(u, left + i);
        const auto words =
            hn::GatherOffset(d, reinterpret_cast<const std::int32_t*>(codes), hn::BitCast(d, some));
        const auto code = hn::And(words, hn::Set(d, 0xff));
        const auto goes_left = hn::RebindMask(
            u, hn::Or(hn::Lt(code, hn::Set(d, below)), hn::Eq(code, hn::Set(d, also))));
        hn::StoreU(hn::Compress(some, hn::Not(goes_left)), u, right + i - lefts);
        hn::StoreU(hn::Compress(some, goes_left), u, left + lefts);
        lefts += static_cast<Index>(hn::CountTrue(u, goes_left));
    }
#endif
    for (; i < count; ++i) {
        const std::uint32_t row = left[i];
        left[lefts] = right[i - lefts] = row;
        lefts += static_cast<Index>(codes[row] < below) | static_cast<Index>(codes[row] == also);
    }
    std::copy_n(right, count - lefts, left + lefts);
    return lefts;
}

}  // namespace shoal::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shoal::kernels {

HWY_EXPORT(sum_in_fixed_point_kernel);
HWY_EXPORT(pack_with_counts_kernel);
HWY_EXPORT(deal_rows_kernel);

Index sum_in_fixed_point(const double* y, std::span<const std::uint32_t> rows,
                         const FixedPoint& fixed) {
    return HWY_DYNAMIC_DISPATCH(sum_in_fixed_point_kernel)(y, rows, fixed);
}

void pack_with_counts(const double* y, std::span<const std::uint32_t> rows, const FixedPoint& fixed,
                      int count_bits, Index* words) {
    HWY_DYNAMIC_DISPATCH(pack_with_counts_kernel)(y, rows, fixed, count_bits, words);
}

Index deal_rows(std::span<std::uint32_t> rows, const std::uint8_t* codes, int below, int also) {
    return HWY_DYNAMIC_DISPATCH(deal_rows_kernel)(rows, codes, below, also);
}

}  // namespace shoal::kernels
#endif
