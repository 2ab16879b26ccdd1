#pragma once

#include "shoal/core/record.hpp"
#include "shoal/table/table.hpp"

namespace shoal {

/// A few rows of a result, kept for scatter plots. Each list has an entry for each row, or is
/// empty.
struct RowSample {
    std::vector<Index> rows;  ///< Their numbers in the input
    Matrix features;          ///< Only for a method whose traits say `plots_features`
    SparseRows sparse;        ///< Replaces `features` if the table is sparse
    Matrix keys;
    Vector target;  ///< A number, or a class's position among the levels
    Vector prediction;
    Vector cluster;
    Matrix scores;  ///< The first two columns of the `scores` output

    Index size() const { return std::ssize(rows); }

    /// The features and keys, for a `RowMap`.
    Block as_block() const;

    /// How many features it has, dense or sparse.
    Index width() const { return std::max(features.columns(), sparse.columns); }

    /// Throws an `Error` if what it loads does not fit together.
    void serialize(Archive& archive);
};

}  // namespace shoal
