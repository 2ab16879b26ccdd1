"""The rows that one rank gives to a call, and how the ranks come to give the same columns."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._columns import TICKS_PER_SECOND, Columns, columns_of_array
from ._errors import Error, converting
from ._frames import as_array, columns_of, named_columns
from ._native import Kind


@dataclasses.dataclass(frozen=True)
class Sparse:
    """Compressed sparse rows."""

    columns: int
    starts: NDArray[np.int64]
    indices: NDArray[np.int32]
    values: NDArray[Any]


@dataclasses.dataclass(frozen=True)
class Table:
    parts: tuple[Columns, ...] = ()
    sparse: Sparse | None = None
    row_shape: tuple[int, ...] = ()
    roles: tuple[tuple[str, str], ...] = ()  # an option's key, and the column beside that it names

    @staticmethod
    def of(data: Any) -> Table:
        """`None` is a table with no rows."""
        if data is None:
            return Table()
        if hasattr(data, "tocsr"):
            return Table(sparse=_sparse_of(data))
        if (columns := named_columns(data)) is not None:
            parts = (
                columns_of(values, str(name) or f"x{j}") for j, (name, values) in enumerate(columns)
            )
            return Table(tuple(parts))
        if getattr(data, "ndim", 1) == 1 and not isinstance(data, list | tuple):
            return Table((columns_of(data, series_name(data)),))
        if isinstance(data, list | tuple) and any(
            hasattr(item, "shape") and len(item.shape) > 1 for item in data
        ):
            raise Error("the data is a list of tables. Join them first, as with pandas.concat")
        with converting("the data"):
            array = as_array(data)
        if array.dtype == object and array.ndim == 2:  # each column may have another type
            return Table(tuple(columns_of(column) for column in array.T))
        return Table((columns_of(array),), row_shape=array.shape[1:] if array.ndim > 2 else ())

    @property
    def rows(self) -> int:
        if self.sparse is not None:
            return len(self.sparse.starts) - 1
        return len(self.parts[0].values) if self.parts else 0

    @property
    def names(self) -> set[str]:
        return {name for part in self.parts for name in part.names}

    def with_beside(self, key: str, name: str, values: Any) -> Table:
        if len(columns := list(named_columns(values) or ())) == 1:
            values = columns[0][1]
        column = dataclasses.replace(columns_of(values, name), are_beside=True)
        if column.values.shape[1] != 1:
            raise Error(f"{name} must have one value for each row, and has {len(column.names)}")
        return dataclasses.replace(
            self, parts=(*self.parts, column), roles=(*self.roles, (key, name))
        )

    def native(self) -> _native.Table:
        table = _native.Table(self.row_shape)
        if (sparse := self.sparse) is not None:
            table.set_sparse(sparse.columns, sparse.starts, sparse.indices, sparse.values)
        for part in self.parts:
            values, ticks = part.values, 1
            if part.kind == Kind.date:
                ticks = TICKS_PER_SECOND[np.datetime_data(values.dtype)[0]]
                values = values.view(np.int64)
            table.add_columns(values, part.names, part.are_beside, part.kind, ticks, part.levels)
        return table


def series_name(values: object) -> str:
    """Also of a frame that has one column."""
    columns = list(named_columns(values) or ())
    name = columns[0][0] if len(columns) == 1 else getattr(values, "name", "")
    return name if isinstance(name, str) else ""


def _sparse_of(matrix: Any) -> Sparse:
    if matrix.ndim != 2:
        raise Error(f"a sparse table has two axes, and this has {matrix.ndim}")
    rows = matrix.tocsr()
    return Sparse(
        rows.shape[1],
        np.ascontiguousarray(rows.indptr, np.int64),
        np.ascontiguousarray(rows.indices, np.int32),
        np.ascontiguousarray(columns_of_array(rows.data).values[:, 0]),
    )
