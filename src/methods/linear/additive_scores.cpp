#include "methods/linear/additive_scores.hpp"

#include <cmath>
#include <utility>

#include "statistics/total_weight.hpp"

namespace shoal::linear {

AdditiveScores::AdditiveScores(const Schema& schema, Vector intercepts, std::string unit)
    : intercepts_(std::move(intercepts)), unit_(std::move(unit)) {
    for (const Column& column : schema.features) {
        is_category_.push_back(column.is_category());
        first_terms_.push_back(first_terms_.back() + std::max<Index>(std::ssize(column.levels), 1));
    }
    effects_ = Matrix(first_terms_.back(), scores());
}

AdditiveScores::AdditiveScores(const LinearRegression::Model& model, const Schema& schema)
    : AdditiveScores(schema, {model.intercept}, "prediction") {
    add_coefficients(model.coefficients, model.no_intercept, 0, 1);
}

AdditiveScores::AdditiveScores(const LogisticRegression::Model& model, const Schema& schema)
    : AdditiveScores(schema, Vector(score_count(schema.classes())),
                     unit_of_class_scores(schema.classes())) {
    const Index classes = schema.classes();
    const Index unstored = classes - model.coefficients.rows();  // a reference class scores 0
    for (Index c = 0; c < classes; ++c) {
        const Index score = classes > 2 ? c : 0;
        const double sign = classes == 2 && c == 0 ? -1 : 1;
        if (model.seen[c] == 0) intercepts_[score] -= sign * HUGE_VAL;
        if (c < unstored) continue;
        intercepts_[score] += sign * model.intercepts[c - unstored];
        add_coefficients(model.coefficients.row(c - unstored), model.no_intercept, score, sign);
    }
}

void AdditiveScores::add_coefficients(std::span<const double> coefficients, bool no_intercept,
                                      Index score, double sign) {
    bool has_all_levels = no_intercept;  // which holds for the first category only
    auto next = coefficients.begin();
    for (Index j = 0; j < std::ssize(is_category_); ++j) {
        const bool skips_first = is_category_[j] && !std::exchange(has_all_levels, false);
        for (Index term = first_terms_[j] + (skips_first ? 1 : 0); term < first_terms_[j + 1];
             ++term)
            effects_(term, score) += sign * *next++;
    }
}

std::pair<Index, double> AdditiveScores::term_of(Index column, double value) const {
    if (!is_category_[column]) return {first_terms_[column], value};
    return {first_terms_[column] + static_cast<Index>(value), 1};
}

AdditiveScores AdditiveScores::before(const RowMap& steps, const Schema& input) const {
    // A slope is found by moving one number from 0. The move is so long that the rounding of the
    // steps' offsets, however large those are, does not show in it.
    constexpr double stride = 0x1p100;
    Vector row(input.width());
    Vector made(is_category_.size());
    const auto sums_for_row = [&] {
        map_features(steps, {.features = {row.data(), 1, input.width()}}, made.data());
        Vector sums(scores());
        for (Index j = 0; j < std::ssize(made); ++j) {
            const auto [term, times] = term_of(j, made[j]);
            for (Index s = 0; s < scores(); ++s) sums[s] += times * effects_(term, s);
        }
        return sums;
    };

    const Vector at_zero = sums_for_row();
    AdditiveScores earlier(input, intercepts_, unit_);
    add_partials(earlier.intercepts_, at_zero);
    for (Index j = 0; j < input.width(); ++j) {
        const bool is_category = earlier.is_category_[j];
        for (Index term = earlier.first_terms_[j]; term < earlier.first_terms_[j + 1]; ++term) {
            row[j] = is_category ? static_cast<double>(term - earlier.first_terms_[j]) : stride;
            const Vector sums = sums_for_row();
            for (Index s = 0; s < scores(); ++s)
                earlier.effects_(term, s) = (sums[s] - at_zero[s]) / (is_category ? 1 : stride);
        }
        row[j] = 0;
    }
    return earlier;
}

Vector AdditiveScores::term_means(const Table& table) const {
    const double total = total_weight(table);
    return reduce(table, effects_.rows(), [&](const Block& block, Partial means) {
        for (Index i = 0; i < block.rows(); ++i) {
            const double share = block.weight(i) / total;
            for (Index j = 0; j < table.columns(); ++j) {
                const auto [term, times] = term_of(j, block.features(i, j));
                means[term] += share * times;
            }
        }
    });
}

Explainer AdditiveScores::explainer(const Table& table, const Players& players) const {
    const Vector means = term_means(table);
    Vector baseline = intercepts_;
    Matrix mean_parts(table.columns(), scores());
    for (Index j = 0; j < table.columns(); ++j) {
        for (Index s = 0; s < scores(); ++s) {
            for (Index term = first_terms_[j]; term < first_terms_[j + 1]; ++term)
                mean_parts(j, s) += means[term] * effects_(term, s);
            baseline[s] += mean_parts(j, s);
        }
    }
    const auto apply = [model = *this, means, mean_parts, players](const Block& block,
                                                                   const RowOutputs& out) {
        const Index width = model.scores();
        double* row = out.get<double>(0);
        std::fill_n(row, block.rows() * players.count * width, 0.0);
        for (Index i = 0; i < block.rows(); ++i, row += players.count * width) {
            for (Index j = 0; j < mean_parts.rows(); ++j) {
                const auto [term, times] = model.term_of(j, block.features(i, j));
                for (Index s = 0; s < width; ++s)
                    row[players.of_column[j] * width + s] +=
                        model.is_category_[j] ? model.effects_(term, s) - mean_parts(j, s)
                                              : model.effects_(term, s) * (times - means[term]);
            }
        }
    };
    return {{{contribution_output(players.count, scores())}, apply},
            [baseline] { return baseline; },
            unit_};
}

}  // namespace shoal::linear
