"""NumPy's arrays of any type, as the few kinds of column that the library reads in place."""

from __future__ import annotations

import dataclasses
import datetime
import decimal
import itertools
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import Error
from ._native import Kind

TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


@dataclasses.dataclass(frozen=True)
class Columns:
    """One or more columns of one type. `values` has a row for each row of the table."""

    values: NDArray[Any]
    kind: Kind = Kind.plain
    levels: Sequence[str] = ()
    names: Sequence[str] = ()
    are_beside: bool = False

    def named(self, name: str) -> Columns:
        """An array in each row gives the columns name[0], name[1] and so on, as in files."""
        width = self.values.shape[1]
        names = [name] if width == 1 else [f"{name}[{j}]" for j in range(width)]
        return dataclasses.replace(self, names=names)


def columns_of_array(array: NDArray[Any]) -> Columns:
    """The first axis is the rows. There is no copy if the library can read the array as it is."""
    if array.ndim == 0:
        raise Error(f"{array.item()!r} is a single value, and not rows")
    rows = array.reshape(len(array), int(np.prod(array.shape[1:])))
    values = np.asarray(rows)
    gaps = np.ma.getmaskarray(rows) if np.ma.is_masked(rows) else None
    match values.dtype.kind:
        case "f" | "i" | "u":
            return _numbers(values, gaps)
        case "b":
            as_numbers = _numbers(values.view(np.uint8), gaps)
            return dataclasses.replace(as_numbers, kind=Kind.boolean)
        case "M":
            return _dates(values if gaps is None else np.where(gaps, np.datetime64("NaT"), values))
        case "m":
            # Not in its own unit, which the libraries choose anew for each table.
            return _numbers(values / np.timedelta64(1, "s"), gaps)
        case "O" | "S" | "T" | "U":
            return _objects(values if gaps is None else np.where(gaps, np.array(None), values))
    raise Error(f"values of the type {values.dtype} cannot be used. Give numbers, dates or text")


def category(codes: NDArray[Any], levels: Sequence[object]) -> Columns:
    """`codes` are positions among the levels, or -1 for a missing value."""
    texts = ["" if _is_missing(level) else _text(level) for level in levels]
    if not any(texts):  # with no value, nothing says that it is text
        return Columns(np.full((len(codes), int(np.prod(codes.shape[1:]))), np.nan))
    return Columns(_readable(codes if codes.ndim == 2 else codes[:, None]), Kind.category, texts)


def decoded(codes: NDArray[Any], distinct: Sequence[object]) -> Columns:
    """Python objects, given as for `category`. They are what all of them are, or else text."""
    for value in distinct:
        if isinstance(value, list | tuple | dict | set | np.ndarray | complex):
            raise Error(f"a cell holds a {type(value).__name__}. Give numbers, dates or text")
    is_given = np.array([not _is_missing(value) for value in distinct] + [False])
    given = list(itertools.compress(distinct, is_given))

    def all_are(*kinds: type) -> bool:
        return bool(given) and all(isinstance(value, kinds) for value in given)

    typed: NDArray[Any]
    if all_are(bool, np.bool_):
        typed = np.array(given, bool)
    elif all_are(numbers.Real, decimal.Decimal):
        typed = np.array(given) if all_are(numbers.Integral) else np.array(given, float)
    elif all_are(datetime.date, np.datetime64):
        typed = np.array([_in_utc(value) for value in given], "datetime64[us]")
    else:
        return category(codes, distinct)
    if typed.dtype == object:  # integers of more than 64 bits
        return category(codes, distinct)
    places = np.cumsum(is_given) - 1
    return columns_of_array(np.ma.masked_array(typed[places[codes]], ~is_given[codes]))


def has_long_integers(values: NDArray[Any]) -> bool:
    """Whether it has integers that a double may not hold."""
    if values.dtype.kind not in "iu" or values.size == 0:
        return False
    return max(int(values.max()), -int(values.min())) >= 2**53


def _numbers(values: NDArray[Any], gaps: NDArray[np.bool_] | None) -> Columns:
    if values.dtype.kind == "f" and values.itemsize not in (4, 8):
        values = values.astype(np.float32 if values.itemsize < 4 else np.float64)
    if gaps is None or not gaps.any():
        return Columns(_readable(values))
    if has_long_integers(values[~gaps]):
        # Identifiers that no real number holds stay whole as text.
        levels, codes = np.unique(values, return_inverse=True)
        return category(np.where(gaps, -1, codes.reshape(values.shape)), levels.tolist())
    reals = values.astype(np.result_type(values.dtype, np.float32))
    reals[gaps] = np.nan
    return Columns(reals)


def _dates(values: NDArray[Any]) -> Columns:
    unit, step = np.datetime_data(values.dtype)
    if unit not in TICKS_PER_SECOND or step != 1:
        is_fine = unit in ("ms", "us", "ns", "ps", "fs", "as")
        values = values.astype("datetime64[ns]" if is_fine else "datetime64[s]")
    return Columns(_readable(values), Kind.date)


def _objects(values: NDArray[Any]) -> Columns:
    if values.dtype.kind in "SU":
        levels, places = np.unique(values, return_inverse=True)
        return category(places.reshape(values.shape), levels.tolist())
    known: dict[object, int] = {}
    try:
        codes = [known.setdefault(value, len(known)) for value in values.flat]
    except TypeError as fault:
        raise Error(f"a cell is no single value ({fault}). Give numbers, dates or text") from None
    return decoded(np.array(codes, np.int64).reshape(values.shape), list(known))


def _readable(values: NDArray[Any]) -> NDArray[Any]:
    """In this machine's byte order, and with each value at a multiple of its size."""
    return np.require(values, values.dtype.newbyteorder("="), "A")


def _is_missing(value: object) -> bool:
    # NaN and NaT differ from themselves. pandas' NA refuses to say.
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def _text(value: object) -> str:
    return value.decode(errors="surrogateescape") if isinstance(value, bytes) else str(value)


def _in_utc(time: object) -> object:
    if isinstance(time, datetime.datetime) and time.tzinfo is not None:
        return time.astimezone(datetime.UTC).replace(tzinfo=None)
    return time
