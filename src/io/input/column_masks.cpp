#include "io/input/column_masks.hpp"

#include <fmt/format.h>

#include "io/source/grid_match.hpp"
#include "shoal/core/text.hpp"
#include "shoal/table/grid.hpp"

namespace shoal {
namespace {

using Names = std::vector<std::string>;

std::vector<Index> own_columns(const SourceLayout& layout) {
    std::vector<Index> fields;
    for (Index j = 0; j < std::ssize(layout.fields); ++j) {
        if (layout.fields[j].role == Field::Role::value) fields.push_back(j);
    }
    return fields;
}

/// Collective. The mask's `size` entries, in row-major order. Each shard has a copy, and the source
/// lists the copies one after another.
Vector read_marks(const Communicator& ranks, const Source& mask, Index size) {
    const SourceLayout& layout = mask.layout();
    const std::vector<Index> entries = own_columns(layout);
    const Index rows_of_copy = size / std::ssize(entries);
    const auto read_copy = [&](Index copy) {
        if (!layout.fields[entries.front()].numeric)
            throw input_error(layout.name + " holds text, and a mask of columns is true or false");
        Vector marks(size);
        mask.read({{copy * rows_of_copy, (copy + 1) * rows_of_copy},
                   entries,
                   Precision::float64,
                   marks.data()});
        const auto odd = std::ranges::find_if(marks, [](double x) { return x != 0 && x != 1; });
        if (odd == marks.end()) return marks;
        throw input_error(
            fmt::format("{} holds {}, and a mask of columns is true or false", layout.name, *odd));
    };
    Vector marks = ranks.from_root([&] { return read_copy(0); });
    ranks.agree([&] {
        const Range copies = ranks.share_of(layout.rows / rows_of_copy);
        for (Index copy = std::max<Index>(copies.begin, 1); copy < copies.end; ++copy) {
            if (read_copy(copy) == marks) continue;
            throw input_error(fmt::format("the mask from {} on differs from that at {}",
                                          mask.place(copy * rows_of_copy), mask.place(0)));
        }
    });
    return marks;
}

/// The grid's axes that the mask lies along, in the mask's order. Empty if it lies along any other.
std::vector<Index> axes_of_mask(const Grid& grid, const SourceLayout& mask) {
    std::vector<Index> axes;
    for (const std::string& dimension : mask.dimensions) {
        const auto axis = std::ranges::find(grid.axes, dimension, &GridAxis::name);
        if (axis == grid.axes.end()) return {};
        axes.push_back(axis - grid.axes.begin());
    }
    return axes;
}

/// Collective. Looks each cell up by its place along the mask's axes, so a map of the land serves
/// every level and variable. The mask is never sliced, so the places are those in `unsliced`.
Names marked_cells(const Communicator& ranks, const Source& mask, const SourceLayout& table,
                   const SourceLayout& unsliced) {
    const Grid& grid = *unsliced.grid;
    const std::vector<Index> axes = axes_of_mask(grid, mask.layout());
    const Vector marks = read_marks(ranks, mask, element_count(grid.shape_of({.axes = axes})));
    const std::vector<Index> fields = match_grid(*table.grid, unsliced).fields;
    Names names;
    for (std::size_t j = 0; j < fields.size(); ++j) {
        if (fields[j] < 0) continue;
        const auto [variable, places] = grid.locate(grid.cell_of(fields[j]));
        const GridVariable& own = grid.variables[variable];
        Index entry = 0;
        for (const Index axis : axes) {
            const auto found = std::ranges::find(own.axes, axis);
            if (found == own.axes.end())
                throw input_error(fmt::format("the mask {} lies along {}, and {} does not",
                                              mask.layout().name, grid.axes[axis].name, own.name));
            entry = entry * grid.axes[axis].length + places[found - own.axes.begin()];
        }
        if (marks[entry] == 1) names.push_back(table.fields[j].name);
    }
    return names;
}

}  // namespace

std::optional<Names> columns_in_mask(const Communicator& ranks, const OpenSource& open,
                                     const FormatOptions& format, const SourceLayout& table,
                                     const std::string& path) {
    std::unique_ptr<Source> mask;
    if (failure_of([&] { mask = open({.dataset = path, .no_transpose = true}, {}); }))
        return std::nullopt;
    const SourceLayout& layout = mask->layout();
    if (table.grid && !axes_of_mask(*table.grid, layout).empty()) {
        if (table.grid->slices.empty()) return marked_cells(ranks, *mask, table, table);
        FormatOptions whole = format;
        whole.dataset = table.grid->table;
        whole.slice.clear();
        return marked_cells(ranks, *mask, table, open(whole, {})->layout());
    }

    // Any other mask goes by position, whatever its shape.
    const std::vector<Index> columns = own_columns(table);
    const Index width = std::ssize(own_columns(layout));
    const bool is_by_name = path.starts_with("/var/") || path.starts_with("/raw/var/");
    if (width == 0 || columns.empty() || std::ssize(columns) % width != 0) return std::nullopt;
    if (layout.rows % (std::ssize(columns) / width) != 0 ||
        (layout.rows == table.rows && !is_by_name))
        return std::nullopt;
    const Vector marks = read_marks(ranks, *mask, std::ssize(columns));
    Names names;
    for (std::size_t j = 0; j < columns.size(); ++j) {
        if (marks[j] == 1) names.push_back(table.fields[columns[j]].name);
    }
    return names;
}

}  // namespace shoal
