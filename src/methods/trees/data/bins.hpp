#pragma once

#include "methods/trees/data/level_encoding.hpp"

namespace shoal::trees {

/// How one column's values become small integer codes. A missing value has the code `count`.
struct ColumnBins {
    bool is_category = false;  ///< Then a level is its own code
    bool has_missing = false;
    bool is_exact = false;  ///< Whether each distinct value has a code of its own
    Index count = 1;

    /// A category with two codes for each level, one for each half of the rows. See `EncodedTable`.
    bool has_halves = false;

    /// The largest value of each code, rising. If the bins are exact these are the values
    /// themselves. Otherwise they are midpoints between sampled values, and the last is the largest
    /// double.
    Vector tops;

    Index levels() const { return has_halves ? count / 2 : count; }
    Index level_of(Index code) const { return has_halves ? code / 2 : code; }
    Index codes() const { return count + (has_missing ? 1 : 0); }

    /// A threshold between two codes, with only empty ones between them.
    double threshold(Index last_left, Index first_right) const;

    /// How many codes have their values at or below a threshold.
    Index codes_up_to(double threshold) const;

    /// A value for each code, which every threshold sends the same way as the code's own.
    Vector stand_ins() const;

    void serialize(Archive& archive);
};

/// What one pass over a table finds out before it is coded.
struct Binning {
    std::vector<ColumnBins> columns;  ///< The same on every rank

    /// This rank's part of a sample that is drawn by row number, as places among its kept rows.
    std::vector<Index> sampled_rows;

    /// Where each of this rank's blocks begins among its kept rows, and then where they end.
    std::vector<Index> block_starts;

    /// For each column, the one of the input that it comes from. Those are first, and then the
    /// means of encoded levels, in the same order.
    std::vector<Index> sources;
    Index input_columns = 0;

    /// Adds the means that belong to these columns of the input.
    void add_means(std::vector<Index>& chosen) const;
    bool fits_bytes() const;
};

/// Collective. A column with at most `options.bins` distinct values is binned exactly, and any
/// other by its values in the sample. `encodings` are those that have made the table.
Binning find_bins(const Table& table, Encodings encodings, const TreeMethod::TreeOptions& options,
                  const Random& random);

/// About how many rows that sample has.
Index sample_rows(const Table& table, Index most_bins);

/// The memory that `find_bins` takes on a rank.
Index binning_bytes(const Table& table, Index most_bins);

}  // namespace shoal::trees
