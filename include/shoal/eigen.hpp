#pragma once

// Optional: Eigen's matrices as a call's data, and a result's arrays as Eigen's, with no copy. It
// is the only header that needs Eigen, and any release from 3.4 on will do.

#include <Eigen/Core>

#include "shoal/workflow.hpp"

namespace shoal {

/// A view of any matrix, vector, block or map that lies in memory, by rows or by columns.
template <class Derived>
ColumnsView columns_of(const Eigen::DenseBase<Derived>& matrix,
                       const std::vector<std::string>& names = {}) {
    static_assert((Derived::Flags & Eigen::DirectAccessBit) != 0,
                  "an expression has no values in memory: assign it to a matrix first");
    return {.values = matrix.derived().data(),
            .type = type_of<typename Derived::Scalar>(),
            .rows = matrix.rows(),
            .columns = matrix.cols(),
            .row_stride = matrix.derived().rowStride(),
            .column_stride = matrix.derived().colStride(),
            .names = names};
}

/// This rank's rows of a table. The matrix must outlive the call.
template <class Derived>
Data data_of(const Eigen::DenseBase<Derived>& matrix, std::vector<std::string> names = {}) {
    return Data().joined(columns_of(matrix, std::move(names)));
}

/// The same, with a vector beside it under a name, such as a target.
template <class Derived, class Column>
Data data_of(const Eigen::DenseBase<Derived>& matrix, const std::string& name,
             const Eigen::DenseBase<Column>& column) {
    ColumnsView beside = columns_of(column, {name});
    beside.are_beside = true;
    return data_of(matrix).joined(std::move(beside));
}

template <class T>
using EigenView =
    Eigen::Map<const Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>;

/// An array as a matrix with a row for each entry of its first axis. `T` must be its own type.
template <Number T = double>
EigenView<T> as_eigen(const Array& array) {
    if (array.type() != type_of<T>())
        throw input_error("as_eigen was asked for another type than the array has");
    const Shape& shape = array.shape();
    return {array.data<T>(), shape.empty() ? 1 : shape[0],
            shape.empty() ? 1 : element_count({shape.begin() + 1, shape.end()})};
}

/// The view would outlive such an array.
template <Number T = double>
EigenView<T> as_eigen(Array&& array) = delete;

inline EigenView<double> as_eigen(const Matrix& matrix) {
    return {matrix.data(), matrix.rows(), matrix.columns()};
}

}  // namespace shoal
