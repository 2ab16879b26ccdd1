#pragma once

#include "shoal/methods/trees.hpp"

// Applies a model's `LevelEncoding`s. `encoded_table.hpp` learns them.

namespace shoal::trees {

using Encodings = std::span<const LevelEncoding>;

/// Whether loaded encodings suit the table's columns.
bool encodings_fit(Encodings encodings, const Schema& schema);

/// The columns that the trees see, in double precision. With no encodings, the same schema.
Schema encoded_schema(const Schema& schema, Encodings encodings);

/// For each of those, the column of the table that it comes from.
std::vector<Index> source_columns(Index width, Encodings encodings);

/// Sums a figure of each of those into the column that it comes from.
Vector by_source_column(const Vector& values, Index width, Encodings encodings);

/// The entry of a value in an encoding's arrays.
inline Index entry_of(const LevelEncoding& encoding, double value) {
    return value != value ? std::ssize(encoding.groups) - 1 : static_cast<Index>(value);
}

/// Copies a block's features into the first columns of `rows`, whose rows have this width.
void copy_features(const Block& block, Index width, double* rows);

/// Makes a map on the encoded columns take the table's own. The encodings must outlive it.
RowMap after_encoding(Encodings encodings, Index encoded_width, RowMap map);

}  // namespace shoal::trees
