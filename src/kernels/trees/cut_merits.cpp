#include "kernels/trees/gini.hpp"

#include <array>
#include <numeric>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/trees/gini.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace shoal::kernels::HWY_NAMESPACE {
namespace {

using Floats = hn::Vec<Full<float>>;

/// The Gini merits of one cut in each lane, accumulated one class at a time.
class Cuts {
public:
    HWY_INLINE Cuts() : left_(hn::Zero(d)), left_squares_(left_), right_squares_(left_) {}

    HWY_INLINE void add_class(Floats left, float total) {
        const Floats right = hn::Sub(hn::Set(d, total), left);
        left_ = hn::Add(left_, left);
        left_squares_ = hn::MulAdd(left, left, left_squares_);
        right_squares_ = hn::MulAdd(right, right, right_squares_);
    }

    /// Where a side is empty the numerator is 0, and so is the merit.
    HWY_INLINE Floats merits(float draws) const {
        const Floats right = hn::Sub(hn::Set(d, draws), left_);
        return hn::Div(hn::MulAdd(left_squares_, right, hn::Mul(right_squares_, left_)),
                       hn::Max(hn::Mul(left_, right), hn::Set(d, 1)));
    }

private:
    static constexpr Full<float> d{};
    Floats left_;
    Floats left_squares_;
    Floats right_squares_;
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
Range merits_by_pairs(std::span<const LabelledRow> given, std::span<const float> totals,
                      float draws, std::span<const std::uint8_t* const> columns, float margin,
                      float* merits) {
    const Full<float> d;
    const Full<std::int32_t> w;
    Ranking ranking(merits);
    const Index count = std::ssize(given);
    std::array<std::uint8_t, most_paired_rows + 1> ends{};
    for (const LabelledRow& row : given) ++ends[row.label + 1];
    for (std::size_t c = 1; c < totals.size(); ++c) ends[c] += ends[c - 1];
    std::uint32_t rows[most_paired_rows];
    std::int32_t weights[most_paired_rows];
    for (const LabelledRow& row : given) {
        const Index at = ends[row.label]++;
        rows[at] = row.row;
        weights[at] = row.draws;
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
                Cuts cuts;
                Index i = 0;
                for (std::size_t c = 0; c < totals.size(); ++c) {
                    auto left = hn::Zero(w);
                    for (const Index end = ends[c]; i < end; ++i) {
                        left = hn::IfThenElse(hn::Gt(first_right, hn::Set(w, codes[i])),
                                              hn::Add(left, hn::Set(w, weights[i])), left);
                    }
                    cuts.add_class(hn::ConvertTo(d, left), totals[c]);
                }
                ranking.add(cut, first_right, cuts.merits(draws));
            }
            ranking.end_column();
        }
    }
    return ranking.close_cuts(count, margin);
}

/// A class's 256 bins are stored as a 16 x 16 square in which consecutive codes run down the
/// columns. Prefix sums then add whole vectors, and never the lanes within one.
constexpr Index side = 16;

HWY_INLINE void accumulate_down(std::int32_t* square, float* sums) {
    const Full<float> d;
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
            hn::Store(hn::ConvertTo(d, sum), d, sums + i * side + j);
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
            square[j * stride + std::rotl(columns[j][row.row], 4)] += row.draws;
    }
}

Range merits_by_bins(std::span<const LabelledRow> rows, std::span<const float> totals, float draws,
                     std::span<const std::uint8_t* const> columns, float margin, float* merits) {
    constexpr Index codes = side * side;
    constexpr Index group = 3;
    const Full<float> d;
    const Full<std::int32_t> w;
    Ranking ranking(merits);
    const Index classes = std::ssize(totals);
    const Index stride = classes * codes + side;
    const Scratch<std::int32_t> bins(group * stride, 0);
    const Scratch<float> sums(classes * codes);
    for (Index j = 0; j < std::ssize(columns); ++j) {
        if (j % group == 0) {
            constexpr std::array fillers{fill_bins<1>, fill_bins<2>, fill_bins<3>};
            fillers[std::min(group, std::ssize(columns) - j) - 1](rows, &columns[j], bins.data(),
                                                                  stride);
        }
        for (Index c = 0; c < classes; ++c)
            accumulate_down(&bins[j % group * stride + c * codes], &sums[c * codes]);
        for (Index cut = 0; cut < codes; cut += lanes<float>) {
            Cuts cuts;
            for (Index c = 0; c < classes; ++c)
                cuts.add_class(hn::Load(d, &sums[c * codes + cut]), totals[c]);
            const auto first = static_cast<std::int32_t>(cut % side * side + cut / side + 1);
            ranking.add(cut, hn::Add(hn::ShiftLeft<4>(hn::Iota(w, 0)), hn::Set(w, first)),
                        cuts.merits(draws));
        }
        ranking.end_column();
    }
    return ranking.close_cuts(codes, margin);
}

}  // namespace

Range best_gini_merits_kernel(std::span<const LabelledRow> rows, std::span<const float> totals,
                              std::span<const std::uint8_t* const> columns, float margin,
                              float* merits) {
    const float draws = std::accumulate(totals.begin(), totals.end(), 0.0F);
    if (std::ssize(rows) <= std::min(most_paired_rows, 32 + 8 * std::ssize(totals)))
        return merits_by_pairs(rows, totals, draws, columns, margin, merits);
    return merits_by_bins(rows, totals, draws, columns, margin, merits);
}

}  // namespace shoal::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shoal::kernels {

HWY_EXPORT(best_gini_merits_kernel);

Range best_gini_merits(std::span<const LabelledRow> rows, std::span<const float> totals,
                       std::span<const std::uint8_t* const> columns, float margin, float* merits) {
    return HWY_DYNAMIC_DISPATCH(best_gini_merits_kernel)(rows, totals, columns, margin, merits);
}

}  // namespace shoal::kernels
#endif
