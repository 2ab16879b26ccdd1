#include "learn/description_summary.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "core/dates.hpp"
#include "shoal/core/error.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

using Cells = Summary::Cells;
using Counts = std::vector<Index>;

constexpr Index most_lines = 60;

std::string shortened(const std::string& text) {
    std::size_t end = 30;
    if (text.size() <= end + 3) return text;
    while (end > 0 && (text[end] & 0xc0) == 0x80) --end;  // not within a character
    return text.substr(0, end) + "...";
}

/// Significant digits to print: six, or more if the values differ only in later digits, as
/// timestamps do.
int digits_for(double mean, double deviation) {
    const double ratio = std::abs(mean) / deviation;
    return ratio > 1e3 && std::isfinite(ratio)
               ? std::min(15, 4 + static_cast<int>(std::log10(ratio)))
               : 6;
}

void add_section(Summary& summary, std::vector<Cells> rows, std::string_view alignment) {
    const Index lines = std::ssize(rows) - 1;
    if (lines == 0) return;
    rows.resize(std::min(lines, most_lines) + 1);
    summary.line();
    summary.table(rows, alignment);
    if (lines > most_lines)
        summary.line(
            fmt::format("  and {} more, which -o FILE keeps", format_count(lines - most_lines)));
}

void summarize_columns(const Record& metrics, const Cells& names, Summary& summary) {
    const auto missing = metrics.list<Counts>("missing", std::ssize(names));
    const auto outliers = metrics.list<Counts>("outliers", std::ssize(names));
    const auto level_names = metrics.get<Cells>("level_names");
    const auto level_column = metrics.list<Counts>("level_column", std::ssize(level_names));
    const auto level_counts = metrics.list<Counts>("level_counts", std::ssize(level_names));
    const Cells figures{"mean", "sd", "min", "q1", "median", "q3", "max"};
    std::vector<Vector> values;
    for (const std::string& figure : figures)
        values.push_back(metrics.list<Vector>(figure, std::ssize(names)));

    std::vector<Cells> numbers{{"column", "missing"}};
    numbers[0].insert(numbers[0].end(), figures.begin(), figures.end());
    numbers[0].emplace_back("outliers");
    std::vector<Cells> categories{{"category", "missing", "levels", "commonest"}};
    const Cells date_names = metrics.contains("dates") ? metrics.get<Cells>("dates") : Cells();
    std::vector<Cells> dates{{"date", "missing", "first", "median", "last"}};
    Index next_level = 0;
    for (Index j = 0; j < std::ssize(names); ++j) {
        Counts levels;
        while (next_level < std::ssize(level_column) && level_column[next_level] == j)
            levels.push_back(next_level++);
        Cells row{shortened(names[j]), format_count(missing[j])};
        if (std::ranges::count(date_names, names[j]) > 0) {
            for (const char* figure : {"min", "median", "max"}) {
                const double days = values[std::ranges::find(figures, figure) - figures.begin()][j];
                row.push_back(std::isnan(days) ? "-" : iso_text_of_days(days));
            }
            dates.push_back(row);
            continue;
        }
        if (levels.empty()) {
            const int digits = digits_for(values[0][j], values[1][j]);
            for (const Vector& list : values)
                row.push_back(std::isnan(list[j]) ? "-"
                                                  : fmt::format("{:.{}g}", list[j],
                                                                &list == &values[1] ? 6 : digits));
            row.push_back(format_count(outliers[j]));
            numbers.push_back(row);
            continue;
        }
        std::ranges::stable_sort(levels, {}, [&](Index level) { return -level_counts[level]; });
        Cells commonest;
        for (const Index level : std::span(levels).first(std::min<std::size_t>(levels.size(), 4))) {
            commonest.push_back(fmt::format("{} ({})", shortened(level_names[level]),
                                            format_count(level_counts[level])));
        }
        row.insert(row.end(), {format_count(std::ssize(levels)), listed(commonest)});
        categories.push_back(row);
    }
    add_section(summary, numbers, "<>");
    add_section(summary, dates, "<>");
    add_section(summary, categories, "<>><");
}

void summarize_patterns(const Record& metrics, const Cells& names, Summary& summary) {
    const auto counts = metrics.get<Counts>("missing_pattern_rows");
    const auto patterns = metrics.get<Matrix>("missing_patterns");
    std::vector<Cells> rows{{"rows", "miss"}};
    for (Index i = 0; i < std::min<Index>({std::ssize(counts), patterns.rows(), 8}); ++i) {
        Cells absent;
        for (Index j = 0; j < std::min(patterns.columns(), std::ssize(names)); ++j) {
            if (patterns(i, j) != 0) absent.push_back(shortened(names[j]));
        }
        rows.push_back({format_count(counts[i]), listed(absent, 6)});
    }
    add_section(summary, rows, "><");
}

void summarize_correlations(const Record& metrics, const Cells& names, Summary& summary) {
    if (!metrics.contains("correlation")) return;
    const auto correlation = metrics.get<Matrix>("correlation");
    std::vector<std::tuple<double, Index, Index>> pairs;
    for (Index b = 0; b < std::min({correlation.rows(), correlation.columns(), std::ssize(names)});
         ++b) {
        for (Index a = 0; a < b; ++a) {
            if (!std::isnan(correlation(a, b)))
                pairs.emplace_back(-std::abs(correlation(a, b)), a, b);
        }
    }
    const Index shown = std::min<Index>(std::ssize(pairs), 8);
    std::ranges::partial_sort(pairs, pairs.begin() + shown);
    std::vector<Cells> rows{{"correlation", "strongest pairs"}};
    for (const auto& [strength, a, b] : std::span(pairs).first(shown)) {
        rows.push_back({fmt::format("{:+.3f}", correlation(a, b)),
                        fmt::format("{}, {}", shortened(names[a]), shortened(names[b]))});
    }
    add_section(summary, rows, "><");
}

void summarize_crosstab(const Record& metrics, Summary& summary) {
    if (!metrics.contains("crosstab")) return;
    const auto counts = metrics.get<Matrix>("crosstab");
    const auto down = metrics.list<Cells>("crosstab_rows", counts.rows());
    const auto across = metrics.list<Cells>("crosstab_columns", counts.columns());
    const Index shown = std::min<Index>(counts.columns(), 12);
    std::vector<Cells> rows{{join(metrics.get<Cells>("crosstab_names"), " \\ ")}};
    for (Index j = 0; j < shown; ++j) rows[0].push_back(shortened(across[j]));
    rows[0].push_back(shown < counts.columns() ? fmt::format("all {}", counts.columns()) : "all");
    for (Index i = 0; i < counts.rows(); ++i) {
        Cells& row = rows.emplace_back(Cells{shortened(down[i])});
        for (Index j = 0; j < shown; ++j)
            row.push_back(format_count(static_cast<Index>(counts(i, j))));
        row.push_back(format_count(
            static_cast<Index>(std::accumulate(counts.row(i).begin(), counts.row(i).end(), 0.0))));
    }
    add_section(summary, rows, "<>");
}

}  // namespace

void summarize_description(const Record& metrics, Summary& summary) {
    const auto names = metrics.get<Cells>("columns");
    const auto rows = metrics.get<Index>("rows");
    const auto complete = metrics.get<Index>("complete_rows");
    summary.line(fmt::format("{} of {}; {}", counted(rows, "row"),
                             counted(std::ssize(names), "column"),
                             complete == rows ? "no value is missing"
                                              : format_count(complete) + " have no missing value"));
    summarize_columns(metrics, names, summary);
    summarize_patterns(metrics, names, summary);
    summarize_correlations(metrics, names, summary);
    summarize_crosstab(metrics, summary);
}

}  // namespace shoal
