"""The frames and columns of pandas, Polars and Arrow. None of these is imported until it is met."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ._columns import Columns, category, columns_of_array, decoded
from ._errors import converting

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    import pyarrow as pa


def _is_a(value: object, library: str, *classes: str) -> bool:
    module = sys.modules.get(library)
    return module is not None and isinstance(value, tuple(getattr(module, c) for c in classes))


def named_columns(data: Any) -> Iterable[tuple[object, Any]] | None:
    """The names and the columns of anything that has named columns."""
    if _is_a(data, "polars", "DataFrame", "LazyFrame"):
        return [(series.name, series) for series in data.lazy().collect()]
    if _is_a(data, "pandas", "DataFrame") or isinstance(data, Mapping):
        return list(data.items())
    if isinstance(data, np.ndarray) and data.dtype.names:
        return [(name, data[name]) for name in data.dtype.names]
    if _is_a(data, "pyarrow", "Table", "RecordBatch", "RecordBatchReader"):
        table = sys.modules["pyarrow"].table(data)
        index = (table.schema.pandas_metadata or {}).get("index_columns", [])
        columns = zip(table.column_names, table.columns, strict=True)
        return [(name, column) for name, column in columns if name not in index]
    return None


def columns_of(values: Any, name: str = "") -> Columns:
    """A column of any of these libraries, or anything that NumPy takes for an array."""
    with converting(f"column {name}" if name else "the data"):
        if _is_a(values, "polars", "Series"):
            columns = _of_polars(values)
        elif _is_a(values, "pyarrow", "Array", "ChunkedArray"):
            columns = _of_arrow(values)
        elif _is_a(values, "pandas", "Series", "Index", "Categorical"):
            columns = _of_pandas(sys.modules["pandas"].Series(values, copy=False))
        else:
            columns = columns_of_array(as_array(values))
    return columns.named(name) if name else columns


def as_array(values: Any) -> np.ndarray[Any, Any]:
    """Without the subclass, such as `np.matrix`, unless it has a mask."""
    if isinstance(values, np.ma.MaskedArray):
        return values
    array = np.asarray(values)
    # NumPy would spell the numbers of a mixed list, NaN among them, and pad each text.
    is_listed_text = isinstance(values, list | tuple) and array.dtype.kind in "SU"
    return np.array(values, object) if is_listed_text else array


def _with_gaps(filled: Any, gaps: Any) -> Columns:
    return columns_of_array(np.ma.masked_array(np.asarray(filled), np.asarray(gaps)))


def _of_pandas(series: pd.Series) -> Columns:
    import pandas as pd

    dtype = series.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return category(series.cat.codes.to_numpy(), dtype.categories.tolist())
    if isinstance(dtype, pd.ArrowDtype):
        return _of_arrow(sys.modules["pyarrow"].array(series))
    if isinstance(dtype, pd.DatetimeTZDtype):
        return columns_of_array(series.dt.tz_convert(None).to_numpy())
    if isinstance(dtype, pd.PeriodDtype):
        return columns_of_array(series.dt.start_time.to_numpy())
    if hasattr(dtype, "numpy_dtype") and dtype.kind in "biuf":  # Int64, boolean and the like
        return _with_gaps(series.to_numpy(dtype.numpy_dtype, na_value=0), series.isna())
    if dtype.kind in "OU":
        codes, distinct = pd.factorize(series)
        return decoded(codes, distinct.tolist())
    return columns_of_array(series.to_numpy())


def _of_polars(series: pl.Series) -> Columns:
    import polars as pl

    dtype = series.dtype
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        texts = series.cast(pl.String)
        levels = texts.drop_nulls().unique()
        codes = texts.cast(pl.Enum(levels)).to_physical().cast(pl.Int64).fill_null(-1)
        return category(codes.to_numpy(), levels.to_list())
    if dtype == pl.Time:
        series = series.to_physical().cast(pl.Duration("ns"))
    if str(dtype).endswith("Int128"):
        return columns_of_array(np.array(series.to_list(), object))
    if series.has_nulls() and (series.dtype.is_integer() or dtype == pl.Boolean):
        return _with_gaps(series.fill_null(strategy="zero"), series.is_null())
    return columns_of_array(series.to_numpy())


def _of_arrow(column: pa.Array | pa.ChunkedArray) -> Columns:
    import pyarrow as pa

    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    kind = column.type
    if kind in (pa.string(), pa.large_string(), pa.string_view()):
        column = column.cast(pa.large_string()).dictionary_encode()
    if isinstance(column, pa.DictionaryArray):
        codes = column.indices.cast(pa.int64()).fill_null(-1)
        return category(codes.to_numpy(), column.dictionary.to_pylist())
    if pa.types.is_fixed_size_list(kind) and column.null_count == 0:
        cells = column.flatten().to_numpy(zero_copy_only=False)
        return columns_of_array(cells.reshape(len(column), kind.list_size))
    if pa.types.is_time(kind):
        ticks = column.view(pa.int32() if kind.bit_width == 32 else pa.int64())
        column = ticks.cast(pa.int64()).view(pa.duration(kind.unit))
    if column.null_count > 0 and (pa.types.is_integer(column.type) or kind == pa.bool_()):
        filled = column.fill_null(pa.scalar(0).cast(column.type))
        return _with_gaps(filled, column.is_null())
    return columns_of_array(column.to_numpy(zero_copy_only=False))
