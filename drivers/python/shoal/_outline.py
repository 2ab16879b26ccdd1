"""Brings the ranks' tables to the same types.

Each rank has read its own rows, so a column may be integers on one and reals on the next, or have
no value at all. Any other difference is left for the library to report.
"""

from __future__ import annotations

import dataclasses

import numpy as np

from ._columns import Columns, has_long_integers
from ._errors import Error
from ._native import Kind
from ._table import Table


@dataclasses.dataclass(frozen=True)
class Outline:
    """The columns of one or more ranks' tables, without their rows."""

    table: Table
    has_rows: bool
    has_values: tuple[bool, ...]  # for each part
    has_gaps: tuple[bool, ...]  # whether it is all missing on some rank that has rows

    @staticmethod
    def of(table: Table) -> Outline:
        parts = [dataclasses.replace(p, values=p.values[:0].copy(), levels=()) for p in table.parts]
        sparse = table.sparse and dataclasses.replace(
            table.sparse,
            starts=np.zeros(1, np.int64),
            indices=table.sparse.indices[:0].copy(),
            values=table.sparse.values[:0].copy(),
        )
        is_void = tuple(_is_void(part) for part in table.parts)
        empty = dataclasses.replace(table, parts=tuple(parts), sparse=sparse)
        return Outline(empty, table.rows > 0, tuple(not void for void in is_void), is_void)

    def merged(self, later: Outline) -> Outline:
        if not self.has_rows or not later.has_rows:
            return later if later.has_rows else self
        if _columns(self.table) != _columns(later.table):
            return self
        parts = tuple(
            _common(a, b) if in_a == in_b else a if in_a else b
            for a, b, in_a, in_b in zip(
                self.table.parts, later.table.parts, self.has_values, later.has_values, strict=True
            )
        )
        sparse = self.table.sparse
        if sparse and later.table.sparse:
            values = np.concatenate([sparse.values, later.table.sparse.values])
            sparse = dataclasses.replace(sparse, values=values)
        return Outline(
            dataclasses.replace(self.table, parts=parts, sparse=sparse),
            True,
            tuple(map(max, self.has_values, later.has_values)),
            tuple(map(max, self.has_gaps, later.has_gaps)),
        )

    def imposed_on(self, table: Table) -> Table:
        """A rank's table in the types of this outline, which is that of all ranks."""
        if table.rows == 0 and all(len(part.values) == 0 for part in table.parts):
            table = self.table
        if _columns(table) != _columns(self.table):
            return table
        parts = tuple(map(_converted, table.parts, self.table.parts, self.has_gaps))
        sparse = table.sparse
        if sparse and self.table.sparse:
            values = sparse.values.astype(self.table.sparse.values.dtype, copy=False)
            sparse = dataclasses.replace(sparse, values=values)
        return dataclasses.replace(table, parts=parts, sparse=sparse)


def _columns(table: Table) -> list[object]:
    return [(list(part.names), part.values.shape[1]) for part in table.parts]


def _is_void(part: Columns) -> bool:
    """Whether it is one column of missing values, whose type then says nothing."""
    values = part.values
    if values.shape[1] != 1 or len(values) == 0:
        return False
    return bool(values.dtype.kind == "f" and np.isnan(values[0, 0]) and np.isnan(values).all())


def _common(a: Columns, b: Columns) -> Columns:
    if a.kind != b.kind:
        return a
    return dataclasses.replace(a, values=np.concatenate([a.values, b.values]))


def _converted(part: Columns, common: Columns, has_gaps: bool) -> Columns:
    dtype = common.values.dtype
    if has_gaps and common.kind in (Kind.plain, Kind.boolean):
        dtype = np.result_type(dtype, np.float32)
    if _is_void(part):
        missing = {Kind.category: -1, Kind.date: "NaT"}.get(common.kind, np.nan)
        return dataclasses.replace(common, values=np.full(part.values.shape, missing, dtype))
    if part.kind != common.kind or part.kind == Kind.category:
        return part
    if dtype.kind == "f" and has_long_integers(part.values):
        raise Error(
            f"{', '.join(part.names) or 'the table'} has integers of 2^53 or more, and gaps or "
            "other types on another rank, so they would be rounded. Give it one type on all "
            "ranks, such as text"
        )
    return dataclasses.replace(part, values=part.values.astype(dtype, copy=False))
