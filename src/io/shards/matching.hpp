#pragma once

#include "io/shards/shard.hpp"

// What the shards of one table must have in common, and what may differ.

namespace shoal {

/// Throws an `Error` that names the first difference in columns, kinds or units.
void require_same_columns(const SourceLayout& first, const SourceLayout& shard);

/// Throws an `Error` that names the first difference in the coordinates of the columns.
void require_same_grid(const SourceLayout& first, std::span<const Coordinate> first_grid,
                       const Shard& shard);

/// The types that a field has in some shards, as bits that merge by `or`, so that the order of the
/// shards cannot matter.
Index type_bits(const Field& field);

/// Gives the field the narrowest type that holds every type in `bits`, from `type_bits`.
void widen(Field& field, Index bits);

}  // namespace shoal
