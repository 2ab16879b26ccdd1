#pragma once

#include "io/input/selection.hpp"

namespace shoal {

/// The selected fields of some rows, as the source has them, and which rows pass the filters.
struct RawRows {
    Rows numbers;                         ///< The numeric features; NaN where missing
    std::vector<MarkedCells> categories;  ///< The categorical features
    std::vector<MarkedCells> keys;
    MarkedCells target;
    Vector weights;
    std::vector<std::uint8_t> kept;   ///< Empty if there is nothing but `numbers`
    std::vector<std::uint8_t> found;  ///< Whether a row has each text that the conditions seek
};

/// Reads the selected fields and applies the filters, for both `survey_rows` and `FileTable`.
class RowReader {
public:
    RowReader(std::shared_ptr<const Source> source, Selection selection,
              std::vector<std::string> missing_values);

    const Source& source() const { return *source_; }
    const Selection& selection() const { return selection_; }
    Index number_count() const { return std::ssize(number_fields_); }

    /// Requires a sparse source, and features that are all numeric columns of its matrix.
    SparseRows read_sparse(Range rows, Precision precision) const;

    /// `matrix` is room for the numbers, which stays unused if the source has them in place. With
    /// none, they are not read.
    RawRows read(Range rows, Precision precision, void* matrix) const;

private:
    void read_sparse_as_dense(Range rows, Precision precision, void* matrix) const;
    void blank_missing(Index rows, Precision precision, void* matrix) const;

    std::shared_ptr<const Source> source_;
    Selection selection_;
    MissingValues missing_;
    std::vector<Index> number_fields_;
    // -1 for a non-feature; empty unless the source is sparse.
    std::vector<Index> feature_of_field_;
    bool picks_from_sparse_ = false;
    std::vector<Index> single_fields_;  // the categories, the keys, the target, the weights, the
                                        // operands of the conditions
};

}  // namespace shoal
