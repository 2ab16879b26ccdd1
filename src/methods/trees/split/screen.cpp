#include "methods/trees/split/screen.hpp"

#include "kernels/trees/gini.hpp"

namespace shoal::trees {
namespace {

/// A histogram of just two bins, one for each side of a known cut. Each bin sits at its side's code
/// nearest to the cut, so `SplitFinder` derives the same threshold as from the full histogram.
class Sides {
public:
    Sides(std::span<const kernels::LabelledRow> rows, const std::uint8_t* codes, Index cut,
          const BinLayout& layout, Index unit_weight)
        : bins_(256 * layout.width) {
        const Scratch<Index> left(layout.width, 0);
        // Subtracting the cut modulo 256 puts the left codes above the right ones. The maximum is
        // then the last code on the left, and the minimum is the first on the right.
        std::uint8_t lowest = 255;
        std::uint8_t highest = 0;
        Index count = 0;
        for (const kernels::LabelledRow& row : rows) {
            const Index goes_left = codes[row.row] < cut ? 1 : 0;
            count += goes_left;
            left[1 + row.label] += goes_left * row.draws;
            const auto turned = static_cast<std::uint8_t>(codes[row.row] - cut);
            lowest = std::min(lowest, turned);
            highest = std::max(highest, turned);
        }
        filled_ = {static_cast<std::uint8_t>(highest + cut),
                   static_cast<std::uint8_t>(lowest + cut)};
        for (Index slot = 0; slot < layout.width; ++slot) {
            const Index amount = slot == 0 ? count : left[slot] * unit_weight;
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
    if (layout.is_regression || rules.criterion != Impurity::gini || rules.min_leaf > 1 ||
        rules.least_weight > 0 || frame.weights != nullptr || frame.code_bytes > 1)
        return;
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

    const Index classes = layout.width - 1;
    const Scratch<float> totals(classes);
    float draws = 0;
    for (Index c = 0; c < classes; ++c) {
        totals[c] =
            static_cast<float>(layout.totals[1 + c]) / static_cast<float>(frame.unit_weight);
        draws += totals[c];
    }
    const Scratch<kernels::LabelledRow> rows(range.size());
    samples.visit([&](auto own) {
        for (Index i = 0; i < range.size(); ++i) {
            const Sample sample = own[range.begin + i];
            rows[i] = {
                sample.row,
                static_cast<std::uint16_t>(layout.slot_of_class[static_cast<Index>(sample.y)] - 1),
                static_cast<std::uint16_t>(sample.draws)};
        }
    });
    const Scratch<float> merits(screened);
    const bool is_exact = draws <= kernels::exactly_ordered_draws;
    const float margin = is_exact ? 0 : 4 * kernels::gini_merit_error(classes);
    const Range cuts = kernels::best_gini_merits(rows.first(range.size()), totals.first(classes),
                                                 codes.first(screened), margin, merits.data());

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

    const Sides sides(rows.first(range.size()), codes[best - merits.data()], cuts.begin, layout,
                      frame.unit_weight);
    // With exact merits, the first of the tied cuts wins. With estimates, the winner is known only
    // if all cuts within the margin divide the rows in the same way.
    if (!is_exact && sides.first_right() < cuts.end - 1) return;
    sides.show(columns.front(), finder);
    columns.clear();
}

}  // namespace shoal::trees
