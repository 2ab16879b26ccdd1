#include "io/input/column_masks.hpp"

#include <fmt/format.h>

#include "shoal/core/text.hpp"

namespace shoal {
namespace {

std::vector<Index> own_columns(const SourceLayout& layout) {
    std::vector<Index> fields;
    for (Index j = 0; j < std::ssize(layout.fields); ++j) {
        if (layout.fields[j].role == Field::Role::value) fields.push_back(j);
    }
    return fields;
}

}  // namespace

std::optional<std::vector<std::string>> columns_in_mask(const Communicator& ranks,
                                                        const OpenSource& open,
                                                        const SourceLayout& table,
                                                        const std::string& path) {
    std::unique_ptr<Source> mask;
    if (failure_of([&] { mask = open({.dataset = path, .no_transpose = true}, {}); }))
        return std::nullopt;
    // It may have any shape, such as a map's. Each shard has a copy, and they are read as one list.
    const SourceLayout& layout = mask->layout();
    const std::vector<Index> columns = own_columns(table);
    const std::vector<Index> entries = own_columns(layout);
    const bool is_by_name = path.starts_with("/var/") || path.starts_with("/raw/var/");
    if (entries.empty() || columns.empty() || columns.size() % entries.size() != 0)
        return std::nullopt;
    const Index rows_of_copy = std::ssize(columns) / std::ssize(entries);
    if (layout.rows % rows_of_copy != 0 || (layout.rows == table.rows && !is_by_name))
        return std::nullopt;

    const auto read_copy = [&](Index copy) {
        if (!layout.fields[entries.front()].numeric)
            throw input_error(layout.name + " holds text, and a mask of columns is true or false");
        Vector marks(columns.size());
        mask->read({{copy * rows_of_copy, (copy + 1) * rows_of_copy},
                    entries,
                    Precision::float64,
                    marks.data()});
        const auto odd = std::ranges::find_if(marks, [](double x) { return x != 0 && x != 1; });
        if (odd == marks.end()) return marks;
        throw input_error(
            fmt::format("{} holds {}, and a mask of columns is true or false", layout.name, *odd));
    };
    const Vector marks = ranks.from_root([&] { return read_copy(0); });
    ranks.agree([&] {
        const Range copies = ranks.share_of(layout.rows / rows_of_copy);
        for (Index copy = std::max<Index>(copies.begin, 1); copy < copies.end; ++copy) {
            if (read_copy(copy) == marks) continue;
            throw input_error(fmt::format("the mask from {} on differs from that at {}",
                                          mask->place(copy * rows_of_copy), mask->place(0)));
        }
    });
    std::vector<std::string> names;
    for (std::size_t j = 0; j < columns.size(); ++j) {
        if (marks[j] == 1) names.push_back(table.fields[columns[j]].name);
    }
    return names;
}

}  // namespace shoal
