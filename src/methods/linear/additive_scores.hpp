#pragma once

#include "learn/explain/explainer.hpp"
#include "shoal/methods/linear.hpp"

namespace shoal::linear {

/// Scores that are a sum over the columns: a slope times each number, and an effect for the level
/// of each category. A column's SHAP value is then its part of the sum, less the mean of that part.
class AdditiveScores {
public:
    AdditiveScores(const LinearRegression::Model& model, const Schema& schema);
    /// The log-odds of the second of two classes, or else the score of each class.
    AdditiveScores(const LogisticRegression::Model& model, const Schema& schema);

    /// The same scores, as a function of the columns that `steps` turns into the present ones.
    /// `steps` takes doubles, and must be affine in the numbers and the dummies of `input`.
    AdditiveScores before(const RowMap& steps, const Schema& input) const;

    /// Collective. For a table of its columns, whose rows are also the background.
    Explainer explainer(const Table& table, const Players& players) const;

private:
    /// All effects are 0.
    AdditiveScores(const Schema& schema, Vector intercepts, std::string unit);

    Index scores() const { return std::ssize(intercepts_); }
    /// Adds `sign` times a model's coefficients, which lack the first level of most categories.
    void add_coefficients(std::span<const double> coefficients, bool no_intercept, Index score,
                          double sign);
    /// The row of `effects_` that this value of a column selects, and by what it is multiplied.
    std::pair<Index, double> term_of(Index column, double value) const;
    /// Collective. The mean of each term's multiplier.
    Vector term_means(const Table& table) const;

    std::vector<Index> first_terms_{0};  // of each column, and then the number of terms
    std::vector<bool> is_category_;
    Vector intercepts_;
    std::string unit_;
    Matrix effects_;  // terms x scores, where a term is a number column or a level
};

}  // namespace shoal::linear
