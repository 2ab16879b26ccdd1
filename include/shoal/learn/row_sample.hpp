#pragma once

#include "shoal/core/record.hpp"
#include "shoal/table/table.hpp"

namespace shoal {

/// Rows with their dates, for plots against time. They are more than those of a scatter plot.
struct Timeline {
    std::string name;  ///< Of the column of dates
    Vector days;       ///< Since 1970-01-01
    Vector cluster;
    Matrix scores;  ///< The first few columns of the `scores` output

    void serialize(Archive& archive);
};

/// A category that the rows are known to have, and that the method has not seen.
struct KnownLabel {
    std::string name;
    std::vector<std::string> levels;
    Vector codes;  ///< Each sampled row's position among the levels, or NaN

    void serialize(Archive& archive);
};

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
    std::optional<KnownLabel> label;
    std::optional<Timeline> timeline;

    Index size() const { return std::ssize(rows); }

    /// The features and keys, for a `RowMap`.
    Block as_block() const;

    /// How many features it has, dense or sparse.
    Index width() const { return std::max(features.columns(), sparse.columns); }

    /// Throws an `Error` if what it loads does not fit together.
    void serialize(Archive& archive);
};

}  // namespace shoal
