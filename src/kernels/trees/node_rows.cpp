#include "kernels/trees/node_rows.hpp"

#include <array>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/trees/node_rows.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace shoal::kernels::HWY_NAMESPACE {
namespace {

template <class D>
HWY_INLINE hn::Vec<D> gather(D d, const double* values, const std::uint32_t* places) {
    const hn::RebindToUnsigned<D> u;
    const auto wide = hn::PromoteTo(u, hn::LoadU(hn::Rebind<std::uint32_t, D>(), places));
    return hn::GatherIndex(d, values, hn::BitCast(hn::RebindToSigned<D>(), wide));
}

template <class D>
HWY_INLINE hn::Vec<D> amounts_of(D d, hn::Vec<D> y, const FixedPoint& fixed) {
    const auto centred = hn::Sub(y, hn::Set(d, fixed.center));
    return hn::Round(hn::Mul(hn::Mul(centred, hn::Set(d, fixed.factor)), hn::Set(d, fixed.weight)));
}

/// Calls `use(d, i, y)` for whole vectors of rows, and then for single ones.
template <class Use>
HWY_INLINE void for_each_y(const double* y, std::span<const std::uint32_t> rows, Use use) {
    const bool is_run = !rows.empty() && rows.back() - rows.front() + 1 == rows.size();
    const auto fetch = [=](auto d, Index i) HWY_ATTR {
        use(d, i, is_run ? hn::LoadU(d, y + rows[i]) : gather(d, y, rows.data() + i));
    };
    Index i = 0;
    for (; i + lanes<double> <= std::ssize(rows); i += lanes<double>) fetch(Full<double>(), i);
    for (; i < std::ssize(rows); ++i) fetch(hn::CappedTag<double, 1>(), i);
}

/// Like `for_each_y`, but calls `use(w, i, amounts)` with the rows' fixed-point amounts.
template <class Use>
HWY_INLINE void for_each_amount(const double* y, std::span<const std::uint32_t> rows,
                                const FixedPoint fixed, Use use) {
    for_each_y(y, rows, [=](auto d, Index i, auto values) HWY_ATTR {
        const hn::RebindToSigned<decltype(d)> w;
        use(w, i, hn::ConvertTo(w, amounts_of(d, values, fixed)));
    });
}

/// For each code of a histogram, the totals up to it. Arrays may coincide, and are padded.
struct RunningSums {
    const Index* counts;
    const Index* sums;
    const Index* weights;
    Index codes;
    int count_bits;
};

/// `also_left` is the count, the sum and the weight of a bin that goes left at every cut.
HWY_INLINE double best_cut(const RunningSums& running, std::array<Index, 3> also_left,
                           std::span<const Index> totals, const CutRules& rules, double bar) {
    const Full<double> d;
    const Full<Index> w;
    const Index low_bits = (Index{1} << running.count_bits) - 1;
    const auto count_mask = hn::Set(w, running.count_bits > 0 ? low_bits : -1);
    // That bin alone on the left is the mirror of a cut without it, and could round differently.
    const Index also_count = running.count_bits > 0 ? also_left[0] & low_bits : also_left[0];
    const auto fewest_left = static_cast<double>(std::max(rules.fewest, also_count + 1));
    const Index whole_weight = totals[totals.size() == 3 ? 2 : 0];
    const auto ridge = hn::Set(d, rules.ridge);
    const auto all_weight = hn::Set(d, static_cast<double>(whole_weight) + 2 * rules.ridge);
    const auto under_all_weight = hn::Mul(all_weight, hn::Set(d, 1 - 0x1p-49));
    const auto all_sum = hn::Set(d, static_cast<double>(totals[1]) + 2 * rules.ridge_sum);
    const auto real = [d](auto whole) HWY_ATTR { return hn::ConvertTo(d, whole); };
    auto best = hn::Set(d, -1);
    for (Index code = 0; code < running.codes; code += lanes<double>) {
        const auto at = [&](const Index* array, int entry) HWY_ATTR {
            return hn::Add(hn::LoadU(w, array + code), hn::Set(w, also_left[entry]));
        };
        const auto left_weight = hn::AndNot(hn::Set(w, low_bits), at(running.weights, 2));
        const auto left = real(left_weight);
        const auto left_with_ridge = hn::Add(left, ridge);
        const auto left_sum = hn::Add(real(at(running.sums, 1)), hn::Set(d, rules.ridge_sum));
        const auto contrast =
            hn::Sub(hn::Mul(left_sum, all_weight), hn::Mul(all_sum, left_with_ridge));
        const auto above = hn::Mul(contrast, contrast);
        // Most cuts fall short even of a bound from below on the denominator, and need no more.
        const auto least_below =
            hn::Mul(left_with_ridge, hn::Sub(under_all_weight, left_with_ridge));
        if (hn::AllFalse(d, hn::Ge(above, hn::Mul(hn::Set(d, bar), least_below)))) continue;

        const auto left_count = real(hn::And(at(running.counts, 0), count_mask));
        const auto right_count = hn::Sub(hn::Set(d, static_cast<double>(totals[0])), left_count);
        const auto right = real(hn::Sub(hn::Set(w, whole_weight), left_weight));
        const auto is_allowed =
            hn::And(hn::And(hn::Ge(left_count, hn::Set(d, fewest_left)),
                            hn::Ge(right_count, hn::Set(d, static_cast<double>(rules.fewest)))),
                    hn::Ge(hn::Min(left, right), hn::Set(d, rules.least_weight)));
        const auto below = hn::Mul(left_with_ridge, hn::Add(right, ridge));
        const auto counts = hn::And(is_allowed, hn::Ge(above, hn::Mul(hn::Set(d, bar), below)));
        best = hn::Max(best, hn::IfThenElse(counts, hn::Div(above, below), best));
    }
    return hn::GetLane(hn::MaxOfLanes(d, best));
}

}  // namespace

std::pair<double, double> range_of_kernel(const double* y, std::span<const std::uint32_t> rows) {
    const Full<double> full;
    auto least = hn::Set(full, HUGE_VAL);
    auto most = hn::Set(full, -HUGE_VAL);
    for_each_y(y, rows, [&](auto d, Index, auto values) HWY_ATTR {
        if constexpr (hn::MaxLanes(decltype(d)()) == 1) {
            least = hn::Min(least, hn::Set(full, hn::GetLane(values)));
            most = hn::Max(most, hn::Set(full, hn::GetLane(values)));
        } else {
            least = hn::Min(least, values);
            most = hn::Max(most, values);
        }
    });
    return {hn::GetLane(hn::MinOfLanes(full, least)), hn::GetLane(hn::MaxOfLanes(full, most))};
}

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

std::vector<IrregularMove> find_strays_kernel(const Moves& given, Index most) {
    const Moves moves = given;  // a copy stays in registers
    std::vector<IrregularMove> irregular_moves;
    for_each_vector<double>(std::ssize(moves.leaf_of_row), [&](auto d, Index i) HWY_ATTR {
        const auto gained = hn::Sub(amounts_of(d, load(d, moves.after + i), moves.fixed_after),
                                    amounts_of(d, load(d, moves.before + i), moves.fixed_before));
        const auto excess = hn::Sub(gained, gather(d, moves.shifts, &moves.leaf_of_row[i]));
        std::uint64_t bits = bits_of(d, hn::Gt(hn::Abs(excess), hn::Zero(d)));
        for (; bits != 0 && std::ssize(irregular_moves) < most; bits &= bits - 1) {
            HWY_ALIGN double all[lanes<double>];
            hn::Store(excess, d, all);
            const int lane = std::countr_zero(bits);
            irregular_moves.push_back(
                {static_cast<std::uint32_t>(i + lane), static_cast<Index>(all[lane])});
        }
    });
    return irregular_moves;
}

void add_shifted_kernel(std::span<const Index> bins, Index shift, Index* total) {
    const Index* HWY_RESTRICT from = bins.data();
    for (Index i = 0; i < std::ssize(bins); i += 2) {
        total[i] += from[i];
        total[i + 1] += from[i + 1] + shift * from[i];
    }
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

double best_merit_kernel(const ColumnHistogram& histogram, std::span<const Index> totals,
                         const CutRules& rules, double bar) {
    const Index* bins = histogram.bins;
    const Index codes = histogram.codes;
    const Index padded = codes + lanes<double>;
    const Scratch<Index> running(3 * padded);
    Index* const counts = running.data();
    Index* const sums = counts + padded;
    const bool has_own_weights = totals.size() == 3 && histogram.count_bits == 0;
    Index* const weights = has_own_weights ? sums + padded : counts;
    Index count = 0;
    Index sum = 0;
    Index weight = 0;
    if (has_own_weights) {
#pragma GCC unroll 4
        for (Index code = 0; code < codes; ++code) {
            counts[code] = count += bins[3 * code];
            sums[code] = sum += bins[3 * code + 1];
            weights[code] = weight += bins[3 * code + 2];
        }
    } else {
        const Index* own_counts = bins + (histogram.count_bits > 0 ? 1 : 0);
        const Index* own_sums = bins + (histogram.count_bits > 0 ? 0 : 1);
#pragma GCC unroll 4
        for (Index code = 0; code < codes; ++code) {
            counts[code] = count += own_counts[2 * code];
            sums[code] = sum += own_sums[2 * code];
        }
    }
    // The lanes past the last code repeat it.
    for (Index* const array : {counts, sums, weights})
        hn::StoreU(hn::Set(Full<Index>(), array[codes - 1]), Full<Index>(), array + codes);

    RunningSums left{counts, sums, weights, codes, histogram.count_bits};
    const double best = best_cut(left, {}, totals, rules, bar);
    if (!histogram.last_is_missing || codes < 2) return best;
    const auto last = [&](const Index* array) { return array[codes - 1] - array[codes - 2]; };
    if (last(counts) == 0) return best;
    const std::array missing{last(counts), last(sums), last(weights)};
    for (Index* const array : {counts, sums, weights})
        hn::StoreU(hn::Set(Full<Index>(), array[codes - 2]), Full<Index>(), array + codes - 1);
    left.codes = codes - 1;
    return std::max(best, best_cut(left, missing, totals, rules, bar));
}

}  // namespace shoal::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shoal::kernels {

HWY_EXPORT(range_of_kernel);
HWY_EXPORT(sum_in_fixed_point_kernel);
HWY_EXPORT(pack_with_counts_kernel);
HWY_EXPORT(find_strays_kernel);
HWY_EXPORT(add_shifted_kernel);
HWY_EXPORT(deal_rows_kernel);
HWY_EXPORT(best_merit_kernel);

std::pair<double, double> range_of(const double* y, std::span<const std::uint32_t> rows) {
    return HWY_DYNAMIC_DISPATCH(range_of_kernel)(y, rows);
}

Index sum_in_fixed_point(const double* y, std::span<const std::uint32_t> rows,
                         const FixedPoint& fixed) {
    return HWY_DYNAMIC_DISPATCH(sum_in_fixed_point_kernel)(y, rows, fixed);
}

void pack_with_counts(const double* y, std::span<const std::uint32_t> rows, const FixedPoint& fixed,
                      int count_bits, Index* words) {
    HWY_DYNAMIC_DISPATCH(pack_with_counts_kernel)(y, rows, fixed, count_bits, words);
}

std::vector<IrregularMove> find_irregular_moves(const Moves& moves, Index most) {
    return HWY_DYNAMIC_DISPATCH(find_strays_kernel)(moves, most);
}

void add_shifted(std::span<const Index> bins, Index shift, Index* total) {
    HWY_DYNAMIC_DISPATCH(add_shifted_kernel)(bins, shift, total);
}

Index deal_rows(std::span<std::uint32_t> rows, const std::uint8_t* codes, int below, int also) {
    return HWY_DYNAMIC_DISPATCH(deal_rows_kernel)(rows, codes, below, also);
}

double best_merit(const ColumnHistogram& histogram, std::span<const Index> totals,
                  const CutRules& rules, double bar) {
    return HWY_DYNAMIC_DISPATCH(best_merit_kernel)(histogram, totals, rules, bar);
}

}  // namespace shoal::kernels
#endif
