#include "io/text/parse/header.hpp"

#include <algorithm>

#include "io/text/parse/cells.hpp"

namespace shoal::text {
namespace {

using Missing = std::span<const std::string>;

Kind kind_at(const SampleRow& row, Index column, Missing missing) {
    if (column >= row.size()) return Kind::missing;
    const std::string_view cell = row.cells[column].raw;
    const Kind kind = classify(cell, missing).kind;
    return kind == Kind::word ? classify_word(cell).kind : kind;
}

bool is_word(Kind kind) {
    return kind == Kind::word || kind == Kind::code;
}

/// Whether the column has values in these rows, and all pass the test.
template <class Test>
bool has_only(SampleRows rows, Index column, Missing missing, Test test) {
    bool has_any = false;
    for (const SampleRow& row : rows) {
        const Kind kind = kind_at(row, column, missing);
        if (kind != Kind::missing && !test(kind)) return false;
        has_any = has_any || kind != Kind::missing;
    }
    return has_any;
}

/// Whether the cells from the column `first` on count up from `start`.
bool counts_up(const SampleRow& row, Index first, Index start) {
    for (Index j = first; j < row.size(); ++j) {
        if (row.cells[j].raw != std::to_string(start + j - first)) return false;
    }
    return row.size() > first;
}

/// 0,1,2,3 is how pandas heads columns that have no names, but it could be a row.
FirstLine judge_numbered_line(SampleRows rows, Missing missing) {
    const Index width = rows[0].size();
    const SampleRows rest = rows.subspan(1);
    bool stands_out = false;
    for (Index j = 0; j < width && !stands_out; ++j)
        stands_out = has_only(rest, j, missing, [](Kind kind) { return kind != Kind::whole; });
    const bool goes_on = rest.empty() || counts_up(rest[0], 0, width) || counts_up(rest[0], 0, 1);
    if (stands_out || (width >= 5 && !goes_on)) {
        return {true, "numbers the columns, as pandas does. If it is a row, give --no-header",
                stands_out && width >= 3};
    }
    return {false, "is read as a row. If it numbers the columns, as pandas does, give --header",
            goes_on || width == 1};
}

/// Wavelengths or years, above columns that mostly have no whole number.
bool is_rising_scale(SampleRows rows, Missing missing) {
    Index standing_out = 0;
    std::optional<Index> last;
    for (Index j = 0; j < rows[0].size(); ++j) {
        const std::optional<Index> value = to_whole<Index>(rows[0].cells[j].raw);
        if (!value || value <= last) return false;
        last = value;
        standing_out +=
            has_only(rows.subspan(1), j, missing, [](Kind kind) { return kind != Kind::whole; })
                ? 1
                : 0;
    }
    return rows[0].size() >= 3 && 2 * standing_out > rows[0].size();
}

/// Whether the first line looks like data: its dates and Booleans head columns of the same kind,
/// and its words recur below. Column names do neither.
bool is_like_other_rows(SampleRows rows, Missing missing) {
    const SampleRows rest = rows.subspan(1);
    bool has_value = false;
    for (Index j = 0; j < rows[0].size(); ++j) {
        const Kind own = kind_at(rows[0], j, missing);
        const auto repeats = [&](const SampleRow& row) {
            return j < row.size() && row.cells[j].raw == rows[0].cells[j].raw;
        };
        if (is_word(own) && !std::ranges::any_of(rest, repeats)) return false;
        if ((own == Kind::date || own == Kind::boolean) &&
            !has_only(rest, j, missing, [&](Kind kind) { return kind == own; }))
            return false;
        has_value = has_value || (!is_word(own) && own != Kind::missing);
    }
    return has_value;
}

/// "-", "[km]" or "(text)", which can stand above words too.
bool is_marked_as_unit(std::string_view cell) {
    return cell.empty() || std::string_view("-[(").find(cell.front()) != std::string_view::npos;
}

/// Whether the line has words above columns in which `rest` has none, and no values.
bool is_line_of_units(const SampleRow& line, SampleRows rest, Missing missing) {
    Index units = 0;
    Index ones = 0;  // CF's unit of a pure number
    bool has_plain_words = false;
    for (Index j = 0; j < line.size(); ++j) {
        const std::string_view cell = line.cells[j].raw;
        const Kind own = kind_at(line, j, missing);
        ones += cell == "1" ? 1 : 0;
        if (cell == "1" || own == Kind::missing) continue;
        if (!is_word(own) || stands_for_no_value(cell)) return false;
        if (has_only(rest, j, missing, [](Kind kind) { return !is_word(kind); })) {
            ++units;
        } else if (!is_marked_as_unit(cell)) {
            // S1 above S2 names a sample.
            if (j < rest[0].size() && rest[0].cells[j].raw.starts_with(cell.front())) return false;
            has_plain_words = true;
        }
    }
    // One word could as well be a slip in the first row.
    return !line.broken && units > ones && (units >= 2 || (line.size() > 1 && !has_plain_words));
}

}  // namespace

FirstLine judge_first_line(SampleRows rows, Missing missing) {
    const SampleRow& first = rows[0];
    const auto has_label = [](const SampleRow& row) { return !row.cells[0].raw.empty(); };
    if (!has_label(first) && counts_up(first, 1, 0) &&
        std::ranges::all_of(rows.subspan(1), has_label))
        return {true, "numbers the columns, as pandas does. If it is a row, give --no-header"};
    if (counts_up(first, 0, 0)) return judge_numbered_line(rows, missing);
    if (is_rising_scale(rows, missing))
        return {true,
                "has rising whole numbers above fractions, and is taken as the header. Give "
                "--header if it is, and --no-header if it is a row",
                false};
    if (first.is_numeric())
        return {false, "has only numbers, so it is a row. If it has names, give --header"};
    if (is_like_other_rows(rows, missing))
        return {false, "is like the lines below, so it is a row. If it has names, give --header"};
    if (first.numbers == 0) return {true};
    return {true,
            "has numbers, but is taken as the header. Give --header if it is, and --no-header if "
            "it is a row",
            false};
}

SampleRows lines_of_units(SampleRows rows, Missing missing) {
    // Loggers and catalogues add a line of types or dashes to the units.
    constexpr std::size_t most_lines = 3;
    for (std::size_t count = 1; count <= most_lines && count < rows.size(); ++count) {
        const auto has_units = [&](const SampleRow& line) {
            return is_line_of_units(line, rows.subspan(count), missing);
        };
        if (std::ranges::all_of(rows.first(count), has_units)) return rows.first(count);
    }
    return {};
}

}  // namespace shoal::text
