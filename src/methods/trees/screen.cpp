#include "methods/trees/screen.hpp"

#include "kernels/gini.hpp"

namespace shoal::trees {

void screen_columns(const Frame& frame, const Rules& rules, const BinLayout& layout,
                    Samples samples, Range range, std::vector<Index>& columns) {
    if (layout.is_regression || rules.criterion != Criterion::gini || rules.min_leaf > 1 ||
        frame.weights != nullptr || frame.code_bytes > 1)
        return;
    // Levels and missing values have splits that are no cut between two codes.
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
    kernels::best_gini_merits(rows.first(range.size()), totals.first(classes),
                              codes.first(screened), merits.data());

    const float* best = std::max_element(merits.data(), merits.data() + screened);
    const float bar = *best * (1 - 4 * kernels::gini_merit_error(classes));
    const auto may_win = [&](const float* merit) {
        return *merit > 0 &&
               (draws <= kernels::exactly_ordered_draws ? merit == best : *merit >= bar);
    };
    const float* merit = merits.data();
    auto kept = columns.begin();
    for (const Index column : columns) {
        if (!has_only_cuts(column) || may_win(merit++)) *kept++ = column;
    }
    columns.erase(kept, columns.end());
}

}  // namespace shoal::trees
