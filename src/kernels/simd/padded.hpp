#pragma once

#include "shoal/core/buffer.hpp"

namespace shoal::kernels {

/// Values in the widest vector of any target. Padding to it makes a layout fit all of them.
template <class T>
constexpr Index line_length = 64 / Index{sizeof(T)};

/// The rows of a product that the innermost loop keeps in registers.
constexpr Index tile_rows = 6;

/// A row length of whole cache lines, and an odd number of them, so that walking down a column
/// visits every set of the cache.
template <class T>
constexpr Index padded_stride(Index columns) {
    return (ceil_div(columns, line_length<T>) | 1) * line_length<T>;
}

/// A matrix laid out as the right factor of a product: rows on cache lines, zeros past their ends.
template <class T>
class Padded {
public:
    Padded() = default;
    Padded(Index rows, Index columns)
        : rows_(rows), columns_(columns), values_(rows * padded_stride<T>(columns), T{0}) {}

    Index rows() const { return rows_; }
    Index columns() const { return columns_; }
    Index stride() const { return padded_stride<T>(columns_); }
    const T* data() const { return values_.data(); }
    T& operator()(Index i, Index j) { return values_[i * stride() + j]; }

private:
    Index rows_ = 0;
    Index columns_ = 0;
    Buffer<T> values_;
};

}  // namespace shoal::kernels
