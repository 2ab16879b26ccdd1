#pragma once

#include "shoal/methods/trees.hpp"

// Applies a model's `LevelEncoding`s. `encoded_table.hpp` learns them.

namespace shoal::trees {

using Encodings = std::span<const LevelEncoding>;

/// Whether loaded encodings suit the table's columns.
bool encodings_fit(Encodings encodings, const Schema& schema);

/// The columns that the trees see, in double precision. With no encodings, the same schema.
Schema encoded_schema(const Schema& schema, Encodings encodings);

/// For each column of the encoded schema, the input column that it comes from. `width` is the
/// number of input columns.
std::vector<Index> source_columns(Index width, Encodings encodings);

/// Turns a value for each encoded column, such as its importance, into a sum for each input column.
Vector by_source_column(const Vector& values, Index width, Encodings encodings);

/// The index of a level in an encoding's arrays. A missing value has the last entry.
inline Index entry_of(const LevelEncoding& encoding, double value) {
    return value != value ? std::ssize(encoding.groups) - 1 : static_cast<Index>(value);
}

/// Copies a block's features into the first columns of `rows`, whose rows have this width.
void copy_features(const Block& block, Index width, double* rows);

/// Wraps a map that expects encoded columns, so that it takes the input's columns. The encodings
/// must outlive the result.
RowMap after_encoding(Encodings encodings, Index encoded_width, RowMap map);

}  // namespace shoal::trees
