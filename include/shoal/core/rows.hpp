#pragma once

#include <algorithm>
#include <span>
#include <type_traits>

#include "shoal/core/types.hpp"

namespace shoal {

/// A view of a dense row-major matrix in either precision. It lets methods stay free of templates:
/// only kernels look at the element type.
class Rows {
public:
    Rows() = default;
    Rows(const void* data, Precision precision, Index rows, Index columns)
        : data_(data), precision_(precision), rows_(rows), columns_(columns) {}
    Rows(const float* data, Index rows, Index columns)
        : Rows(data, Precision::float32, rows, columns) {}
    Rows(const double* data, Index rows, Index columns)
        : Rows(data, Precision::float64, rows, columns) {}

    Precision precision() const { return precision_; }
    Index rows() const { return rows_; }
    Index columns() const { return columns_; }

    std::span<const std::byte> bytes() const {
        return {static_cast<const std::byte*>(data_), static_cast<std::size_t>(rows_ * stride())};
    }

    /// Calls `use` with a `const float*` or a `const double*` to the first value.
    template <class Use>
    decltype(auto) visit(Use&& use) const {
        if (precision_ == Precision::float32) return use(static_cast<const float*>(data_));
        return use(static_cast<const double*>(data_));
    }

    double operator()(Index row, Index column) const {
        return visit([&](const auto* x) { return double{x[row * columns_ + column]}; });
    }

    void copy_row(Index row, double* out) const {
        visit([&](const auto* x) { std::copy_n(x + row * columns_, columns_, out); });
    }

    Rows slice(Index first, Index count) const {
        return {bytes().data() + first * stride(), precision_, count, columns_};
    }

private:
    Index stride() const { return columns_ * bytes_of(precision_); }

    const void* data_ = nullptr;
    Precision precision_ = Precision::float64;
    Index rows_ = 0;
    Index columns_ = 0;
};

/// The element type behind the pointer that `Rows::visit` hands out.
template <class Pointer>
using Pointee = std::remove_const_t<std::remove_pointer_t<Pointer>>;

}  // namespace shoal
