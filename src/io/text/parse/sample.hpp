#pragma once

#include "io/text/parse/syntax.hpp"
#include "io/text/parse/text_file.hpp"

namespace shoal::text {

struct SampleRow {
    std::vector<Cell> cells;
    Range lines;              ///< From 0
    bool broken = false;      ///< Whether it is a line that cannot be split
    bool is_text = true;      ///< Whether its encoding is right
    bool hashed = false;      ///< Whether it starts with #
    bool hash_apart = false;  ///< Whether a space set it apart, so that it is not among the cells
    Index values = 0;         ///< Cells that are numbers or missing
    Index numbers = 0;

    Index size() const { return std::ssize(cells); }
    bool is_numeric() const { return !broken && values == size(); }
};

using SampleRows = std::span<const SampleRow>;

/// The shape that most rows of a sample have under one delimiter, and how well it suits them.
struct Fit {
    Index width = 1;
    Index extent = 1;  ///< The width without the columns at the end that are always empty
    double share_of_rows = 0;
    double share_of_values = 0;
};

/// The top of a file, to find its format by.
class Sample {
public:
    Sample(const TextFile& file, Index skip, std::span<const std::string> missing);

    /// The delimiter that Excel's `sep=;` line gives.
    std::optional<char> declared_delimiter() const { return declared_; }

    /// The 0-based number of the first line after the skipped ones and any `sep=` line.
    Index first_line() const { return first_line_; }

    /// The non-empty rows, split at `delimiter`. Their cells point into this sample.
    std::vector<SampleRow> rows(char delimiter) const;

    /// Nothing if the rows have one column.
    std::optional<char> likeliest_delimiter() const;

private:
    std::string text_;
    Index first_line_;
    std::span<const std::string> missing_;
    std::optional<char> declared_;
};

Fit fit_of(std::span<const SampleRow> rows);

}  // namespace shoal::text
