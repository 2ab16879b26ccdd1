#include "io/text/parse/syntax.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "io/source/source.hpp"

namespace shoal::text {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

/// The position of the quote that closes a cell, searching from `from` inside the cell.
std::size_t closing_quote(std::string_view text, std::size_t from) {
    std::size_t at = text.find('"', from);
    while (at != nowhere && text[at + 1] == '"') at = text.find('"', at + 2);
    return at;
}

unsigned char code_of(char letter) {
    return static_cast<unsigned char>(letter);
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

/// Sixteen bytes that one instruction compares, on every CPU that shoal runs on.
using Letters = unsigned char __attribute__((vector_size(16)));
using Answers = signed char __attribute__((vector_size(16)));

Letters letters_at(const char* at) {
    Letters letters;
    std::memcpy(&letters, at, sizeof(letters));
    return letters;
}

/// Packs the lanes of a vector comparison into a bit mask.
std::uint32_t marks_of(Answers answers) {
#ifdef __SSE2__
    return _mm_movemask_epi8(std::bit_cast<__m128i>(answers));
#else
    constexpr Answers bits{1, 2, 4, 8, 16, 32, 64, -128, 1, 2, 4, 8, 16, 32, 64, -128};
    constexpr std::uint64_t sum_of_bytes = 0x0101010101010101;
    const auto [low, high] = std::bit_cast<std::array<std::uint64_t, 2>>(answers & bits);
    return static_cast<std::uint32_t>((low * sum_of_bytes >> 56) | (high * sum_of_bytes >> 56)
                                                                       << 8);
#endif
}

std::uint32_t specials_at(const char* at, char letter) {
    const Letters letters = letters_at(at);
    return marks_of((letters == code_of(letter)) | (letters <= '\r'));
}

std::uint32_t non_digits_at(const char* at) {
    return marks_of(letters_at(at) - '0' > 9);
}

/// The first `letter` or control character up to CR. Many bytes are tried at a time, since the
/// mispredicted end of a plain loop costs more than the rest of a cell.
inline const char* next_special(const char* at, const char* end, char letter) {
    for (; end - at >= 16; at += 16) {
        if (const std::uint32_t hits = specials_at(at, letter)) return at + std::countr_zero(hits);
    }
    while (*at != letter && code_of(*at) > '\r') ++at;
    return at;
}

/// Takes the plain cells that end within the next 64 bytes, and returns where the next cell begins.
/// Most cells are plain: they have neither quotes nor padding, which come before digits and letters
/// in ASCII. At the end of the row it returns the line break, and sets `ends_row`.
inline const char* take_plain_cells(const char* window, char delimiter, std::vector<Cell>& cells,
                                    bool& ends_row) {
    std::uint64_t stops = 0;
    std::uint64_t non_digits = 0;
    for (int at = 0; at < 64; at += 16) {
        stops |= std::uint64_t{specials_at(window + at, delimiter)} << at;
        non_digits |= std::uint64_t{non_digits_at(window + at)} << at;
    }
    int first = 0;
    for (; stops != 0; stops &= stops - 1) {
        const int stop = std::countr_zero(stops);
        const int size = stop - first;
        const bool is_last = is_break(window[stop]);
        if (size == 0 || code_of(window[first]) <= '"' || window[stop - 1] == ' ' ||
            (window[stop] != delimiter && !is_last))
            break;
        Cell& cell = cells.emplace_back();
        cell.raw = {window + first, window + stop};
        if (size < 32)
            cell.non_digits = static_cast<std::uint32_t>(non_digits >> first) & ((1U << size) - 1);
        if (is_last) {
            ends_row = true;
            return window + stop;
        }
        first = stop + 1;
    }
    return window + first;
}

bool ends_cell(char letter, char delimiter) {
    return letter == delimiter || is_break(letter) || (letter == '\t' && delimiter == blanks);
}

/// Takes the cell at `at`, whatever its form, and moves to what ends it. After a fault, `at` is the
/// start of the cell.
Fault take_cell(std::string_view text, char delimiter, const char*& at, Cell& cell, Index& lines) {
    const char* const end = text.data() + text.size();
    const char* const first = at = past_padding(at, delimiter);
    if (*first != '"') {
        at = next_special(at, end, delimiter);
        while (!ends_cell(*at, delimiter)) at = next_special(at + 1, end, delimiter);
        cell.raw = trimmed({first, at});
        return Fault::none;
    }
    const char* close = next_special(first + 1, end, '"');
    const bool is_simple = close[0] == '"' && close[1] != '"';
    if (!is_simple) {
        const std::size_t found = closing_quote(text, close - text.data());
        if (found == nowhere) return Fault::open_quote;
        close = text.data() + found;
    }
    const char* const after = delimiter == blanks ? close + 1 : past_padding(close + 1, delimiter);
    if (!ends_cell(*after, delimiter)) return Fault::text_after_quote;
    at = after;
    cell.raw = {first + 1, close};
    cell.quoted = true;
    if (!is_simple) {
        cell.escaped = cell.raw.find('"') != nowhere;
        lines += count_lines(cell.raw);
    }
    return Fault::none;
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
    const char* at = text.data();
    for (bool ends_row = false; !ends_row;) {
        const Index count = std::ssize(cells);
        if (count > most_columns) return {at - text.data(), lines, Fault::too_many_cells};
        if (code_of(*at) > '"' && end - at >= 64 + Cell::readable_bytes &&
            count + 32 <= most_columns) {
            at = take_plain_cells(at, delimiter, cells, ends_row);
            if (std::ssize(cells) > count) continue;
        }
        if (delimiter == blanks) at = past_padding(at, blanks);
        const bool only_padding = delimiter == blanks && count > 0 && is_break(*at);
        const Fault fault = only_padding
                                ? Fault::none
                                : take_cell(text, delimiter, at, cells.emplace_back(), lines);
        if (fault != Fault::none) return {at - text.data(), lines, fault};
        ends_row = is_break(*at);
        if (!ends_row) ++at;
    }
    const bool is_pair = at[0] == '\r' && at + 1 < end && at[1] == '\n';
    return {at - text.data() + (is_pair ? 2 : 1), lines + 1};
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
