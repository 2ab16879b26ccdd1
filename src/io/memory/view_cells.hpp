#pragma once

#include "io/source/source.hpp"
#include "shoal/io/local_table.hpp"

// The cells of views into the caller's memory, in the forms that a `Source` gives. Rows count from
// the view's first.

namespace shoal {

/// What each of the view's columns is, but for its name and role.
Field field_for(const ColumnsView& view);

/// Throws an `Error` unless the view has so many rows, and each of them can be read.
void require_sound(const ColumnsView& view, Index rows);
void require_sound(const SparseView& view);

/// Copies cells as numbers, with NaN for a missing one. `stride` is the length of a row of `out`.
template <class T>
void copy_numbers(const ColumnsView& view, Range rows, Range columns, T* out, Index stride);
template <class T>
void copy_numbers(const SparseView& view, Range rows, Range columns, T* out, Index stride);

/// Copies cells of one column in the type of its field. They go to `out`, from its entry `at` on.
void copy_cells(const ColumnsView& view, Range rows, Index column, Array& out, Index at);

void append_rows(const SparseView& view, Range rows, SparseRows& out);

/// A copy of some rows that needs nothing else of the view: a category's codes become its text.
Array portable_rows(const ColumnsView& view, Range rows);

/// A view of `portable`, with the meaning of the view that it was made of.
ColumnsView view_like(const ColumnsView& original, const Array& portable);

}  // namespace shoal
