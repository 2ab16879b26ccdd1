#pragma once

#include <span>
#include <vector>

#include "shoal/core/rows.hpp"

namespace shoal {

using Vector = std::vector<double>;

/// A row-major matrix of doubles, for models. Eigen maps it in `algebra/dense.cpp`.
class Matrix {
public:
    Matrix() = default;
    Matrix(Index rows, Index columns) : rows_(rows), columns_(columns), values_(rows * columns) {}
    Matrix(Index rows, Index columns, Vector values)
        : rows_(rows), columns_(columns), values_(std::move(values)) {}

    Index rows() const { return rows_; }
    Index columns() const { return columns_; }
    bool empty() const { return values_.empty(); }

    double& operator()(Index i, Index j) { return values_[i * columns_ + j]; }
    double operator()(Index i, Index j) const { return values_[i * columns_ + j]; }

    std::span<double> row(Index i) { return values().subspan(i * columns_, columns_); }
    std::span<const double> row(Index i) const { return values().subspan(i * columns_, columns_); }

    std::span<double> values() { return values_; }
    std::span<const double> values() const { return values_; }
    double* data() { return values_.data(); }
    const double* data() const { return values_.data(); }
    Rows view() const { return {data(), rows_, columns_}; }

    void set_row(Index i, std::span<const double> values) {
        std::copy(values.begin(), values.end(), row(i).begin());
    }

    void append_row(std::span<const double> values) {
        columns_ = std::ssize(values);
        values_.insert(values_.end(), values.begin(), values.end());
        ++rows_;
    }

    void keep_rows(Index count) {
        rows_ = count;
        values_.resize(rows_ * columns_);
    }

    bool operator==(const Matrix&) const = default;

private:
    Index rows_ = 0;
    Index columns_ = 0;
    Vector values_;
};

}  // namespace shoal
