#include "io/text/parse/sample.hpp"

#include <algorithm>
#include <map>

#include "io/text/parse/cells.hpp"

namespace shoal::text {
namespace {

// A sample ends at the row limit or the byte limit. Comment lines do not count as rows, since there
// may be thousands.
constexpr Index sampled_rows = 200;
constexpr Index sampled_bytes = Index{1} << 22;
constexpr Index fewest_sampled_rows = 3;

bool is_enough(Index rows, Index bytes) {
    return rows >= sampled_rows || (rows >= fewest_sampled_rows && bytes >= sampled_bytes);
}

/// The greater one wins a tie.
Index commonest(std::span<const Index> widths) {
    std::map<Index, Index> counts;
    for (const Index width : widths) ++counts[width];
    return std::max_element(counts.rbegin(), counts.rend(),
                            [](const auto& a, const auto& b) { return a.second < b.second; })
        ->first;
}

/// Words with spaces between them are more likely one text than a table.
bool is_prose(std::span<const SampleRow> rows) {
    const auto tabular = std::ranges::count_if(rows, [](const SampleRow& row) {
        return row.numbers > 0 || std::ranges::any_of(row.cells, &Cell::quoted);
    });
    return 2 * tabular < std::ssize(rows) - std::ranges::count_if(rows, &SampleRow::hashed) - 1 ||
           tabular == 0;
}

/// Keeps a column of dates such as 31 Jan 2024 from being split into three at the spaces.
bool are_dates(std::span<const SampleRow> lines) {
    const auto is_date = [](const SampleRow& line) {
        return line.size() == 1 && !line.broken && WrittenDate::parse(line.cells[0].raw);
    };
    return 2 * std::ranges::count_if(lines, is_date) >= std::ssize(lines);
}

}  // namespace

Sample::Sample(const TextFile& file, Index skip, std::span<const std::string> missing)
    : first_line_(skip), missing_(missing) {
    Index offset = file.offset_of_line(skip);
    Index rows = 0;
    bool odd_quotes = false;  // a rough sign of a row that goes on, whatever the delimiter
    for (Index seen = 0; offset < file.size() && seen < longest_row;) {
        if (is_enough(rows, seen) && (!odd_quotes || seen >= sampled_bytes)) break;
        offset = file.append_lines({offset, std::min(offset + 4096, file.size())}, text_);
        for (std::string_view rest = std::string_view(text_).substr(seen); !rest.empty();) {
            const std::string_view line = rest.substr(0, line_size(rest));
            if (line[0] != '#' && !is_break(line[0])) ++rows;
            if (std::ranges::count(line, '"') % 2 != 0) odd_quotes = !odd_quotes;
            rest.remove_prefix(line.size());
        }
        seen = std::ssize(text_);
    }
    if (text_.starts_with("sep=") && text_.size() > 5 && is_break(text_[5]) &&
        !is_break(text_[4]) && text_[4] != '"') {
        declared_ = text_[4];
        text_.erase(0, line_size(text_));
        ++first_line_;
    }
}

std::vector<SampleRow> Sample::rows(char delimiter) const {
    std::vector<SampleRow> rows;
    Index line = first_line_;
    Index counted = 0;
    for (std::string_view rest = text_; !rest.empty() && counted < sampled_rows;) {
        SampleRow row{.hashed = rest.starts_with('#')};
        Split split = split_row(rest, delimiter, row.cells);
        // A quote in a comment must not swallow the table.
        row.broken = split.fault == Fault::open_quote || split.fault == Fault::text_after_quote ||
                     (rest.starts_with("# ") && split.lines > 1);
        if (row.broken || split.fault != Fault::none) split = {line_size(rest), 1};
        row.lines = {line, line + split.lines};
        row.is_text = rest.substr(0, split.bytes).find('\0') == std::string_view::npos;
        line = row.lines.end;
        rest.remove_prefix(split.bytes);

        const bool lone_quotes = row.size() == 1 && row.cells[0].quoted;
        if (extent_of(row.cells) == 0 && !row.broken && !lone_quotes) continue;
        for (const Cell& cell : row.cells) {
            const Kind kind = classify(cell.raw, missing_).kind;
            if (kind != Kind::word) ++row.values;
            if (kind != Kind::word && kind != Kind::missing) ++row.numbers;
        }
        if (delimiter == blanks && row.size() > 1 && row.cells[0].raw == "#" && row.values == 0) {
            row.cells.erase(row.cells.begin());  // NumPy's mark before a header is no column
            row.hash_apart = true;
        }
        if (!row.hashed) ++counted;
        rows.push_back(std::move(row));
    }
    return rows;
}

std::optional<char> Sample::likeliest_delimiter() const {
    std::optional<char> best;
    Fit best_fit;
    // Delimiters that are rare in ordinary text come first. A later one wins only if it is better
    // in one share and no worse in the other.
    for (const char delimiter : {'\t', ';', '|', ',', blanks}) {
        const std::vector<SampleRow> split = rows(delimiter);
        const Fit fit = fit_of(split);
        if (fit.width < 2 || (delimiter == blanks && (is_prose(split) || are_dates(rows('\t')))))
            continue;
        const double rows_gained = fit.share_of_rows - best_fit.share_of_rows;
        const double values_gained = fit.share_of_values - best_fit.share_of_values;
        if (std::min(rows_gained, values_gained) < 0 || rows_gained + values_gained == 0) continue;
        best = delimiter;
        best_fit = fit;
    }
    return best;
}

Fit fit_of(std::span<const SampleRow> rows) {
    const bool all_hashed = std::ranges::all_of(rows, &SampleRow::hashed);
    const auto counts = [&](const SampleRow& row) { return all_hashed || !row.hashed; };
    std::vector<Index> widths;
    for (const SampleRow& row : rows) {
        if (counts(row)) widths.push_back(row.broken ? 1 : row.size());
    }
    if (widths.empty()) return {};

    Fit fit{.width = commonest(widths)};
    // Titles may outnumber the rows of a short table.
    if (fit.width == 1) fit.width = commonest(std::span(widths).subspan(widths.size() / 2));
    double matches = 0;
    double values = 0;
    for (const SampleRow& row : rows) {
        if (!counts(row) || row.broken || row.size() != fit.width) continue;
        fit.extent = std::max(fit.extent, extent_of(row.cells));
        matches += 1;
        values += static_cast<double>(row.values);
    }
    fit.share_of_rows = matches / static_cast<double>(widths.size());
    fit.share_of_values = values / std::max(1.0, matches * static_cast<double>(fit.width));
    return fit;
}

}  // namespace shoal::text
