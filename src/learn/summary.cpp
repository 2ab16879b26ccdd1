#include "shoal/learn/summary.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "shoal/core/text.hpp"

namespace shoal {
namespace {

/// Counts characters, not the bytes that continue one in UTF-8.
Index display_width(const std::string& text) {
    return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

void Summary::line(const std::string& text) {
    text_ += printable(text) + '\n';
}

void Summary::table(const std::vector<Cells>& rows, std::string_view alignment) {
    std::vector<Index> widths;
    for (const Cells& cells : rows) {
        widths.resize(std::max(widths.size(), cells.size()));
        for (std::size_t j = 0; j < cells.size(); ++j) {
            widths[j] = std::max(widths[j], display_width(printable(cells[j])));
        }
    }
    for (const Cells& cells : rows) {
        std::string text;
        for (std::size_t j = 0; j < cells.size(); ++j) {
            const std::string cell = printable(cells[j]);
            const std::string padding(widths[j] - display_width(cell), ' ');
            const bool left = alignment[std::min(j, alignment.size() - 1)] == '<';
            text += "  " + (left ? cell + padding : padding + cell);
        }
        line(text.erase(text.find_last_not_of(' ') + 1));
    }
}

void Summary::profiles(const std::string& kind, const Figures& figures, const Matrix& values,
                       const Cells& column_names, std::string_view path) {
    const Index shown_columns = std::min<Index>(values.columns(), 6);
    Index shown_rows = std::min(values.rows(), most_rows);
    for (const auto& [name, array] : figures) shown_rows = std::min(shown_rows, array.size());

    std::vector<Cells> rows{{kind}};
    for (Index i = 0; i < shown_rows; ++i) rows.push_back({std::to_string(i)});
    for (const auto& [name, array] : figures) {
        rows[0].push_back(name);
        const Vector numbers = array.to_vector<double>();
        for (Index i = 0; i < std::min(shown_rows, std::ssize(numbers)); ++i) {
            rows[1 + i].push_back(is_real(array.type())
                                      ? format_real(numbers[i])
                                      : format_count(static_cast<Index>(numbers[i])));
        }
    }
    for (Index j = 0; j < shown_columns; ++j) {
        rows[0].push_back(column_names[j]);
        for (Index i = 0; i < shown_rows; ++i)
            rows[1 + i].push_back(fmt::format("{:.5g}", values(i, j)));
    }
    table(rows);
    if (shown_rows < values.rows() || shown_columns < values.columns()) {
        line(fmt::format("  All {} by {} are in {}.", counted(values.rows(), kind),
                         counted(values.columns(), "column"), path));
    }
}

}  // namespace shoal
