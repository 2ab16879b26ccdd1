#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "shoal/core/types.hpp"

// How lines of text fall into rows and cells. Every text here ends with a line break.

namespace shoal::text {

/// The delimiter that stands for any run of spaces and tabs.
constexpr char blanks = ' ';

constexpr bool is_blank(char letter) {
    return letter == ' ' || letter == '\t';
}

constexpr bool is_break(char letter) {
    return letter == '\n' || letter == '\r';
}

constexpr std::string_view trimmed(std::string_view text) {
    while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
    while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
    return text;
}

struct Cell {
    std::string_view raw;  ///< Without padding and outer quotes. Inner quotes are still doubled
    bool quoted = false;
    bool escaped = false;  ///< Whether it has inner quotes
    /// For a short unquoted cell, a bit for each byte that is not a digit. Otherwise `unmarked`.
    static constexpr std::uint32_t unmarked = ~std::uint32_t{0};
    std::uint32_t non_digits = unmarked;
    /// So many bytes after a marked cell may be read.
    static constexpr Index readable_bytes = 8;

    std::string text() const;
    Index text_size() const;
};

enum class Fault : std::uint8_t { none, open_quote, text_after_quote, too_many_cells };

struct Split {
    Index bytes = 0;  ///< With the row's line break. After a fault, up to the cell at fault
    Index lines = 0;  ///< The line breaks in those bytes
    Fault fault = Fault::none;
};

/// Cuts the first row of `text` into cells.
Split split_row(std::string_view text, char delimiter, std::vector<Cell>& cells);

/// The number of cells up to the last that is not empty.
inline Index extent_of(const std::vector<Cell>& cells) {
    Index extent = std::ssize(cells);
    while (extent > 0 && cells[extent - 1].raw.empty()) --extent;
    return extent;
}

/// Whether `text` ends inside quotes, given whether it starts there. At a line break there is no
/// other state. It agrees with `split_row` up to the first fault, and is much faster.
bool ends_in_quotes(std::string_view text, char delimiter, bool starts_in_quotes);

Index count_lines(std::string_view text);

/// The bytes of the first line, with its break.
Index line_size(std::string_view text);

}  // namespace shoal::text
