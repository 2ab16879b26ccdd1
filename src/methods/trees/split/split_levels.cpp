// The part of `SplitFinder` that divides a category's levels into two subsets.

#include <cmath>
#include <utility>

#include "methods/trees/split/split.hpp"

namespace shoal::trees {
namespace {

/// The slots of a bin by whose means the levels are sorted. For a regression or two classes, the
/// best subset is a prefix of that order (Breiman and others, 1984). With more classes, the order
/// by each class's share is tried.
Range ordering_slots(const BinLayout& layout) {
    return {1, layout.is_regression || layout.width == 3 ? 2 : layout.width};
}

template <class MeanOf>
std::vector<std::uint32_t> in_order_of(std::span<const std::uint32_t> levels, MeanOf mean_of) {
    std::vector<std::pair<double, std::uint32_t>> means;
    means.reserve(levels.size());
    for (const std::uint32_t level : levels) means.emplace_back(mean_of(level), level);
    std::ranges::sort(means);
    std::vector<std::uint32_t> order(levels.size());
    std::ranges::transform(means, order.begin(), &std::pair<double, std::uint32_t>::second);
    return order;
}

/// A one-way analysis of variance of a node's groups, in which the two halves of a group are its
/// replicates. It assumes nothing of the weights, the bootstrap or the size of the residuals.
struct GroupVariance {
    double between = 0;  // the sum of squares between the groups
    double within = 0;   // and that between their halves
    double groups = 0;
    double pairs = 0;  // the groups with rows in both halves

    double noise() const { return within / pairs * (groups - 1); }

    /// Whether the groups differ by more than chance makes them: two standard errors of the F
    /// ratio.
    bool is_significant() const {
        return pairs > 0 && between > noise() * (1 + 2 * std::sqrt(2 / (groups - 1) + 2 / pairs));
    }
};

}  // namespace

/// The first `length` of these levels go left, and the others right.
void SplitFinder::keep_subset(Index column, std::span<const std::uint32_t> order, Index length) {
    const Index levels = rules_.binning->columns[column].levels();
    best_ = {.column = column,
             .missing_left = left_is_heavier_,
             .subset = std::vector<std::uint8_t>(ceil_div(levels, 8), left_is_heavier_ ? 0xff : 0)};
    for (Index i = 0; i < std::ssize(order); ++i) {
        if ((i < length) == left_is_heavier_) continue;
        if (order[i] == levels) {
            best_.missing_left = i < length;
        } else {
            best_.subset[order[i] / 8] ^= static_cast<std::uint8_t>(1U << (order[i] % 8));
        }
    }
}

void SplitFinder::consider_levels(Index column, const Index* bins,
                                  std::span<const std::uint32_t> filled) {
    const Range slots = ordering_slots(layout_);
    for (Index slot = slots.begin; slot < slots.end; ++slot) {
        const std::vector<std::uint32_t> order = in_order_of(filled, [&](Index level) {
            const Index* bin = bins + level * layout_.width;
            return static_cast<double>(bin[slot]) / weight_of(bin);
        });
        if (const Index length = scan(bins, order, nullptr, std::ssize(order) - 1); length > 0)
            keep_subset(column, order, length);
    }
}

/// Splits an encoded category. Its groups are sorted by their shrunk means, and the best subset's
/// gain is discounted to the part that new rows would be expected to confirm.
void SplitFinder::consider_groups(Index column, const Index* bins,
                                  std::span<const std::uint32_t> filled) {
    const Index width = layout_.width;
    const Scratch<Index> merged(rules_.binning->columns[column].levels() * width);
    std::vector<std::uint32_t> groups;
    for (const std::uint32_t code : filled) {
        const Index group = code / 2;
        if (!groups.empty() && groups.back() == group) continue;
        groups.push_back(code / 2);
        for (Index at = 0; at < width; ++at)
            merged[group * width + at] =
                bins[2 * group * width + at] + bins[(2 * group + 1) * width + at];
    }
    if (groups.size() < 2) return;

    const auto mean_of = [&](const Index* bin, Index slot) {
        return static_cast<double>(bin[slot]) / weight_of(bin);
    };
    const Range slots = ordering_slots(layout_);
    for (Index slot = slots.begin; slot < slots.end; ++slot) {
        const double overall = mean_of(layout_.totals.data(), slot);
        GroupVariance variance{.groups = static_cast<double>(groups.size())};
        for (const Index group : groups) {
            const Index* whole = &merged[group * width];
            const Index* first = bins + 2 * group * width;
            const Index* second = first + width;
            const double offset = mean_of(whole, slot) - overall;
            variance.between += weight_of(whole) * offset * offset;
            if (first[0] == 0 || second[0] == 0) continue;
            const double gap = mean_of(first, slot) - mean_of(second, slot);
            variance.within += weight_of(first) / weight_of(whole) * weight_of(second) * gap * gap;
            variance.pairs += 1;
        }
        if (!variance.is_significant()) continue;

        const double reliability = 1 - variance.noise() / variance.between;
        const double added =
            weight_of(layout_.totals.data()) / variance.groups * (1 / reliability - 1);
        const std::vector<std::uint32_t> order = in_order_of(groups, [&](Index group) {
            const Index* bin = &merged[group * width];
            return (mean_of(bin, slot) - overall) * weight_of(bin) / (weight_of(bin) + added);
        });
        const double unsplit = unsplit_score();
        const double to_beat = std::exchange(score_, unsplit);
        const bool was_left_heavier = left_is_heavier_;
        const Index length = scan(merged.data(), order, nullptr, std::ssize(order) - 1);
        // `reliability` is the share of the observed difference between the sides that is not
        // noise, and a gain grows as the square of that difference.
        score_ = unsplit + reliability * reliability * (score_ - unsplit);
        if (length > 0 && score_ > to_beat) {
            keep_subset(column, order, length);
        } else {
            score_ = to_beat;
            left_is_heavier_ = was_left_heavier;
        }
    }
}

}  // namespace shoal::trees
