#include "io/text/parse/syntax.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "io/source.hpp"

namespace shoal::text {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

/// The quote that ends a cell whose inside goes on at `from`.
std::size_t closing_quote(std::string_view text, std::size_t from) {
    std::size_t at = text.find('"', from);
    while (at != nowhere && text[at + 1] == '"') at = text.find('"', at + 2);
    return at;
}

bool is_padding(char letter, char delimiter) {
    return is_blank(letter) && (letter != delimiter || delimiter == blanks);
}

/// A quote anywhere but at the start of a cell is an ordinary letter.
bool starts_cell(std::string_view text, std::size_t at, char delimiter) {
    if (delimiter == blanks && at > 0 && is_blank(text[at - 1])) return true;
    while (at > 0 && is_padding(text[at - 1], delimiter)) --at;
    return at == 0 || text[at - 1] == delimiter || is_break(text[at - 1]);
}

const char* past_padding(const char* at, char delimiter) {
    while (is_padding(*at, delimiter)) ++at;
    return at;
}

/// The first `letter` or control character up to CR. Eight bytes are tried at a time, since the
/// mispredicted end of a plain loop costs more than the rest of a cell.
inline const char* next_special(const char* at, const char* end, char letter) {
    constexpr std::uint64_t ones = 0x0101010101010101;
    for (; std::endian::native == std::endian::little && end - at >= 8; at += 8) {
        std::uint64_t word = 0;
        std::memcpy(&word, at, 8);
        const std::uint64_t other = word ^ (ones * static_cast<unsigned char>(letter));
        // The lowest byte that borrows in a subtraction is the first one below the subtrahend.
        const std::uint64_t borrows =
            ((other - ones) & ~other) | ((word - ones * ('\r' + 1)) & ~word);
        if (const std::uint64_t hits = borrows & (ones << 7))
            return at + std::countr_zero(hits) / 8;
    }
    while (*at != letter && static_cast<unsigned char>(*at) > '\r') ++at;
    return at;
}

bool ends_cell(char letter, char delimiter) {
    return letter == delimiter || is_break(letter) || (letter == '\t' && delimiter == blanks);
}

}  // namespace

std::string Cell::text() const {
    if (!escaped) return std::string(raw);
    std::string plain;
    for (std::size_t i = 0; i < raw.size(); i += raw[i] == '"' ? 2 : 1) plain += raw[i];
    return plain;
}

Index Cell::text_size() const {
    return std::ssize(raw) - (escaped ? std::ranges::count(raw, '"') / 2 : 0);
}

Split split_row(std::string_view text, char delimiter, std::vector<Cell>& cells) {
    cells.clear();
    Index lines = 0;
    const char* const end = text.data() + text.size();
    const char* at = past_padding(text.data(), delimiter);
    for (Index count = 0;; ++count) {
        const char* const first = at;
        const Index start = first - text.data();
        if (count > most_columns) return {start, lines, Fault::too_many_cells};
        Cell& cell = cells.emplace_back();
        if (*first == '"') {
            at = next_special(first + 1, end, '"');
            const bool is_plain = at[0] == '"' && at[1] != '"';
            const std::size_t close = is_plain ? at - text.data() : closing_quote(text, start + 1);
            if (close == nowhere) return {start, lines, Fault::open_quote};
            cell.raw = {first + 1, text.data() + close};
            cell.quoted = true;
            cell.escaped = !is_plain && cell.raw.find('"') != nowhere;
            at = text.data() + close + 1;
            if (delimiter != blanks) at = past_padding(at, delimiter);
            if (!ends_cell(*at, delimiter)) return {start, lines, Fault::text_after_quote};
            if (!is_plain) lines += count_lines(cell.raw);
        } else {
            at = next_special(at, end, delimiter);
            while (!ends_cell(*at, delimiter)) at = next_special(at + 1, end, delimiter);
            cell.raw = trimmed({first, at});
        }
        if (is_break(*at)) break;
        at = past_padding(at + 1, delimiter);
        if (delimiter == blanks && is_break(*at)) break;
    }
    const Index bytes = at - text.data();
    return {bytes + (text.substr(bytes).starts_with("\r\n") ? 2 : 1), lines + 1};
}

Index extent_of(const std::vector<Cell>& cells) {
    Index extent = std::ssize(cells);
    while (extent > 0 && cells[extent - 1].raw.empty()) --extent;
    return extent;
}

bool ends_in_quotes(std::string_view text, char delimiter, bool starts_in_quotes) {
    bool inside = starts_in_quotes;
    for (std::size_t at = 0;; ++at) {
        at = inside ? closing_quote(text, at) : text.find('"', at);
        if (at == nowhere) return inside;
        inside = !inside && starts_cell(text, at, delimiter);
    }
}

Index count_lines(std::string_view text) {
    Index lines = 0;
    for (auto at = text.find('\n'); at != nowhere; at = text.find('\n', at + 1)) ++lines;
    for (auto at = text.find('\r'); at != nowhere; at = text.find('\r', at + 1)) {
        if (!text.substr(at).starts_with("\r\n")) ++lines;
    }
    return lines;
}

Index line_size(std::string_view text) {
    const Index length = std::ranges::find_if(text, is_break) - text.begin();
    return length + (text.substr(length).starts_with("\r\n") ? 2 : 1);
}

}  // namespace shoal::text
