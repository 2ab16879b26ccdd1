#include "kernels/trees/cut_merits.hpp"

#include <array>
#include <cmath>
#include <numeric>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/trees/cut_merits.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include "kernels/simd/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace shoal::kernels::HWY_NAMESPACE {
namespace {

using Floats = hn::Vec<Full<float>>;

using Ints = hn::Vec<Full<std::int32_t>>;

/// The merits of one cut in each lane, accumulated one class at a time.
template <bool ByEntropy, bool CountsRows>
class Cuts {
public:
    HWY_INLINE explicit Cuts(const LabelledNode& node)
        : node_(node),
          amounts_(hn::Zero(w)),
          left_(hn::Zero(d)),
          left_purity_(left_),
          right_purity_(left_) {}

    HWY_INLINE void add_class(Ints amounts, float total) {
        if (CountsRows) {
            amounts_ = hn::Add(amounts_, amounts);
            amounts = hn::ShiftRightSame(amounts, node_.count_bits);
        }
        const Floats left = hn::ConvertTo(d, amounts);
        const Floats right = hn::Sub(hn::Set(d, total), left);
        left_ = hn::Add(left_, left);
        left_purity_ = hn::MulAdd(left, factor_of(left), left_purity_);
        right_purity_ = hn::MulAdd(right, factor_of(right), right_purity_);
    }

    /// `base` is 2 T ln T, for the entropy.
    HWY_INLINE Floats merits(float weight, float base) const {
        const Floats merits = of_any_size(hn::Sub(hn::Set(d, weight), left_), base);
        if (!CountsRows) return merits;
        const Ints left = hn::And(amounts_, hn::Set(w, (1 << node_.count_bits) - 1));
        const Ints right = hn::Sub(hn::Set(w, static_cast<int>(node_.rows.size())), left);
        const auto is_small = hn::Lt(hn::Min(left, right), hn::Set(w, node_.min_leaf));
        return hn::IfThenZeroElse(hn::RebindMask(d, is_small), merits);
    }

private:
    static HWY_INLINE Floats factor_of(Floats weight) {
        return ByEntropy ? hn::Log(d, hn::Max(weight, hn::Set(d, 1))) : weight;
    }

    /// Where a side is empty, the merit is 0.
    HWY_INLINE Floats of_any_size(Floats right, float base) const {
        const Floats both = hn::Mul(left_, right);
        if (!ByEntropy)
            return hn::Div(hn::MulAdd(left_purity_, right, hn::Mul(right_purity_, left_)),
                           hn::Max(both, hn::Set(d, 1)));
        const Floats sides = hn::Add(hn::NegMulAdd(left_, factor_of(left_), left_purity_),
                                     hn::NegMulAdd(right, factor_of(right), right_purity_));
        return hn::IfThenElseZero(hn::Gt(both, hn::Zero(d)), hn::Add(sides, hn::Set(d, base)));
    }

    static constexpr Full<float> d{};
    static constexpr Full<std::int32_t> w{};
    const LabelledNode& node_;
    Ints amounts_;
    Floats left_;
    Floats left_purity_;
    Floats right_purity_;
};

/// Records each column's best merit, and keeps the merits of all cuts for the best column so far.
/// Of tied columns, it keeps the first.
class Ranking {
public:
    HWY_INLINE explicit Ranking(float* merits) : next_merit_(merits), largest_(hn::Zero(d)) {}

    HWY_INLINE void add(Index at, hn::Vec<Full<std::int32_t>> cuts, Floats merits) {
        hn::Store(hn::ConvertTo(d, cuts), d, cuts_[open_] + at);
        hn::Store(merits, d, merits_[open_] + at);
        largest_ = hn::Max(largest_, merits);
    }

    HWY_INLINE void end_column() {
        const float merit = *next_merit_++ = hn::GetLane(hn::MaxOfLanes(d, largest_));
        open_ ^= merit > best_ ? 1 : 0;
        best_ = std::max(best_, merit);
        largest_ = hn::Zero(d);
    }

    /// The range of the best column's cuts whose merit is within `margin` of the best. `count` is
    /// the number of cuts that were added for each column.
    HWY_INLINE Range close_cuts(Index count, float margin) const {
        if (best_ == 0) return {};
        Floats lowest = hn::Set(d, 256);
        Floats highest = hn::Zero(d);
        for (Index at = 0; at < count; at += lanes<float>) {
            const auto is_close =
                hn::Ge(hn::Load(d, merits_[1 - open_] + at), hn::Set(d, best_ * (1 - margin)));
            const Floats cuts = hn::Load(d, cuts_[1 - open_] + at);
            lowest = hn::IfThenElse(is_close, hn::Min(lowest, cuts), lowest);
            highest = hn::IfThenElse(is_close, hn::Max(highest, cuts), highest);
        }
        return {static_cast<Index>(hn::GetLane(hn::MinOfLanes(d, lowest))),
                static_cast<Index>(hn::GetLane(hn::MaxOfLanes(d, highest))) + 1};
    }

private:
    static constexpr Full<float> d{};
    HWY_ALIGN float cuts_[2][256];
    HWY_ALIGN float merits_[2][256];
    int open_ = 0;
    float best_ = 0;
    float* next_merit_;
    Floats largest_;
};

constexpr Index most_paired_rows = 96;

/// For a node of few rows, with no histogram: each row's code is tried as a cut, and is compared
/// with the codes of all rows.
template <class Cuts>
Range merits_by_pairs(const LabelledNode node, float weight, float base,
                      std::span<const std::uint8_t* const> columns, float margin, float* merits) {
    const std::span<const LabelledRow> given = node.rows;
    const std::span<const float> totals = node.totals;
    const Full<std::int32_t> w;
    Ranking ranking(merits);
    const Index count = std::ssize(given);
    std::array<std::uint8_t, most_paired_rows + 1> ends{};
    for (const LabelledRow& row : given) ++ends[row.label + 1];
    for (std::size_t c = 1; c < totals.size(); ++c) ends[c] += ends[c - 1];
    std::uint32_t rows[most_paired_rows];
    std::int32_t amounts[most_paired_rows];
    for (const LabelledRow& row : given) {
        const Index at = ends[row.label]++;
        rows[at] = row.row;
        amounts[at] = row.amount;
    }

    // The codes lie far apart in memory. Gathering many columns before using any of them lets the
    // cache misses overlap.
    constexpr Index group = 32;
    HWY_ALIGN std::int32_t fetched[group * most_paired_rows];
    const Index stride = round_up(count, lanes<float>);
    for (Index first = 0; first < std::ssize(columns); first += group) {
        const auto some = columns.subspan(first, std::min(group, std::ssize(columns) - first));
        std::int32_t* codes = fetched;
        for (const std::uint8_t* column : some) {
            hn::Store(hn::Set(w, -1), w, codes + stride - lanes<float>);
            for (Index i = 0; i < count; ++i) codes[i] = column[rows[i]];
            codes += stride;
        }
        for (Index at = 0; at < std::ssize(some); ++at) {
            codes = fetched + at * stride;
            for (Index cut = 0; cut < count; cut += lanes<float>) {
                const auto first_right = hn::Load(w, codes + cut);
                Cuts cuts(node);
                Index i = 0;
                for (std::size_t c = 0; c < totals.size(); ++c) {
                    auto left = hn::Zero(w);
                    for (const Index end = ends[c]; i < end; ++i) {
                        left = hn::IfThenElse(hn::Gt(first_right, hn::Set(w, codes[i])),
                                              hn::Add(left, hn::Set(w, amounts[i])), left);
                    }
                    cuts.add_class(left, totals[c]);
                }
                ranking.add(cut, first_right, cuts.merits(weight, base));
            }
            ranking.end_column();
        }
    }
    return ranking.close_cuts(count, margin);
}

/// A class's 256 bins are stored as a 16 x 16 square in which consecutive codes run down the
/// columns. Prefix sums then add whole vectors, and never the lanes within one.
constexpr Index side = 16;

HWY_INLINE void accumulate_down(std::int32_t* square, std::int32_t* sums) {
    const Full<std::int32_t> w;
    HWY_ALIGN std::int32_t starts[side];
    for (Index j = 0; j < side; j += lanes<float>) {
        auto sum = hn::Zero(w);
#pragma GCC unroll 16
        for (Index i = 0; i < side; ++i) sum = hn::Add(sum, hn::Load(w, square + i * side + j));
        hn::Store(sum, w, starts + j);
    }
    std::exclusive_scan(starts, starts + side, starts, 0);
    for (Index j = 0; j < side; j += lanes<float>) {
        auto sum = hn::Load(w, starts + j);
#pragma GCC unroll 16
        for (Index i = 0; i < side; ++i) {
            sum = hn::Add(sum, hn::Load(w, square + i * side + j));
            hn::Store(hn::Zero(w), w, square + i * side + j);
            hn::Store(sum, w, sums + i * side + j);
        }
    }
}

/// Fills several columns' bins in one loop. Neighbouring rows often add to the same bin, and with
/// one column each addition would wait for the one before.
template <int Columns>
void fill_bins(std::span<const LabelledRow> rows, const std::uint8_t* const* given,
               std::int32_t* bins, Index stride) {
    std::array<const std::uint8_t*, Columns> columns{};
    std::copy_n(given, Columns, columns.begin());
    for (const LabelledRow row : rows) {
        std::int32_t* square = bins + row.label * side * side;
#pragma GCC unroll 4
        for (int j = 0; j < Columns; ++j)
            square[j * stride + std::rotl(columns[j][row.row], 4)] += row.amount;
    }
}

template <class Cuts>
Range merits_by_bins(const LabelledNode node, float weight, float base,
                     std::span<const std::uint8_t* const> columns, float margin, float* merits) {
    constexpr Index codes = side * side;
    constexpr Index group = 3;
    const Full<std::int32_t> w;
    Ranking ranking(merits);
    const Index classes = std::ssize(node.totals);
    const Index stride = classes * codes + side;
    const Scratch<std::int32_t> bins(group * stride, 0);
    const Scratch<std::int32_t> sums(classes * codes);
    for (Index j = 0; j < std::ssize(columns); ++j) {
        if (j % group == 0) {
            constexpr std::array fillers{fill_bins<1>, fill_bins<2>, fill_bins<3>};
            fillers[std::min(group, std::ssize(columns) - j) - 1](node.rows, &columns[j],
                                                                  bins.data(), stride);
        }
        for (Index c = 0; c < classes; ++c)
            accumulate_down(&bins[j % group * stride + c * codes], &sums[c * codes]);
        for (Index cut = 0; cut < codes; cut += lanes<float>) {
            Cuts cuts(node);
            for (Index c = 0; c < classes; ++c)
                cuts.add_class(hn::Load(w, &sums[c * codes + cut]), node.totals[c]);
            const auto first = static_cast<std::int32_t>(cut % side * side + cut / side + 1);
            ranking.add(cut, hn::Add(hn::ShiftLeft<4>(hn::Iota(w, 0)), hn::Set(w, first)),
                        cuts.merits(weight, base));
        }
        ranking.end_column();
    }
    return ranking.close_cuts(codes, margin);
}

template <bool ByEntropy, bool CountsRows>
Range merits_of(const LabelledNode& node, std::span<const std::uint8_t* const> columns,
                float margin, float* merits) {
    using Kind = Cuts<ByEntropy, CountsRows>;
    const float weight = std::accumulate(node.totals.begin(), node.totals.end(), 0.0F);
    const float base = ByEntropy ? 2 * weight * std::log(weight) : 0;
    if (std::ssize(node.rows) <= std::min(most_paired_rows, 32 + 8 * std::ssize(node.totals)))
        return merits_by_pairs<Kind>(node, weight, base, columns, margin, merits);
    return merits_by_bins<Kind>(node, weight, base, columns, margin, merits);
}

}  // namespace

Range best_cut_merits_kernel(const LabelledNode& node, std::span<const std::uint8_t* const> columns,
                             float margin, float* merits) {
    const bool counts = node.count_bits > 0;
    const auto of_kind = node.by_entropy
                             ? (counts ? merits_of<true, true> : merits_of<true, false>)
                             : (counts ? merits_of<false, true> : merits_of<false, false>);
    return of_kind(node, columns, margin, merits);
}

}  // namespace shoal::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shoal::kernels {

HWY_EXPORT(best_cut_merits_kernel);

Range best_cut_merits(const LabelledNode& node, std::span<const std::uint8_t* const> columns,
                      float margin, float* merits) {
    return HWY_DYNAMIC_DISPATCH(best_cut_merits_kernel)(node, columns, margin, merits);
}

}  // namespace shoal::kernels
#endif
