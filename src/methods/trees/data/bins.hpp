#pragma once

#include "methods/trees/data/level_encoding.hpp"

namespace shoal::trees {

/// How one column's values become small integer codes. A missing value has the code `count`.
struct ColumnBins {
    bool is_category = false;  ///< A category's code is its level, unless `has_halves`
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

    /// The threshold of a split between two codes. The node has no rows with a code between them.
    double threshold(Index last_left, Index first_right) const;

    /// How many codes a split at this threshold sends left, apart from the missing code.
    Index codes_up_to(double threshold) const;
};

/// A representative value for each code of each column, and NaN for the missing code. Every split
/// sends it the same way as the values that have that code, so coded rows can be taken through a
/// tree. The bins must outlive it.
class StandIns {
public:
    explicit StandIns(std::span<const ColumnBins> columns);
    StandIns(const StandIns&) = delete;
    StandIns& operator=(const StandIns&) = delete;

    /// By column, and then by code.
    const double* const* values() const { return values_.data(); }

private:
    std::vector<const double*> values_;
    std::vector<Vector> with_missing_;  // the other columns' tops serve as they are
};

/// What one pass over a table finds out before it is coded.
struct Binning {
    std::vector<ColumnBins> columns;  ///< The same on every rank

    /// This rank's rows in the sample that the cuts are chosen from, as indices among its kept
    /// rows. The sample is drawn by global row number, so it is the same at any rank count.
    std::vector<Index> sampled_rows;

    /// Where each of this rank's blocks begins among its kept rows, and then where they end.
    std::vector<Index> block_starts;

    /// For each coded column, the input column that it comes from. The input columns come first,
    /// followed by the target means of the encoded categories, in the order of their columns.
    std::vector<Index> sources;
    Index input_columns = 0;

    /// Appends to a list of input columns the columns of target means that are derived from them.
    void add_means(std::vector<Index>& chosen) const;
    bool fits_bytes() const;
};

/// Collective. A column with at most `options.bins` distinct values gets a bin for each value. Any
/// other is cut by its values in a sample of the rows. If `table` is an `EncodedTable`, `encodings`
/// are its encodings.
Binning find_bins(const Table& table, Encodings encodings, const TreeMethod::TreeOptions& options,
                  const Random& random);

/// About how many rows `find_bins` samples.
Index sample_rows(const Table& table, Index most_bins);

/// The memory that `find_bins` takes on a rank.
Index binning_bytes(const Table& table, Index most_bins);

}  // namespace shoal::trees
