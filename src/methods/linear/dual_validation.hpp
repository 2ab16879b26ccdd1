#pragma once

#include "shoal/learn/folds.hpp"
#include "shoal/methods/linear.hpp"

namespace shoal::linear {

/// Cross-validation of ridges on a table that `suits_dual_ridge`. The rows' inner products are
/// formed once, and each fold centres and solves its own part of them.
class DualValidation {
public:
    /// Collective.
    DualValidation(const Table& terms, bool no_intercept);

    /// Collective. A row for each fold of one repeat and each candidate: the test error, the
    /// intercept and the coefficients. Empty, if some fold has no rows to train on or would lose
    /// too many digits.
    Matrix solve_folds(std::span<const LinearRegression::Options> candidates, const Folds& folds,
                       Index repeat) const;

private:
    class Fold;

    const Table& terms_;
    bool no_intercept_;
    Vector targets_;
    Vector weights_;
    Matrix products_;

    // Only on the root.
    Vector means_;
    Matrix columns_;  // a row for each term, less its mean
};

}  // namespace shoal::linear
