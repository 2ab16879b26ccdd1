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
    const bool is_run = !rows.empty() && rows.back() - rows.front() + 1 == rows.size();
    const auto convert = [=](auto d, Index i) HWY_ATTR {
        const hn::RebindToSigned<decltype(d)> w;
        const hn::RebindToUnsigned<decltype(d)> u;
        const auto places =
            hn::PromoteTo(u, hn::LoadU(hn::Rebind<std::uint32_t, decltype(d)>(), rows.data() + i));
        const auto centred = hn::Sub(
            is_run ? hn::LoadU(d, y + rows[i]) : hn::GatherIndex(d, y, hn::BitCast(w, places)),
            hn::Set(d, fixed.center));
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
    const Full<std::int32_t> d;
    const Full<std::uint32_t> u;
    // Without an instruction that compresses a vector, the plain loop below is faster.
    for (; HWY_TARGET <= HWY_AVX3 && i + lanes<float> <= count; i += lanes<float>) {
        const auto some = hn::LoadU(u, left + i);
        const auto words =
            hn::GatherOffset(d, reinterpret_cast<const std::int32_t*>(codes), hn::BitCast(d, some));
        const auto code = hn::And(words, hn::Set(d, 0xff));
        const auto goes_left = hn::RebindMask(
            u, hn::Or(hn::Lt(code, hn::Set(d, below)), hn::Eq(code, hn::Set(d, also))));
        store_where(some, hn::Not(goes_left), u, right + i - lefts);
        store_where(some, goes_left, u, left + lefts);
        lefts += static_cast<Index>(hn::CountTrue(u, goes_left));
    }
    for (; i < count; ++i) {
        const std::uint32_t row = left[i];
        left[lefts] = right[i - lefts] = row;
        lefts += static_cast<Index>(codes[row] < below) | static_cast<Index>(codes[row] == also);
    }
    std::copy_n(right, count - lefts, left + lefts);
    return lefts;
}

double best_merit_kernel(const Index* bins, Index codes, Index count, Index sum, Index fewest) {
    const Full<double> d;
    const Full<Index> w;
    const Scratch<Index> counts(codes + lanes<double>);
    const Scratch<Index> sums(codes + lanes<double>);
    hn::StoreU(hn::Zero(w), w, &counts[codes]);
    hn::StoreU(hn::Zero(w), w, &sums[codes]);
    Index left_count = 0;
    Index left_sum = 0;
#pragma GCC unroll 4
    for (Index code = 0; code < codes; ++code) {
        counts[code] = left_count += bins[2 * code];
        sums[code] = left_sum += bins[2 * code + 1];
    }
    const auto all = hn::Set(d, static_cast<double>(count));
    const auto least = hn::Set(d, static_cast<double>(fewest));
    auto best = hn::Set(d, -1);
    for (Index code = 0; code < codes; code += lanes<double>) {
        const auto left = hn::ConvertTo(d, hn::LoadU(w, &counts[code]));
        const auto right = hn::Sub(all, left);
        const auto contrast = hn::Sub(hn::Mul(hn::ConvertTo(d, hn::LoadU(w, &sums[code])), all),
                                      hn::Mul(hn::Set(d, static_cast<double>(sum)), left));
        const auto merit = hn::Div(hn::Mul(contrast, contrast), hn::Mul(left, right));
        best = hn::Max(best, hn::IfThenElse(hn::Ge(hn::Min(left, right), least), merit, best));
    }
    return hn::GetLane(hn::MaxOfLanes(d, best));
}

}  // namespace shoal::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shoal::kernels {

HWY_EXPORT(sum_in_fixed_point_kernel);
HWY_EXPORT(pack_with_counts_kernel);
HWY_EXPORT(deal_rows_kernel);
HWY_EXPORT(best_merit_kernel);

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

double best_merit(const Index* bins, Index codes, Index count, Index sum, Index fewest) {
    return HWY_DYNAMIC_DISPATCH(best_merit_kernel)(bins, codes, count, sum, fewest);
}

}  // namespace shoal::kernels
#endif
