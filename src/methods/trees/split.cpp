#include "methods/trees/split.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>

#include "methods/trees/screen.hpp"
#include "methods/trees/tree.hpp"

namespace shoal::trees {
namespace {

/// x log x in plain arithmetic. Every rank picks the split for itself, and the C library's
/// logarithm differs in its last bit between CPUs.
double x_log_x(double x) {
    if (x <= 0) return 0;
    const auto bits = std::bit_cast<Index>(x);
    const Index exponent = (bits - std::bit_cast<Index>(1 / std::numbers::sqrt2)) >> 52;
    const auto near_one = std::bit_cast<double>(bits - exponent * (Index{1} << 52));
    const double s = (near_one - 1) / (near_one + 1);
    double series = 0;  // of atanh(s) / s
    for (int term = 19; term > 0; term -= 2) series = series * (s * s) + 1.0 / term;
    return x * (static_cast<double>(exponent) * std::numbers::ln2 + 2 * s * series);
}

/// A split's merit as a fraction, so that comparing two takes no division.
struct Merit {
    double above;
    double below;
    double left_weight;
};

/// Only the quotient decides between two merits, so that the order in which columns are tried has
/// no say. The test that spares most divisions therefore leaves room for its own rounding.
double just_below(double score) {
    return score - std::abs(score) * 0x1p-50;
}

/// The two sides of a regression. The merit is the gain times the node's weight.
template <bool EqualWeights>
class SumSides {
public:
    explicit SumSides(const BinLayout& layout)
        : sum_(static_cast<double>(layout.totals[1])),
          weight_(static_cast<double>(layout.totals[EqualWeights ? 0 : 2])),
          whole_weight_(layout.totals[EqualWeights ? 0 : 2]) {}

    void add(const Index* bin) {
        left_sum_ += bin[1];
        left_weight_ += bin[EqualWeights ? 0 : 2];
    }

    Merit merit() const {
        const auto left = static_cast<double>(left_weight_);
        const double contrast = static_cast<double>(left_sum_) * weight_ - sum_ * left;
        return {contrast * contrast, left * static_cast<double>(whole_weight_ - left_weight_),
                left / weight_};
    }

private:
    double sum_;
    double weight_;
    Index whole_weight_;
    Index left_sum_ = 0;
    Index left_weight_ = 0;
};

/// The two sides of classes. The merit is the gain plus a constant of the node. `Classes` is 0 for
/// any.
template <Criterion Kind, int Classes>
class ClassSides {
public:
    explicit ClassSides(const BinLayout& layout)
        : totals_(&layout.totals[1]), classes_(Classes > 0 ? Classes : layout.width - 1) {
        thread_local std::vector<Index> spare;
        if constexpr (Classes == 0) {
            spare.assign(classes_, 0);
            left_ = spare.data();
        }
    }

    void add(const Index* bin) {
        for (Index c = 0; c < classes(); ++c) left_[c] += bin[1 + c];
    }

    Merit merit() const {
        double left_weight = 0;
        double right_weight = 0;
        double left_purity = 0;
        double right_purity = 0;
        for (Index c = 0; c < classes(); ++c) {
            const auto left = static_cast<double>(left_[c]);
            const auto right = static_cast<double>(totals_[c] - left_[c]);
            left_weight += left;
            right_weight += right;
            left_purity += Kind == Criterion::gini ? left * left : x_log_x(left);
            right_purity += Kind == Criterion::gini ? right * right : x_log_x(right);
        }
        const double lean = left_weight >= right_weight ? 1 : 0;
        if constexpr (Kind == Criterion::gini) {
            return {left_purity * right_weight + right_purity * left_weight,
                    left_weight * right_weight, lean};
        } else {
            return {(left_purity - x_log_x(left_weight)) + (right_purity - x_log_x(right_weight)),
                    1, lean};
        }
    }

private:
    Index classes() const { return Classes > 0 ? Classes : classes_; }

    const Index* totals_;
    Index classes_;
    std::conditional_t<Classes == 0, Index*, std::array<Index, Classes>> left_{};
};

template <class Use>
Index with_sides(const Rules& rules, const BinLayout& layout, Use use) {
    if (layout.is_regression)
        return layout.width == 2 ? use(SumSides<true>(layout)) : use(SumSides<false>(layout));
    if (rules.criterion == Criterion::entropy)
        return use(ClassSides<Criterion::entropy, 0>(layout));
    if (layout.width == 3) return use(ClassSides<Criterion::gini, 2>(layout));
    if (layout.width == 4) return use(ClassSides<Criterion::gini, 3>(layout));
    if (layout.width == 5) return use(ClassSides<Criterion::gini, 4>(layout));
    if (layout.width == 6) return use(ClassSides<Criterion::gini, 5>(layout));
    return use(ClassSides<Criterion::gini, 0>(layout));
}

}  // namespace

bool Split::sends_left(const ColumnBins& bins, Index code) const {
    if (code == bins.count) return missing_left;
    return bins.is_category ? has_level(subset.data(), code) : bins.tops[code] <= threshold;
}

SplitFinder::SplitFinder(const Rules& rules, const BinLayout& layout, const Scale& scale)
    : rules_(rules), layout_(layout), exponent_(scale.exponent) {}

Index SplitFinder::scan(const Index* bins, std::span<const std::uint32_t> order,
                        const Index* also_left, Index longest) {
    return with_sides(rules_, layout_, [&](auto sides) {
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
            if (merit.above >= bar * merit.below && merit.above / merit.below > score) {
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
    // The missing code is the last, so this has the missing on the right, at the end all by
    // themselves.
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

/// For a regression or two classes, the best subset is a first part of the levels in the order of
/// their means (Breiman and others, 1984). With more classes, each class's order is tried.
void SplitFinder::consider_levels(Index column, const Index* bins,
                                  std::span<const std::uint32_t> filled) {
    const Index levels = rules_.binning->columns[column].count;
    const Index orders = layout_.is_regression || layout_.width == 3 ? 1 : layout_.width - 1;
    std::vector<std::pair<double, std::uint32_t>> means(filled.size());
    std::vector<std::uint32_t> order(filled.size());
    for (Index slot = 1; slot <= orders; ++slot) {
        for (std::size_t i = 0; i < filled.size(); ++i) {
            const Index* bin = bins + filled[i] * layout_.width;
            means[i] = {static_cast<double>(bin[slot]) / weight_of(bin), filled[i]};
        }
        std::ranges::sort(means);
        std::ranges::transform(means, order.begin(), &std::pair<double, std::uint32_t>::second);
        const Index length = scan(bins, order, nullptr, std::ssize(order) - 1);
        if (length == 0) continue;

        best_ = {
            .column = column,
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
}

void SplitFinder::consider(Index column, const Index* bins, std::span<const std::uint32_t> filled) {
    if (filled.size() < 2) return;
    if (rules_.binning->columns[column].is_category) return consider_levels(column, bins, filled);
    consider_numbers(column, bins, filled);
}

void SplitFinder::consider_all(std::span<const Index> columns, const Index* starts,
                               const Index* bins) {
    // Vector code rules out most columns of the plainest kind, which then need no scan.
    Vector bounds(columns.size(), HUGE_VAL);
    double bar = 0;
    for (std::size_t at = 0; at < columns.size() && layout_.is_regression && layout_.width == 2;
         ++at) {
        const ColumnBins& column = rules_.binning->columns[columns[at]];
        if (column.is_category || column.has_missing) continue;
        bounds[at] = kernels::best_merit(bins + starts[at], column.codes(), layout_.totals[0],
                                         layout_.totals[1], rules_.min_leaf);
        bar = std::max(bar, bounds[at]);
    }
    for (std::size_t at = 0; at < columns.size(); ++at) {
        if (bounds[at] < just_below(bar)) continue;
        const Index codes = rules_.binning->columns[columns[at]].codes();
        const Index width = layout_.width;
        const Index* own = bins + starts[at];
        const Scratch<std::uint32_t> filled(codes + 1);
        const Index found = list_filled(own, codes, width, filled.data());
        consider(columns[at], own, filled.first(found));
    }
    if (best_.found() && layout_.is_regression)
        sum_sides(bins + starts[std::ranges::find(columns, best_.column) - columns.begin()]);
}

void SplitFinder::sum_sides(const Index* bins) {
    const Split split = best();
    const ColumnBins& column = rules_.binning->columns[split.column];
    for (Index code = 0; code < column.codes(); ++code) {
        const std::size_t side = split.sends_left(column, code) ? 0 : 2;
        best_.sides.at(side) += bins[code * layout_.width];
        best_.sides.at(side + 1) += bins[code * layout_.width + 1];
    }
}

Split SplitFinder::best() const {
    Split split = best_;
    if (!split.found()) return split;
    split.score = score_;
    if (split.subset.empty())
        split.threshold = rules_.binning->columns[split.column].threshold(last_left_, first_right_);
    const double weight = weight_of(layout_.totals.data());
    if (layout_.is_regression) {
        const double unit = layout_.width == 2 ? static_cast<double>(layout_.unit_weight) /
                                                     static_cast<double>(layout_.coarseness)
                                               : 1;
        split.gain = std::ldexp(score_ / weight / unit, 2 * (exponent_ - rules_.gain_exponent));
        return split;
    }
    double unsplit = rules_.criterion == Criterion::gini ? 0 : -x_log_x(weight);
    for (const Index total : std::span(layout_.totals).subspan(1)) {
        const auto own = static_cast<double>(total);
        unsplit += rules_.criterion == Criterion::gini ? own * own / weight : x_log_x(own);
    }
    split.gain = std::max(0.0, score_ - unsplit);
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
