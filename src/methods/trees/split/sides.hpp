#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "methods/trees/split/histogram.hpp"

// The merit of a split, while bins move from its right side to its left.

namespace shoal::trees {

/// x log x in plain IEEE arithmetic. Any rank may search a node, and the C library's logarithm
/// differs in its last bit between CPUs.
inline double x_log_x(double x) {
    if (x <= 0) return 0;
    const auto bits = std::bit_cast<Index>(x);
    const Index exponent = (bits - std::bit_cast<Index>(1 / std::numbers::sqrt2)) >> 52;
    const auto near_one = std::bit_cast<double>(bits - exponent * (Index{1} << 52));
    const double s = (near_one - 1) / (near_one + 1);
    double series = 0;  // of atanh(s) / s
    for (int term = 19; term > 0; term -= 2) series = series * (s * s) + 1.0 / term;
    return x * (static_cast<double>(exponent) * std::numbers::ln2 + 2 * s * series);
}

/// `x_log_x` of a fixed-point weight. That of a few rows of the unit weight is looked up.
class EntropyTerms {
public:
    explicit EntropyTerms(Index unit_weight)
        : shift_(std::countr_zero(static_cast<std::uint64_t>(unit_weight))) {
        thread_local Vector table;
        thread_local Index table_unit = 0;
        if (std::exchange(table_unit, unit_weight) != unit_weight) {
            table.clear();
            for (Index rows = 0; rows < most_rows; ++rows)
                table.push_back(
                    x_log_x(static_cast<double>(rows) * static_cast<double>(unit_weight)));
        }
        table_ = table.data();
    }

    double operator()(Index weight) const {
        const Index rows = weight >> shift_;
        return rows < most_rows && rows << shift_ == weight ? table_[rows]
                                                            : x_log_x(static_cast<double>(weight));
    }

private:
    static constexpr Index most_rows = 4096;

    int shift_;
    const double* table_;
};

/// A split's merit as a fraction, so that comparing two takes no division.
struct Merit {
    double above;
    double below;
    double left_weight;
};

/// A bound slightly under `score`. Merits are ranked by their rounded quotients alone, so that the
/// order in which columns are tried cannot change the best score. A cheaper test by multiplication
/// comes first, and uses this bound so that its own rounding never rejects a winner.
inline double just_below(double score) {
    return score - std::abs(score) * 0x1p-50;
}

/// The running sums of a regression's split. The ridge acts as extra weight at y = 0 on each side.
/// The merit is the gain times the total weight of both sides, plus a constant of the node that is
/// 0 without a ridge.
template <bool EqualWeights>
class SumSides {
public:
    SumSides(const BinLayout& layout, const kernels::CutRules& rules)
        : rules_(rules),
          whole_weight_(layout.totals[EqualWeights ? 0 : 2]),
          sum_(static_cast<double>(layout.totals[1]) + 2 * rules.ridge_sum),
          weight_(static_cast<double>(whole_weight_) + 2 * rules.ridge) {}

    void add(const Index* bin) {
        left_sum_ += bin[1];
        left_weight_ += bin[EqualWeights ? 0 : 2];
    }

    bool are_heavy_enough() const {
        return static_cast<double>(std::min(left_weight_, whole_weight_ - left_weight_)) >=
               rules_.least_weight;
    }

    /// The same arithmetic as `kernels::best_merit`.
    Merit merit() const {
        const double left = static_cast<double>(left_weight_) + rules_.ridge;
        const double right = static_cast<double>(whole_weight_ - left_weight_) + rules_.ridge;
        const double contrast =
            (static_cast<double>(left_sum_) + rules_.ridge_sum) * weight_ - sum_ * left;
        return {contrast * contrast, left * right, left / weight_};
    }

private:
    kernels::CutRules rules_;
    Index whole_weight_;
    double sum_;
    double weight_;
    Index left_sum_ = 0;
    Index left_weight_ = 0;
};

/// The running class weights of a classification's split. The merit is the gain plus a constant of
/// the node. `Classes` is the number of classes in the node, or 0 if that is known only at run
/// time.
template <Impurity Kind, int Classes>
class ClassSides {
public:
    ClassSides(const BinLayout& layout, const kernels::CutRules& rules)
        : totals_(&layout.totals[1]),
          classes_(Classes > 0 ? Classes : layout.width - 1),
          least_weight_(rules.least_weight) {
        thread_local std::vector<Index> spare;
        if constexpr (Classes == 0) {
            spare.assign(classes_, 0);
            left_ = spare.data();
        }
        if constexpr (Kind == Impurity::entropy)
            terms_.emplace(layout.unit_weight * layout.coarseness);
    }

    void add(const Index* bin) {
        for (Index c = 0; c < classes(); ++c) left_[c] += bin[1 + c];
    }

    bool are_heavy_enough() const {
        if (least_weight_ == 0) return true;
        const Index left = std::accumulate(&left_[0], &left_[0] + classes(), Index{0});
        const Index whole = std::accumulate(totals_, totals_ + classes(), Index{0});
        return static_cast<double>(std::min(left, whole - left)) >= least_weight_;
    }

    Merit merit() const { return Kind == Impurity::gini ? gini_merit() : entropy_merit(*terms_); }

private:
    Index classes() const { return Classes > 0 ? Classes : classes_; }

    Merit gini_merit() const {
        double left_weight = 0;
        double right_weight = 0;
        double left_purity = 0;
        double right_purity = 0;
        for (Index c = 0; c < classes(); ++c) {
            const auto left = static_cast<double>(left_[c]);
            const auto right = static_cast<double>(totals_[c] - left_[c]);
            left_weight += left;
            right_weight += right;
            left_purity += left * left;
            right_purity += right * right;
        }
        return {left_purity * right_weight + right_purity * left_weight, left_weight * right_weight,
                left_weight >= right_weight ? 1.0 : 0.0};
    }

    Merit entropy_merit(const EntropyTerms& term) const {
        Index left_weight = 0;
        Index right_weight = 0;
        double left_purity = 0;
        double right_purity = 0;
        for (Index c = 0; c < classes(); ++c) {
            left_weight += left_[c];
            right_weight += totals_[c] - left_[c];
            left_purity += term(left_[c]);
            right_purity += term(totals_[c] - left_[c]);
        }
        return {(left_purity - term(left_weight)) + (right_purity - term(right_weight)), 1,
                left_weight >= right_weight ? 1.0 : 0.0};
    }

    const Index* totals_;
    Index classes_;
    double least_weight_;
    std::conditional_t<Classes == 0, Index*, std::array<Index, Classes>> left_{};
    std::optional<EntropyTerms> terms_;
};

template <class Use>
Index with_sides(const Rules& rules, const BinLayout& layout, const kernels::CutRules& cuts,
                 Use use) {
    if (layout.is_regression)
        return layout.width == 2 ? use(SumSides<true>(layout, cuts))
                                 : use(SumSides<false>(layout, cuts));
    if (rules.criterion == Impurity::entropy)
        return layout.width == 3 ? use(ClassSides<Impurity::entropy, 2>(layout, cuts))
                                 : use(ClassSides<Impurity::entropy, 0>(layout, cuts));
    if (layout.width == 3) return use(ClassSides<Impurity::gini, 2>(layout, cuts));
    if (layout.width == 4) return use(ClassSides<Impurity::gini, 3>(layout, cuts));
    if (layout.width == 5) return use(ClassSides<Impurity::gini, 4>(layout, cuts));
    if (layout.width == 6) return use(ClassSides<Impurity::gini, 5>(layout, cuts));
    return use(ClassSides<Impurity::gini, 0>(layout, cuts));
}

}  // namespace shoal::trees
