#pragma once

#include "shoal/table/table.hpp"

namespace shoal {

/// A table that has few rows, dealt to the ranks by columns. It lies in strips, each of which has
/// all rows of a few columns. Values past the table's last row or column are zeros.
class ColumnStrips {
public:
    struct Layout {
        Index strip_columns;
        Index strips_in_panel;  ///< A rank holds a run of whole panels
        Index row_multiple;     ///< What a strip's rows are rounded up to

        Index panel_columns() const { return strip_columns * strips_in_panel; }
    };

    /// Collective. It reads the table once, or twice if that leaves rows out.
    ColumnStrips(const Table& table, Layout layout);

    /// What the fullest rank takes, also while the rows are dealt.
    static Index bytes_for(const Table& table, Layout layout);

    Range my_panels() const { return panels_of(table_.communicator().rank()); }
    Range strips_in(Range panels) const;
    Range my_strips() const { return strips_in(my_panels()); }

    /// One of this rank's strips, in the table's precision.
    Rows strip(Index number) const;
    std::byte* values_of(Index number) const;

    /// For each of the table's rows. Empty: all ones.
    const Vector& weights() const { return weights_; }

private:
    Range panels_of(int rank) const;
    Range strips_of(int rank) const { return strips_in(panels_of(rank)); }
    Index strip_row_bytes() const;

    /// Writes a block's rows of these strips. `strip_bytes` is the distance between two strips.
    void cut(const Block& block, Range strips, std::byte* out, Index strip_bytes) const;

    /// Collective. Deals so many of each rank's blocks, from its `first` on.
    void deal(Index first, Index count, const std::vector<Index>& block_starts);

    const Table& table_;
    Layout layout_;
    Index padded_rows_;
    Buffer<std::byte> values_;
    Vector weights_;
};

}  // namespace shoal
