#pragma once

#include <arrow/array.h>

#include "io/source/source.hpp"

// From Arrow's types and arrays to shoal's.

namespace shoal::pq {

/// The field, without a name, for values of this type. Nothing, if they cannot be a column.
std::optional<Field> field_for(const arrow::DataType& type);

/// Stores the values at these positions into `out`, from `at` on. A position of -1 is a missing
/// value. `out` has texts, doubles or, for integers of which none is missing, 64-bit integers.
void store_cells(const arrow::Array& values, std::span<const Index> positions, Array& out,
                 Index at);

}  // namespace shoal::pq
