#include "methods/trees/split/screen.hpp"

#include <bit>
#include <numeric>

#include "kernels/trees/cut_merits.hpp"

namespace shoal::trees {
namespace {

/// A node's rows with whole weights, small enough that floats hold their sums exactly.
class RoundedNode {
public:
    RoundedNode(const Frame& frame, const Rules& rules, const BinLayout& layout, Samples samples,
                Range range)
        : rows_(range.size()), weights_(range.size()), totals_(layout.width - 1, 0) {
        const Index count = range.size();
        const int low_bits = rules.min_leaf > 1 ? bits_of(count) : 0;
        // Each row's rounding may add 1 to the total, so one more bit stays free.
        const int weight_bits = std::min(23, 30 - low_bits);
        const Index total =
            std::accumulate(layout.totals.begin() + 1, layout.totals.end(), Index{0});
        // Without weights, a row counts its draws.
        const int shift = std::max(bits_of(total) - weight_bits,
                                   frame.weights == nullptr ? bits_of(frame.unit_weight) - 1 : 0);
        const Index remainder = (Index{1} << shift) - 1;
        Index lost = 0;
        samples.visit([&](auto own) {
            for (Index i = 0; i < count; ++i) {
                const Sample sample = own[range.begin + i];
                weights_[i] = frame.weight(sample.row) * sample.draws;
                lost |= weights_[i] & remainder;
                const Index rounded_up = (weights_[i] + remainder) >> shift;
                const Index amount = rounded_up << low_bits | (low_bits > 0 ? 1 : 0);
                const Index label = layout.slot_of_class[static_cast<Index>(sample.y)] - 1;
                rows_[i] = {sample.row, static_cast<std::int32_t>(label),
                            static_cast<std::int32_t>(amount)};
            }
        });
        is_rounded_ = lost != 0;
        for (Index i = 0; i < count && is_rounded_; ++i)
            totals_[rows_[i].label] += static_cast<float>(rows_[i].amount >> low_bits);
        for (Index c = 0; c + 1 < layout.width && !is_rounded_; ++c)
            totals_[c] = static_cast<float>(layout.totals[1 + c] >> shift);
        node_ = {rows_.first(count), totals_.first(layout.width - 1),
                 rules.criterion == Impurity::entropy,
                 static_cast<int>(std::min(rules.min_leaf, count)), low_bits};
    }

    const kernels::LabelledNode& node() const { return node_; }
    Index exact_weight(Index i) const { return weights_[i]; }

    /// The share by which the estimate of the best cut may lie below the best estimate. It is 0 if
    /// the estimates compare as the true merits do.
    float margin() const {
        float weight = 0;
        float squares = 0;
        for (const float total : node_.totals) {
            weight += total;
            squares += total * total;
        }
        if (!is_rounded_ && !node_.by_entropy && weight <= kernels::exactly_ordered_weight)
            return 0;
        const float of_floats =
            4 * kernels::merit_error(std::ssize(node_.totals), node_.by_entropy);
        if (!is_rounded_) return of_floats;
        // Rounding a row up moves a Gini merit by -1 to 2, and no merit is below the unsplit
        // node's. Under the entropy it moves one by at most 1 + ln T, and none is below T ln T.
        const auto rows = static_cast<float>(node_.rows.size());
        return of_floats + 4 * rows / (node_.by_entropy ? weight : squares / weight);
    }

private:
    static int bits_of(Index value) {
        return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(value)));
    }

    Scratch<kernels::LabelledRow> rows_;
    Scratch<Index> weights_;
    Scratch<float> totals_;
    kernels::LabelledNode node_;
    bool is_rounded_;
};

/// A histogram of just two bins, one for each side of a known cut. Each bin sits at its side's code
/// nearest to the cut, so `SplitFinder` derives the same threshold as from the full histogram.
class Sides {
public:
    Sides(const RoundedNode& rounded, const std::uint8_t* codes, Index cut, const BinLayout& layout)
        : bins_(256 * layout.width) {
        const Scratch<Index> left(layout.width, 0);
        // Subtracting the cut modulo 256 puts the left codes above the right ones. The maximum is
        // then the last code on the left, and the minimum is the first on the right.
        std::uint8_t lowest = 255;
        std::uint8_t highest = 0;
        Index count = 0;
        for (Index i = 0; i < std::ssize(rounded.node().rows); ++i) {
            const kernels::LabelledRow& row = rounded.node().rows[i];
            const Index goes_left = codes[row.row] < cut ? 1 : 0;
            count += goes_left;
            left[1 + row.label] += goes_left * rounded.exact_weight(i);
            const auto turned = static_cast<std::uint8_t>(codes[row.row] - cut);
            lowest = std::min(lowest, turned);
            highest = std::max(highest, turned);
        }
        filled_ = {static_cast<std::uint8_t>(highest + cut),
                   static_cast<std::uint8_t>(lowest + cut)};
        for (Index slot = 0; slot < layout.width; ++slot) {
            const Index amount = slot == 0 ? count : left[slot];
            bins_[filled_[0] * layout.width + slot] = amount;
            bins_[filled_[1] * layout.width + slot] = layout.totals[slot] - amount;
        }
    }

    Index first_right() const { return filled_[1]; }
    void show(Index column, SplitFinder& finder) const {
        finder.consider(column, bins_.data(), filled_);
    }

private:
    Scratch<Index> bins_;
    std::array<std::uint32_t, 2> filled_{};
};

}  // namespace

void screen_columns(const Frame& frame, const Rules& rules, const BinLayout& layout,
                    Samples samples, Range range, std::vector<Index>& columns,
                    SplitFinder& finder) {
    if (layout.is_regression || rules.least_weight > 0 || frame.code_bytes > 1) return;
    // The estimate covers only cuts between two codes, so it cannot judge a category or a column
    // with missing values.
    const auto has_only_cuts = [&](Index column) {
        const ColumnBins& bins = rules.binning->columns[column];
        return !bins.is_category && !bins.has_missing;
    };
    const Scratch<const std::uint8_t*> codes(std::ssize(columns));
    Index screened = 0;
    for (const Index column : columns) {
        if (has_only_cuts(column))
            codes[screened++] =
                reinterpret_cast<const std::uint8_t*>(frame.codes) + column * frame.rows;
    }
    if (screened < 2) return;

    const RoundedNode rounded(frame, rules, layout, samples, range);
    const float margin = rounded.margin();
    const bool is_exact = margin == 0;
    const Scratch<float> merits(screened);
    const Range cuts =
        kernels::best_cut_merits(rounded.node(), codes.first(screened), margin, merits.data());

    const float* best = std::max_element(merits.data(), merits.data() + screened);
    const auto may_win = [&](const float* merit) {
        return *merit > 0 && (is_exact ? merit == best : *merit >= *best * (1 - margin));
    };
    const float* merit = merits.data();
    auto kept = columns.begin();
    for (const Index column : columns) {
        if (!has_only_cuts(column) || may_win(merit++)) *kept++ = column;
    }
    columns.erase(kept, columns.end());
    if (columns.size() != 1 || *best == 0) return;

    const Sides sides(rounded, codes[best - merits.data()], cuts.begin, layout);
    // With exact merits, the first of the tied cuts wins. With estimates, the winner is known only
    // if all cuts within the margin divide the rows in the same way.
    if (!is_exact && sides.first_right() < cuts.end - 1) return;
    sides.show(columns.front(), finder);
    columns.clear();
}

}  // namespace shoal::trees
