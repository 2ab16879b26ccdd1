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

/// A fold's equations, which all penalties share.
class DualValidation::Fold {
public:
    Fold(const DualValidation& all, std::vector<Index> training, std::vector<Index> tested)
        : all_(all),
          training_(std::move(training)),
          tested_(std::move(tested)),
          shares_(training_.size()),
          roots_(training_.size()),
          constant_(all.no_intercept_ ? 0 : training_.size()),
          with_mean_(training_.size()),
          products_(std::ssize(training_), std::ssize(training_)) {
        weigh_rows();
        center_products();
    }

    /// Writes the test error, the prediction at the table's means, and each row's share in the
    /// coefficients. Returns false if it cannot.
    bool solve(double ridge, std::span<double> out) const {
        const Index n = std::ssize(training_);
        if (n == 0) return false;
        const std::optional<Matrix> root = root_of_products(products_, ridge, constant_, size_);
        if (!root) return false;
        Vector dual(n);
        for (Index a = 0; a < n; ++a)
            dual[a] = roots_[a] * (all_.targets_[training_[a]] - mean_target_);
        dual = solve_normal(transposed(*root), std::move(dual));

        const double total = kernels::dot(dual.data(), roots_.data(), n);
        const std::span<double> of_rows = out.subspan(2);
        out[1] = mean_target_;
        for (Index a = 0; a < n; ++a) {
            of_rows[training_[a]] = dual[a] * roots_[a] - shares_[a] * total;
            out[1] -= of_rows[training_[a]] * with_mean_[a];
        }
        double squares = 0;
        double tested_weight = 0;
        for (const Index i : tested_) {
            double miss = all_.targets_[i] - out[1];
            for (const Index other : training_) miss -= of_rows[other] * all_.products_(i, other);
            squares += all_.weights_[i] * miss * miss;
            tested_weight += all_.weights_[i];
        }
        out[0] = tested_.empty() ? NAN : squares / tested_weight;
        return std::isfinite(squares + out[1]);
    }

private:
    void weigh_rows() {
        double weight = 0;
        for (const Index i : training_) weight += all_.weights_[i];
        for (Index a = 0; a < std::ssize(training_); ++a) {
            roots_[a] = std::sqrt(all_.weights_[training_[a]]);
            if (all_.no_intercept_) continue;
            shares_[a] = all_.weights_[training_[a]] / weight;
            constant_[a] = std::sqrt(shares_[a]);
            mean_target_ += shares_[a] * all_.targets_[training_[a]];
        }
    }

    /// The training rows' mean is a combination of them, and so is its product with each.
    void center_products() {
        const Index n = std::ssize(training_);
        for (Index a = 0; a < n; ++a) {
            for (Index b = 0; b < n; ++b)
                products_(a, b) = all_.products_(training_[a], training_[b]);
            with_mean_[a] = kernels::dot(products_.row(a).data(), shares_.data(), n);
            size_ = std::max(size_, all_.weights_[training_[a]] * products_(a, a));
        }
        const double of_mean = kernels::dot(with_mean_.data(), shares_.data(), n);
        for (Index a = 0; a < n; ++a) {
            for (Index b = 0; b < n; ++b)
                products_(a, b) = (products_(a, b) - with_mean_[a] - with_mean_[b] + of_mean) *
                                  roots_[a] * roots_[b];
        }
    }

    const DualValidation& all_;
    std::vector<Index> training_;
    std::vector<Index> tested_;
    double mean_target_ = 0;
    double size_ = 0;  // the largest product before centring

    // Of the training rows.
    Vector shares_;    // in their mean
    Vector roots_;     // of their weights
    Vector constant_;  // the direction that centring takes out
    Vector with_mean_;
    Matrix products_;  // centred and weighted
};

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
        for (Index task = mine.begin; task < mine.end && is_solved;) {
            const Index number = task / count;
            std::vector<Index> training;
            std::vector<Index> tested;
            for (Index i = 0; i < n; ++i) {
                if (weights_[i] > 0 && (parts[i] <= number || !folds.is_ordered()))
                    (parts[i] == number ? tested : training).push_back(i);
            }
            const Fold fold(*this, std::move(training), std::move(tested));
            for (; task < std::min(mine.end, (number + 1) * count) && is_solved; ++task)
                is_solved =
                    fold.solve(candidates[task % count].ridge,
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
