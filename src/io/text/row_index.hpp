#pragma once

#include "io/text/parse/census.hpp"
#include "io/text/parse/row_reader.hpp"

namespace shoal::text {

/// Where the rows of a text table lie in its files. It is the same on every rank, and for any
/// number of ranks.
struct RowIndex {
    TextFiles files;
    Format format;
    std::vector<Piece> pieces;  ///< In order. At most 65,536, and one more for each file
    Index rows = 0;
    Index empty_rows = 0;
    double share_read = 1;  ///< The fraction of the bytes that was indexed

    Index piece_of(Index row) const;
    Index row_at(Index census_position) const;
    RowReader reader_of(Index piece) const {
        return {files.open(pieces[piece].file), format, pieces[piece]};
    }
};

/// Collective. Reads all rows, or those of the first few megabytes, checks them and counts their
/// cells into `census`.
RowIndex index_rows(Team& team, const TextFiles& files, const Format& format, bool only_start,
                    Census& census);

/// Reads rows by their number, and goes on from where it is if it can.
class Cursor {
public:
    explicit Cursor(const RowIndex& index) : index_(&index) {}

    const RowReader& move_to(Index row);

    /// The last row read, or -1.
    Index row() const { return row_; }

private:
    const RowIndex* index_;
    std::optional<RowReader> reader_;
    Index row_ = -1;
    Index piece_end_ = 0;
};

}  // namespace shoal::text
