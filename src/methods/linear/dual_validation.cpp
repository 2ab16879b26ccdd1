#include "methods/linear/dual_validation.hpp"

#include <cmath>
#include <numeric>

#include "algebra/dense.hpp"
#include "algebra/triangular.hpp"
#include "kernels/algebra/columns.hpp"
#include "kernels/algebra/householder.hpp"
#include "methods/linear/dual_ridge.hpp"

namespace shoal::linear {
namespace {

/// Collective. The part of each of the table's rows.
std::vector<std::int32_t> parts_of_rows(const Table& table, const Folds& folds, Index repeat) {
    const Range mine = table.partition().my_blocks();
    std::vector<std::vector<std::int32_t>> by_block(mine.size());
    for_each_block(table, [&](const Block& block) {
        std::vector<std::int32_t>& parts = by_block[block.number - mine.begin];
        parts.resize(block.rows());
        folds.find_parts(repeat, block, parts.data());
    });
    std::vector<std::int32_t> own;
    for (const auto& parts : by_block) own.insert(own.end(), parts.begin(), parts.end());
    return table.communicator().concatenate_values(own);
}

}  // namespace

DualValidation::DualValidation(const Table& terms, bool no_intercept)
    : terms_(terms), no_intercept_(no_intercept) {
    const Communicator& ranks = terms.communicator();
    const Index p = terms.columns();
    Matrix rows = rows_on_root(terms);
    products_ = ranks.from_root([&] {
        columns_ = transposed(std::exchange(rows, {}));
        const Index n = columns_.columns();
        targets_.assign(columns_.row(p).begin(), columns_.row(p).end());
        weights_.assign(columns_.row(p + 1).begin(), columns_.row(p + 1).end());
        columns_.keep_rows(p);
        // Each fold's own centring then moves the rows only a little, and costs no digits.
        means_.resize(p);
        for (Index j = 0; j < p && !no_intercept; ++j) {
            double squares = 0;
            kernels::column_moments({columns_.row(j).data(), n, 1}, weights_, &means_[j], &squares);
            for (double& value : columns_.row(j)) value -= means_[j];
        }
        return products_of_rows(columns_.view());
    });
    ranks.broadcast(targets_);
    ranks.broadcast(weights_);
}

bool DualValidation::solve(const std::vector<Index>& training, const std::vector<Index>& tested,
                           double ridge, std::span<double> out) const {
    const Index n = std::ssize(training);
    if (n == 0) return false;
    double weight = 0;
    for (const Index i : training) weight += weights_[i];
    // The training rows' mean is a combination of them, and so is its product with each.
    Vector shares(n);
    Vector roots(n);
    Vector constant(no_intercept_ ? 0 : n);
    double mean_target = 0;
    for (Index a = 0; a < n; ++a) {
        roots[a] = std::sqrt(weights_[training[a]]);
        if (no_intercept_) continue;
        shares[a] = weights_[training[a]] / weight;
        constant[a] = std::sqrt(shares[a]);
        mean_target += shares[a] * targets_[training[a]];
    }
    Matrix products(n, n);
    Vector with_mean(n);
    double size = 0;
    for (Index a = 0; a < n; ++a) {
        for (Index b = 0; b < n; ++b) products(a, b) = products_(training[a], training[b]);
        with_mean[a] = kernels::dot(products.row(a).data(), shares.data(), n);
        size = std::max(size, weights_[training[a]] * products(a, a));
    }
    const double of_mean = kernels::dot(with_mean.data(), shares.data(), n);
    Vector dual(n);
    for (Index a = 0; a < n; ++a) {
        for (Index b = 0; b < n; ++b)
            products(a, b) =
                (products(a, b) - with_mean[a] - with_mean[b] + of_mean) * roots[a] * roots[b];
        dual[a] = roots[a] * (targets_[training[a]] - mean_target);
    }
    const std::optional<Matrix> root = root_of_products(std::move(products), ridge, constant, size);
    if (!root) return false;
    dual = solve_normal(transposed(*root), std::move(dual));

    const double total = kernels::dot(dual.data(), roots.data(), n);
    const std::span<double> of_rows = out.subspan(2);
    out[1] = mean_target;
    for (Index a = 0; a < n; ++a) {
        of_rows[training[a]] = dual[a] * roots[a] - shares[a] * total;
        out[1] -= of_rows[training[a]] * with_mean[a];
    }
    double squares = 0;
    double tested_weight = 0;
    for (const Index i : tested) {
        double miss = targets_[i] - out[1];
        for (const Index other : training) miss -= of_rows[other] * products_(i, other);
        squares += weights_[i] * miss * miss;
        tested_weight += weights_[i];
    }
    out[0] = tested.empty() ? NAN : squares / tested_weight;
    return std::isfinite(squares + out[1]);
}

Matrix DualValidation::solve_folds(std::span<const LinearRegression::Options> candidates,
                                   const Folds& folds, Index repeat) const {
    const Communicator& ranks = terms_.communicator();
    const std::vector<std::int32_t> parts = parts_of_rows(terms_, folds, repeat);
    const Index n = std::ssize(parts);
    const Index count = std::ssize(candidates);
    const Range mine = ranks.share_of(folds.parts() * count);
    Vector own(mine.size() * (2 + n));
    bool is_solved = true;
    ranks.agree([&] {
        for (Index task = mine.begin; task < mine.end && is_solved; ++task) {
            const Index fold = task / count;
            std::vector<Index> training;
            std::vector<Index> tested;
            for (Index i = 0; i < n; ++i) {
                if (weights_[i] > 0 && (parts[i] <= fold || !folds.is_ordered()))
                    (parts[i] == fold ? tested : training).push_back(i);
            }
            is_solved = solve(training, tested, candidates[task % count].ridge,
                              std::span(own).subspan((task - mine.begin) * (2 + n), 2 + n));
        }
    });
    if (ranks.combined(is_solved ? 0 : 1, Communicator::Operation::max) > 0) return {};

    const Vector solved = ranks.gather_values_to_root(std::move(own));
    return ranks.from_root([&] {
        const Index p = columns_.rows();
        Matrix of_rows(n, folds.parts() * count);
        for (Index task = 0; task < of_rows.columns(); ++task) {
            for (Index i = 0; i < n; ++i) of_rows(i, task) = solved[task * (2 + n) + 2 + i];
        }
        const Matrix coefficients = product_in_lanes(columns_, of_rows);
        Matrix fits(of_rows.columns(), 2 + p);
        for (Index task = 0; task < fits.rows(); ++task) {
            for (Index j = 0; j < p; ++j) fits(task, 2 + j) = coefficients(j, task);
            fits(task, 0) = solved[task * (2 + n)];
            fits(task, 1) =
                solved[task * (2 + n) + 1] - kernels::dot(means_.data(), &fits(task, 2), p);
        }
        return fits;
    });
}

}  // namespace shoal::linear
