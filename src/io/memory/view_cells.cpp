#include "io/memory/view_cells.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/dates.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

using ViewKind = ColumnsView::Kind;

template <class T>
const T& cell_of(const ColumnsView& view, Index row, Index column) {
    return static_cast<const T*>(view.values)[row * view.row_stride + column * view.column_stride];
}

Index code_at(const ColumnsView& view, Index row, Index column) {
    return visit_type(
        view.type, [&]<class T>(T) { return static_cast<Index>(cell_of<T>(view, row, column)); });
}

std::optional<Instant> date_at(const ColumnsView& view, Index row, Index column) {
    const Index ticks = cell_of<Index>(view, row, column);
    if (ticks == ColumnsView::no_date) return std::nullopt;
    const Instant instant = Instant::of_ticks(ticks, view.ticks_per_second);
    if (instant.is_in_range()) return instant;
    throw input_error(
        fmt::format("column {} has a time outside the years 0 to 9999",
                    view.names.empty() ? std::to_string(column) : view.names[column]));
}

bool holds_text(const ColumnsView& view) {
    return view.type == Type::text || view.kind == ViewKind::category;
}

std::string_view text_at(const ColumnsView& view, Index row, Index column) {
    if (view.type == Type::text) return cell_of<std::string>(view, row, column);
    const Index code = code_at(view, row, column);
    if (code >= std::ssize(view.levels))
        throw input_error(fmt::format("the code {} stands for no level of its category", code));
    return code < 0 ? std::string_view() : view.levels[code];
}

/// Calls `use(row, column)` for each cell, in an order that suits the view's layout in memory.
template <class Use>
void for_each_cell(const ColumnsView& view, Range rows, Range columns, Use use) {
    // Columns that are stored apart are taken a cache line at a time.
    const Index tile = std::abs(view.column_stride) > std::abs(view.row_stride) ? 16 : 1;
    for (Index top = rows.begin; top < rows.end; top += tile) {
        const Index bottom = std::min(top + tile, rows.end);
        for (Index j = columns.begin; j < columns.end; ++j) {
            for (Index i = top; i < bottom; ++i) use(i, j);
        }
    }
}

/// Calls `use(column, value)` for each entry of a row.
template <class Use>
void for_each_entry(const SparseView& view, Index row, Use use) {
    visit_type(view.type, [&]<class T>(T) {
        for (Index at = view.starts[row]; at < view.starts[row + 1]; ++at) {
            if (!Range{0, view.columns}.contains(view.indices[at]))
                throw input_error(fmt::format("the sparse rows have {}, and an entry in column {}",
                                              counted(view.columns, "column"), view.indices[at]));
            use(Index{view.indices[at]},
                static_cast<double>(static_cast<const T*>(view.values)[at]));
        }
    });
}

}  // namespace

Field field_for(const ColumnsView& view) {
    if (holds_text(view)) return {.type = Type::text, .numeric = false};
    Field field{.type = view.type,
                .boolean = view.kind == ViewKind::boolean,
                .narrow = view.type == Type::f32 || bytes_of(view.type) <= 2};
    if (view.kind == ViewKind::date) field.make_date();
    return field;
}

void require_sound(const ColumnsView& view, Index rows) {
    const std::string name = view.names.empty() ? "a matrix" : view.names.front();
    if (view.rows != rows)
        throw input_error(fmt::format("{} has {}, and the table has {}", name,
                                      counted(view.rows, "row"), format_count(rows)));
    if (view.names.empty() ? view.are_beside : std::ssize(view.names) != view.columns)
        throw input_error(fmt::format("{} were given {}", counted(view.columns, "column"),
                                      counted(std::ssize(view.names), "name")));
    if (view.rows < 0 || view.columns < 0 || view.columns > most_columns ||
        (view.values == nullptr && view.rows * view.columns > 0))
        throw input_error(name + " has no values, or a shape past the limits");
    if (view.kind == ViewKind::date && (view.type != Type::i64 || view.ticks_per_second <= 0 ||
                                        nanoseconds_per_second % view.ticks_per_second != 0))
        throw input_error(name + " must count dates in 64 bits, in ticks of whole nanoseconds");
    if (view.kind == ViewKind::category && is_real(view.type))
        throw input_error(name + " must have whole numbers as the codes of its category");
}

void require_sound(const SparseView& view) {
    if (view.starts.empty() || view.starts.front() < 0 || !std::ranges::is_sorted(view.starts) ||
        view.starts.back() > std::ssize(view.indices) || view.type == Type::text ||
        view.columns > most_columns)
        throw input_error("the sparse rows do not fit together, or have too many columns");
}

template <class T>
void copy_numbers(const ColumnsView& view, Range rows, Range columns, T* out, Index stride) {
    const auto store = [&](auto number_at) {
        for_each_cell(view, rows, columns, [&](Index i, Index j) {
            out[(i - rows.begin) * stride + j - columns.begin] = static_cast<T>(number_at(i, j));
        });
    };
    if (holds_text(view))
        return store(
            [&](Index i, Index j) { return number_in(text_at(view, i, j)).value_or(NAN); });
    if (view.kind == ViewKind::date) {
        return store([&](Index i, Index j) {
            const std::optional<Instant> date = date_at(view, i, j);
            return date ? date->days() : double{NAN};
        });
    }
    visit_type(view.type, [&]<class Stored>(Stored) {
        if (view.column_stride != 1 || columns.size() == 1)
            return store([&](Index i, Index j) { return cell_of<Stored>(view, i, j); });
        for (Index i = rows.begin; i < rows.end; ++i) {
            const Stored* row = &cell_of<Stored>(view, i, columns.begin);
            std::transform(row, row + columns.size(), out + (i - rows.begin) * stride,
                           [](Stored value) { return static_cast<T>(value); });
        }
    });
}

template <class T>
void copy_numbers(const SparseView& view, Range rows, Range columns, T* out, Index stride) {
    for (Index i = rows.begin; i < rows.end; ++i, out += stride) {
        std::fill_n(out, columns.size(), T{0});
        for_each_entry(view, i, [&](Index j, double value) {
            if (columns.contains(j)) out[j - columns.begin] += static_cast<T>(value);
        });
    }
}

template void copy_numbers(const ColumnsView&, Range, Range, float*, Index);
template void copy_numbers(const ColumnsView&, Range, Range, double*, Index);
template void copy_numbers(const SparseView&, Range, Range, float*, Index);
template void copy_numbers(const SparseView&, Range, Range, double*, Index);

void copy_cells(const ColumnsView& view, Range rows, Index column, Array& out, Index at) {
    const Index shift = at - rows.begin;
    if (out.type() != Type::text) {
        return visit_type(view.type, [&]<class T>(T) {
            for (Index i = rows.begin; i < rows.end; ++i)
                out.data<T>()[shift + i] = cell_of<T>(view, i, column);
        });
    }
    for (Index i = rows.begin; i < rows.end; ++i) {
        if (holds_text(view)) {
            out.texts()[shift + i] = text_at(view, i, column);
        } else if (const std::optional<Instant> date = date_at(view, i, column)) {
            out.texts()[shift + i] = date->iso_text();
        }
    }
}

void append_rows(const SparseView& view, Range rows, SparseRows& out) {
    const Index entries = view.starts[rows.end] - view.starts[rows.begin];
    out.indices.reserve(out.indices.size() + entries);
    out.values.reserve(out.values.size() + entries);
    for (Index i = rows.begin; i < rows.end; ++i) {
        for_each_entry(view, i, [&](Index j, double value) { out.add(j, value); });
        out.end_row();
    }
}

Array portable_rows(const ColumnsView& view, Range rows) {
    Array copy(holds_text(view) ? Type::text : view.type, {rows.size(), view.columns});
    const auto fill = [&](auto* out, auto cell_at) {
        for_each_cell(view, rows, {0, view.columns}, [&](Index i, Index j) {
            out[(i - rows.begin) * view.columns + j] = cell_at(i, j);
        });
    };
    if (holds_text(view)) {
        fill(copy.texts().data(), [&](Index i, Index j) { return text_at(view, i, j); });
        return copy;
    }
    visit_type(view.type, [&]<class T>(T) {
        fill(copy.data<T>(), [&](Index i, Index j) { return cell_of<T>(view, i, j); });
    });
    return copy;
}

ColumnsView view_like(const ColumnsView& original, const Array& portable) {
    const bool is_text = portable.type() == Type::text;
    ColumnsView view = original;
    view.values =
        is_text ? static_cast<const void*>(portable.texts().data()) : portable.bytes().data();
    view.type = portable.type();
    view.rows = portable.shape().front();
    view.row_stride = view.columns;
    view.column_stride = 1;
    if (is_text) view.kind = ViewKind::plain;
    return view;
}

}  // namespace shoal
