#pragma once

#include "io/shards/shard.hpp"

namespace shoal {

/// A shard whose library reads it a column at a time.
class ColumnShard : public Shard {
public:
    void read(const ReadRequest& request, std::span<Array> singles, Index at) const final;

protected:
    /// Makes the fields of the next stored column: NAME, or NAME[0], NAME[1] and so on if it has
    /// `width` values in a row.
    void add_column(const Field& field, std::optional<Index> width);

    /// Ends the adding of columns. astropy can write the mask of NAME as the Booleans NAME.mask.
    void finish_columns();

    /// The values of a stored column, row after row, in a type that loses nothing, with NaN or
    /// empty text for those that are missing. If they are wanted `as_numbers`, doubles will always
    /// do.
    virtual Array read_column(Index column, Range rows, bool as_numbers) const = 0;

    /// How many rows to read of all columns before moving on to the next rows.
    virtual Index rows_at_a_time() const { return most_rows; }

private:
    struct Place {
        Index column;
        Index entry;  // within a row of the column
        Index width;
        Index mask = -1;  // the column that says which of its values are missing
    };

    Array masked_column(Place place, Range rows, bool as_numbers) const;
    void read_rows(const ReadRequest& request, std::span<Array> singles, Index at) const;

    template <class T>
    void store_numbers(const Array& cells, Place place, Range rows, T* out, Index stride) const;

    std::vector<Place> places_;
    Index columns_ = 0;
};

}  // namespace shoal
