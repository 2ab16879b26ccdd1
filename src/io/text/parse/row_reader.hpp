#pragma once

#include <array>

#include "io/text/parse/format.hpp"

namespace shoal::text {

/// A range of a file's bytes, cut anywhere. It owns the lines and the rows that start in it.
struct Piece {
    Index file = 0;
    Range bytes;
    bool in_quotes = false;  ///< Whether its first line goes on with a quoted cell
    Index line = 0;          ///< The number of that line, from 1
    Index row = 0;           ///< Its first row in the whole table
};

/// How a piece changes the parser's line count and quote state, for either starting state.
struct Passage {
    Index lines = 0;
    std::array<bool, 2> ends_in_quotes{false, true};  ///< Indexed by whether it starts in quotes
};

Passage passage_through(const TextFile& file, Range bytes, char delimiter);

/// The rows of a piece, one by one. A row that does not fit the format is an `Error`.
class RowReader {
public:
    RowReader(TextFile file, const Format& format, const Piece& piece);

    /// Moves to the next row, if there is one.
    bool next();

    /// The row's cells, one for each column. They are valid until `next` is called again.
    std::span<const Cell> cells() const { return cells_; }

    /// "data.csv, line 19".
    std::string place() const { return place_of(row_line_); }

    /// The empty rows passed so far that could also be rows of missing values.
    Index empty_rows() const { return empty_rows_; }

    /// For a row that is not what it was when the table was opened.
    [[noreturn]] void fail_as_changed() const;

private:
    bool split_next();
    void load_until(Index end);
    void check_width() const;
    void check_lengths() const;
    std::string place_of(Index line) const;

    TextFile file_;
    const Format* format_;
    Range unread_;          ///< The piece's bytes that are not yet in the text
    bool overran_ = false;  ///< Whether a row has gone on past the piece, and so was its last
    std::string text_;
    Index used_ = 0;
    std::vector<Cell> cells_;
    Index row_line_ = 0;
    Index next_line_;
    Index empty_rows_ = 0;
};

}  // namespace shoal::text
