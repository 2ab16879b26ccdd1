#include "io/text/parse/format.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "io/text/parse/cells.hpp"
#include "io/text/parse/header.hpp"
#include "shoal/core/text.hpp"

namespace shoal::text {
namespace {

std::optional<char> delimiter_option(const std::string& word) {
    if (word.empty()) return std::nullopt;
    if (word == "tab" || word == "\\t") return '\t';
    if (word == "space" || word == "whitespace") return blanks;
    if (word == "comma") return ',';
    if (word == "semicolon") return ';';
    if (word.size() == 1 && word != "\"" && !is_break(word[0]) && (word[0] & 0x80) == 0) {
        return word[0];
    }
    throw input_error(fmt::format(
        "--delimiter takes one character, or tab, space, comma or semicolon, and not '{}'",
        printable(word)));
}

char decimal_option(const std::string& word) {
    if (word.empty()) return 0;
    if (word == "." || word == "point") return '.';
    if (word == "," || word == "comma") return ',';
    throw input_error(fmt::format("--decimal takes . or , and not '{}'", printable(word)));
}

/// The column names in a header line. A comment that serves as one loses its mark: "# x,y".
std::vector<std::string> names_in(const SampleRow& row) {
    std::vector<std::string> names;
    for (const Cell& cell : row.cells) names.emplace_back(trimmed(cell.text()));
    if (row.hashed && names[0].starts_with("# ")) names[0].erase(0, 2);
    while (names.size() > 1 && names.back().empty()) names.pop_back();
    return names;
}

bool spans_table(const SampleRow& row, const Fit& fit) {
    return !row.broken && row.size() >= fit.extent && extent_of(row.cells) <= fit.width;
}

bool is_followed_closely(SampleRows rows) {
    return rows.size() > 1 && rows[0].lines.end == rows[1].lines.begin;
}

// The next three functions judge `rows[0]` by the rows that follow it.

/// Not every # starts a comment: "#,name", "#CHROM", "#N/A", or the header that NumPy writes.
bool is_comment(SampleRows rows, const Fit& fit, char delimiter) {
    const SampleRow& row = rows[0];
    if (!row.hashed || row.is_numeric()) return false;
    if (fit.width == 1 || !spans_table(row, fit) || !is_followed_closely(rows)) return true;
    const std::string_view first = row.cells[0].raw;
    if (row.hash_apart || first.starts_with("# ")) return rows[1].hashed || !rows[1].is_numeric();
    if (first == "#") return delimiter == blanks;
    return row.numbers == 0 && rows[1].numbers == 0;
}

/// R's write.table gives no name to its row labels, which are distinct.
bool is_short_header(SampleRows rows, const Fit& fit, char delimiter) {
    const SampleRow& row = rows[0];
    if (row.broken || row.is_numeric() || !is_followed_closely(rows)) return false;
    if (row.size() != fit.width - 1 || fit.extent != fit.width || rows[1].numbers == 0)
        return false;
    // Without R's quotes, a field too many more likely comes from a comma or space in a number.
    const bool is_clear =
        row.cells[0].quoted || delimiter == '\t' || (delimiter == blanks && fit.width > 2);
    if (!is_clear) return false;
    std::set<std::string_view> labels;
    return std::ranges::all_of(rows.subspan(1), [&](const SampleRow& other) {
        const std::string_view label = other.cells[0].raw;
        const Kind kind = classify(label, {}).kind;
        return (kind == Kind::whole || kind == Kind::word || other.cells[0].quoted) &&
               labels.insert(label).second;
    });
}

/// Whether the line is a title above the table. In doubt it counts as part of the table, where it
/// causes an error if it does not fit.
bool is_title(SampleRows rows, const Fit& fit) {
    const SampleRow& row = rows[0];
    const auto fills_table = [&](const SampleRow& other) {
        const auto filled =
            std::ranges::count_if(other.cells, [](const Cell& cell) { return !cell.raw.empty(); });
        // A spreadsheet pads a title with delimiters.
        const bool padded = !other.cells[0].raw.empty() && other.cells.back().raw.empty() &&
                            2 * filled <= fit.extent && !other.is_numeric();
        return !other.hashed && spans_table(other, fit) && !padded;
    };
    const auto table = std::ranges::find_if(rows, fills_table);
    if (table == rows.end()) return false;
    if (table == rows.begin()) {
        // In a single column, only an empty line and a second word set a title apart.
        return fit.width == 1 && rows.size() > 2 && !is_followed_closely(rows) && row.values == 0 &&
               rows[1].values == 0 && rows[2].numbers == 1;
    }
    if (row.is_numeric() && row.size() > 1) return false;
    const bool stands_out = table->lines.begin - row.lines.begin > table - rows.begin();
    const bool is_one_text = extent_of(row.cells) <= 1;
    if (table->numbers == 0 && !table->is_numeric()) {
        // The table's first line has no numbers. It is a header if numbers follow, but in a table
        // of words it may as well be a row.
        const auto has_numbers = [](const SampleRow& other) { return other.numbers > 0; };
        return stands_out || is_one_text || std::any_of(table, rows.end(), has_numbers);
    }
    if (row.is_numeric() || row.broken) return false;
    return stands_out || (is_one_text && row.size() > 1);
}

/// If every line with a comma looks like 1,5, which may be one number or two, returns the first.
const SampleRow* lone_comma_in(SampleRows rows) {
    const SampleRow* example = nullptr;
    for (const SampleRow& row : rows) {
        if (row.size() == 1 || row.hashed) continue;
        if (row.size() > 2 || std::ranges::any_of(row.cells, &Cell::quoted)) return nullptr;
        const std::string_view after = row.cells[1].raw;
        if (row.broken || after.empty()) return nullptr;
        const Kind kind = classify({row.cells[0].raw.data(), after.data() + after.size()}, {}).kind;
        if (kind != Kind::comma && kind != Kind::comma_or_group) return nullptr;
        if (example == nullptr) example = &row;
    }
    return example;
}

char delimiter_of(const TextFile& file, const Sample& sample, char decimal) {
    if (const auto declared = sample.declared_delimiter()) return *declared;
    const std::optional<char> likeliest = sample.likeliest_delimiter();
    if (likeliest.value_or(',') != ',' || decimal == '.') return likeliest.value_or(',');

    const std::vector<SampleRow> rows = sample.rows(',');
    const SampleRow* lone = lone_comma_in(rows);
    if (decimal == ',') return lone != nullptr || !likeliest ? ';' : ',';
    if (lone == nullptr) return ',';
    throw input_error(fmt::format(
        "{}, line {}: '{},{}' may be one number or two. Give --decimal , or --delimiter ,",
        file.path(), lone->lines.begin + 1, lone->cells[0].raw, lone->cells[1].raw));
}

void require_text(const TextFile& file, const SampleRow& row) {
    if (!row.is_text) throw input_error(file.not_text(row.lines.begin + 1));
}

/// Fills in the header and the width, from the rows below any titles.
void read_header(const TextFile& file, SampleRows rows, const Fit& fit,
                 std::optional<bool> has_header, Format& format) {
    const SampleRow& first = rows[0];
    const std::string place = fmt::format("{}, line {}", file.path(), first.lines.begin + 1);
    format.columns = first.size();
    // The row reader says what is wrong with a broken line.
    const FirstLine judged = has_header || first.broken
                                 ? FirstLine{has_header == true && !first.broken}
                                 : judge_first_line(rows, format.missing);
    if (!judged.remark.empty())
        (judged.is_sure ? format.notes : format.warnings).push_back(place + ' ' + judged.remark);
    if (judged.is_header) {
        format.header = names_in(first);
        format.unnamed_labels = is_short_header(rows, fit, format.delimiter);
        if (format.unnamed_labels) {
            ++format.columns;
            format.notes.push_back(place +
                                   " is one name short, so the first column labels the rows");
        }
        for (const SampleRow& row : lines_of_units(rows.subspan(1), format.missing)) {
            format.units.push_back(join(names_in(row), ", "));
            format.warnings.push_back(
                fmt::format("{}, line {} is left out, as a line of units: {}. If it is a row, give "
                            "its words to --na",
                            file.path(), row.lines.begin + 1, listed(names_in(row), 8)));
        }
    }
    format.required = std::min(format.columns, std::max(extent_of(first.cells), fit.extent));
    if (format.columns > most_columns) {
        throw input_error(
            fmt::format("{} has more than {} columns", place, format_count(most_columns)));
    }
    const auto too_long = [](const std::string& name) { return std::ssize(name) > longest_text; };
    if (std::ranges::any_of(format.header, too_long)) {
        throw input_error(
            fmt::format("{} has a name of more than {}", place, format_size(longest_text)));
    }
}

struct Found {
    Format format;
    bool has_rows = false;
};

Found format_of(const TextFile& file, const SourceOptions& options) {
    file.require_text();
    Format format{.decimal = decimal_option(options.decimal),
                  .date_order = options.date_order,
                  .missing = options.missing,
                  .skip = options.skip};
    const Sample sample(file, options.skip.value_or(0), options.missing);
    const std::optional<char> given = delimiter_option(options.delimiter);
    format.delimiter = given ? *given : delimiter_of(file, sample, format.decimal);
    if (format.delimiter == ',' && format.decimal == 0) format.decimal = '.';

    const std::vector<SampleRow> all = sample.rows(format.delimiter);
    const Fit fit = fit_of(all);
    SampleRows rows = all;
    for (; !rows.empty(); rows = rows.subspan(1), ++format.titles) {
        require_text(file, rows[0]);
        if (options.skip) break;
        if (is_comment(rows, fit, format.delimiter)) continue;
        if (options.header == false && rows[0].cells[0].raw.starts_with("# ")) continue;
        if (rows[0].hashed || is_short_header(rows, fit, format.delimiter)) break;
        if (options.header == false && spans_table(rows[0], fit)) break;
        if (!is_title(rows, fit)) break;
    }
    if (rows.empty()) return {format};
    if (format.titles > 0) {
        format.notes.push_back(fmt::format("skipped {} above the table in {}",
                                           counted(rows[0].lines.begin, "line"), file.path()));
    }
    read_header(file, rows, fit, options.header, format);
    return {format, format.header.empty() || rows.size() > 1};
}

std::string header_mismatch(const TextFile& file, const SampleRow& row, const Format& format) {
    const std::vector<std::string> names = names_in(row);
    const auto [found, expected] = std::ranges::mismatch(names, format.header);
    const std::string difference =
        found == names.end() || expected == format.header.end()
            ? fmt::format("{}, and not {}", counted(std::ssize(names), "name"),
                          format.header.size())
            : fmt::format("'{}' in place of '{}'", printable(*found), printable(*expected));
    return fmt::format("{}, line {}: the header does not match that of the other files. It has {}",
                       file.path(), row.lines.begin + 1, difference);
}

/// The first line after the header, which is `rows[0]`, and any lines of units. A shard may omit
/// the units, but must not have different ones.
Index end_of_heading(const TextFile& file, SampleRows rows, const Format& format) {
    Index end = rows[0].lines.end;
    rows = rows.subspan(1);
    const std::size_t own_units = lines_of_units(rows, format.missing).size();
    for (std::size_t i = 0; i < std::min(rows.size(), format.units.size()); ++i) {
        const std::string units = join(names_in(rows[i]), ", ");
        if (units != format.units[i] && i >= own_units) break;
        if (units != format.units[i]) {
            throw input_error(fmt::format(
                "{}, line {}: the units are {}, but the other files have {}", file.path(),
                rows[i].lines.begin + 1, printable(units), printable(format.units[i])));
        }
        end = rows[i].lines.end;
    }
    return end;
}

}  // namespace

Format find_format(const TextFiles& files, const SourceOptions& options) {
    if (options.skip.value_or(0) < 0) throw input_error("--skip cannot be negative");
    for (Index i = 0; i < files.count(); ++i) {
        Found found = format_of(files.open(i), options);
        if (found.has_rows) return std::move(found.format);
    }
    return {};
}

Index lines_above_rows(const TextFile& file, const Format& format) {
    const Sample sample(file, format.skip.value_or(0), format.missing);
    const std::vector<SampleRow> rows = sample.rows(format.delimiter);
    const bool has_header = !format.header.empty();
    const SampleRow* stranger = nullptr;
    Index titles = format.titles;
    for (const SampleRow& row : rows) {
        require_text(file, row);
        if (has_header && !row.broken && names_in(row) == format.header)
            return end_of_heading(file, SampleRows(rows).subspan(&row - rows.data()), format);
        // Shards may differ in their comments, but have no more titles than the first.
        const bool comment = row.hashed && !format.skip && (has_header || format.titles > 0);
        const bool is_row = row.numbers > 0 && row.size() >= format.required;
        const bool title = titles-- > 0 && (!is_row || has_header);
        if (title || (comment && !row.is_numeric())) {
            if (!comment && stranger == nullptr) stranger = &row;
            continue;
        }
        if (!has_header) return row.lines.begin;
        throw input_error(header_mismatch(file, row, format));
    }
    if (has_header && stranger != nullptr) {
        throw input_error(header_mismatch(file, *stranger, format));
    }
    return rows.empty() ? sample.first_line() : rows.back().lines.end;
}

}  // namespace shoal::text
