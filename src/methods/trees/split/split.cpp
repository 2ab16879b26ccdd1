#include "methods/trees/split/split.hpp"

#include <cmath>
#include <numeric>

#include "methods/trees/model/tree.hpp"
#include "methods/trees/split/screen.hpp"
#include "methods/trees/split/sides.hpp"

namespace shoal::trees {

bool Split::sends_left(const ColumnBins& bins, Index code) const {
    if (code == bins.count) return missing_left;
    return bins.is_category ? has_level(subset.data(), bins.level_of(code))
                            : bins.tops[code] <= threshold;
}

SplitFinder::SplitFinder(const Rules& rules, const BinLayout& layout, const Scale& scale)
    : rules_(rules), layout_(layout), exponent_(scale.exponent), cuts_{rules.min_leaf} {
    cuts_.least_weight = rules.least_weight;
    if (!layout.is_regression) return;
    // Bins of equal weights have a count in the place of the weight.
    const auto unit =
        static_cast<double>(layout.width == 2 ? layout.unit_weight * layout.coarseness : 1);
    cuts_.least_weight /= unit;
    if (rules.ridge == 0 && !rules.has_hessians) return;
    cuts_.ridge = rules.ridge / unit;
    const double zero = std::ldexp(-scale.center, -scale.exponent) *
                        static_cast<double>(layout.width == 2 ? layout.unit_weight : 1);
    cuts_.ridge_sum = cuts_.ridge * zero;
    // Two leaves pay the ridge penalty twice, so a split must gain more than that extra cost.
    const double weight = weight_of(layout.totals.data());
    const double sum = static_cast<double>(layout.totals[1]) - weight * zero;
    score_ = ridge_cost_ = sum * sum * (cuts_.ridge / (weight + cuts_.ridge));
}

double SplitFinder::unsplit_score() const {
    if (layout_.is_regression) return ridge_cost_;
    const double weight = weight_of(layout_.totals.data());
    double score = rules_.criterion == Impurity::gini ? 0 : -x_log_x(weight);
    for (const Index total : std::span(layout_.totals).subspan(1)) {
        const auto own = static_cast<double>(total);
        score += rules_.criterion == Impurity::gini ? own * own / weight : x_log_x(own);
    }
    return score;
}

Index SplitFinder::scan(const Index* bins, std::span<const std::uint32_t> order,
                        const Index* also_left, Index longest) {
    return with_sides(rules_, layout_, cuts_, [&](auto sides) {
        const Index width = layout_.width;
        const Index fewest = rules_.min_leaf;
        const Index most = layout_.totals[0] - fewest;
        Index count = also_left == nullptr ? 0 : also_left[0];
        if (also_left != nullptr) sides.add(also_left);
        double score = score_;
        double bar = just_below(score);
        Index best_length = 0;
        for (Index length = 1; length <= longest; ++length) {
            const Index* bin = bins + order[length - 1] * width;
            sides.add(bin);
            count += bin[0];
            if (count < fewest || count > most) continue;
            const Merit merit = sides.merit();
            if (merit.above >= bar * merit.below && merit.above / merit.below > score &&
                sides.are_heavy_enough()) {
                score = merit.above / merit.below;
                bar = just_below(score);
                best_length = length;
                left_is_heavier_ = merit.left_weight >= 0.5;
            }
        }
        score_ = score;
        return best_length;
    });
}

void SplitFinder::consider_numbers(Index column, const Index* bins,
                                   std::span<const std::uint32_t> filled) {
    const Index missing = rules_.binning->columns[column].count;
    const bool has_missing = filled.back() == missing;
    const auto keep = [&](Index length, bool missing_left) {
        best_ = {.column = column, .missing_left = missing_left};
        last_left_ = filled[length - 1];
        first_right_ = filled[length];
    };
    // The missing code is the last, so this scan sends missing values right. Its final cut
    // separates them from all known values.
    if (const Index length = scan(bins, filled, nullptr, std::ssize(filled) - 1); length > 0) {
        keep(length, !has_missing && left_is_heavier_);
    }
    if (!has_missing) return;
    if (const Index length =
            scan(bins, filled, bins + missing * layout_.width, std::ssize(filled) - 2);
        length > 0) {
        keep(length, true);
    }
}

double SplitFinder::weight_of(const Index* bin) const {
    if (layout_.is_regression) return static_cast<double>(bin[layout_.width == 2 ? 0 : 2]);
    return static_cast<double>(std::accumulate(bin + 1, bin + layout_.width, Index{0}));
}

void SplitFinder::consider(Index column, const Index* bins, std::span<const std::uint32_t> filled) {
    if (filled.size() < 2) return;
    if (rules_.binning->columns[column].has_halves) return consider_groups(column, bins, filled);
    if (rules_.binning->columns[column].is_category) return consider_levels(column, bins, filled);
    consider_numbers(column, bins, filled);
}

void SplitFinder::consider_all(std::span<const Index> columns, const Index* starts,
                               const Index* bins) {
    // In a regression, a vector kernel finds the best merit of each numeric column. Of these
    // columns, only the best then need the scalar scan.
    Vector bounds(columns.size(), HUGE_VAL);
    double bar = 0;
    for (std::size_t at = 0; at < columns.size() && layout_.is_regression; ++at) {
        const ColumnBins& column = rules_.binning->columns[columns[at]];
        if (column.is_category) continue;
        bounds[at] = kernels::best_merit(
            {bins + starts[at], column.codes(), column.has_missing, layout_.count_bits},
            layout_.totals, cuts_, just_below(just_below(bar)));
        bar = std::max(bar, bounds[at]);
    }
    Scratch<Index> expanded;
    const auto histogram_at = [&](std::size_t at) -> const Index* {
        if (layout_.count_bits == 0) return bins + starts[at];
        const Index codes = rules_.binning->columns[columns[at]].codes();
        expand_bins(bins + starts[at], codes, layout_.count_bits, expanded.reserve(3 * codes));
        return expanded.data();
    };
    for (std::size_t at = 0; at < columns.size(); ++at) {
        if (bounds[at] < just_below(bar)) continue;
        const Index codes = rules_.binning->columns[columns[at]].codes();
        const Index* own = histogram_at(at);
        const Scratch<std::uint32_t> filled(codes + 1);
        const Index found = list_filled(own, codes, layout_.width, filled.data());
        consider(columns[at], own, filled.first(found));
    }
    if (best_.found() && layout_.is_regression)
        sum_sides(histogram_at(std::ranges::find(columns, best_.column) - columns.begin()));
}

void SplitFinder::sum_sides(const Index* bins) {
    const Split split = best();
    const ColumnBins& column = rules_.binning->columns[split.column];
    const auto add = [&, width = layout_.width](Range codes) {
        auto& side = best_.sides.at(split.sends_left(column, codes.begin) ? 0 : 1);
        for (Index at = 0; at < width; ++at) {
            Index sum = 0;
            for (Index code = codes.begin; code < codes.end; ++code) sum += bins[code * width + at];
            side.at(at) += sum;
        }
    };
    if (column.is_category) {
        for (Index code = 0; code < column.count; ++code) add({code, code + 1});
    } else {
        const Index cut = column.codes_up_to(split.threshold);
        add({0, cut});
        add({cut, column.count});
    }
    add({column.count, column.codes()});
}

Split SplitFinder::best() const {
    Split split = best_;
    if (!split.found()) return split;
    split.score = score_;
    if (split.subset.empty())
        split.threshold = rules_.binning->columns[split.column].threshold(last_left_, first_right_);
    split.gain = std::max(0.0, score_ - unsplit_score());
    if (!layout_.is_regression) return split;
    const double weight = weight_of(layout_.totals.data()) + 2 * cuts_.ridge;
    const double unit = layout_.width == 2 ? static_cast<double>(layout_.unit_weight) /
                                                 static_cast<double>(layout_.coarseness)
                                           : 1;
    split.gain = std::ldexp(split.gain / weight / unit, 2 * (exponent_ - rules_.gain_exponent));
    return split;
}

namespace {

void show_small_node(const Frame& frame, const Rules& rules, const BinLayout& layout,
                     Samples samples, const Node& node, std::vector<Index> columns,
                     SplitFinder& finder) {
    screen_columns(frame, rules, layout, samples, node.samples, columns, finder);
    if (columns.empty()) return;
    SmallNodeHistograms(frame, rules, layout, node.scale, samples, node.samples)
        .for_each(columns, [&finder](Index column, const Index* bins,
                                     std::span<const std::uint32_t> filled) {
            finder.consider(column, bins, filled);
        });
}

}  // namespace

Split find_split(const Frame& frame, const Rules& rules, Samples samples, Node& node) {
    if (!node.can_split(rules)) return {};
    const BinLayout layout(frame, rules, node);
    Split split;
    while (!split.found() && node.can_split(rules)) {
        std::vector<Index> columns = draw_columns(rules, node);
        SplitFinder finder(rules, layout, node.scale);
        if (node.count() < 16384) {
            show_small_node(frame, rules, layout, samples, node, std::move(columns), finder);
        } else {
            const std::vector<Index> starts = histogram_starts(rules, layout, columns);
            const Scratch<Index> bins(starts.back(), 0);
            add_to_histograms(frame, layout, node.scale, samples, node.samples, columns,
                              starts.data(), bins.data());
            finder.consider_all(columns, starts.data(), bins.data());
        }
        split = finder.best();
    }
    return split;
}

}  // namespace shoal::trees
