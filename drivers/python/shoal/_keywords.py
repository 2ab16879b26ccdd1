"""Keyword arguments, as the settings that the command line would have."""

from __future__ import annotations

import datetime
import functools
import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import Error, converting
from ._table import Table, series_name

Setting: TypeAlias = tuple[str, str | NDArray[np.float64]]


@functools.cache
def _options(command: str, method: str) -> dict[str, _native.OptionInfo]:
    return {option.key: option for option in _native.options(command, method)}


def key_of(keyword: str) -> str:
    return keyword.rstrip("_").replace("_", "-")


def settings_of(
    command: str, method: str, keywords: Mapping[str, Any], table: Table | None
) -> tuple[list[Setting], Table | None]:
    """Also gives the table again, with a column and a role for each keyword that is an array."""
    settings: list[Setting] = []
    for keyword, value in keywords.items():
        if value is None:
            continue
        key = key_of(keyword)
        option = _options(command, method).get(key)
        if option is None or _is_single(value):  # the library refuses an unknown key
            settings.append((key, _text(value)))
        elif isinstance(value, Mapping) and not option.repeats:
            wanted = option.placeholder or "True or False"
            raise Error(f"`{keyword}` takes {wanted}, and no {type(value).__name__}")
        elif option.kind == "dataset":
            with converting(f"`{keyword}`"):
                settings.append((key, np.ascontiguousarray(value, np.float64)))
        elif option.kind == "column":
            if table is None:
                raise Error(f"`{keyword}` must name a column, since the data is no array or frame")
            if isinstance(value, tuple) and str(value) in table.names:  # of a MultiIndex
                settings.append((key, str(value)))
            else:
                table = table.with_beside(key, _name_beside(table, keyword, value), value)
        elif option.repeats:
            if getattr(value, "dtype", None) == np.bool_:
                raise Error(f"`{keyword}` takes text, and no mask. Apply the mask to the data")
            entries = _entries(value, names_options="KEY" in option.placeholder)
            if key == "columns" and not entries:
                raise Error("`columns` is empty, which leaves no feature")
            settings += [(key, text) for text in entries]
        else:
            settings.append((key, _text(value)))
    return settings, table


def _is_single(value: object) -> bool:
    return isinstance(value, str | bytes | os.PathLike) or not isinstance(value, Iterable)


def _name_beside(table: Table, keyword: str, values: object) -> str:
    name = series_name(values)
    if name in table.names:
        raise Error(
            f"`{keyword}` is a column called {name}, and the data has one too. For that column, "
            f"give {keyword}={name!r}. For other values, rename them, and consider drop={name!r}"
        )
    name = name or ("y" if keyword == "target" else keyword)
    taken = table.names
    while name in taken:
        name += "_"
    return name


def _entries(value: Iterable[Any], names_options: bool) -> list[str]:
    """A mapping gives NAME=A,B for a list, as in a grid, and NAME:KEY=A for a step's options."""
    if not isinstance(value, Mapping):
        groups = (
            _entries(v, names_options) if isinstance(v, Mapping) else [_text(v)] for v in value
        )
        return [entry for group in groups for entry in group]
    entries = []
    for name, given in value.items():
        key = key_of(name) if names_options else str(name)
        if isinstance(given, Mapping):
            options = ",".join(f"{key_of(k)}={_text(v, '+')}" for k, v in given.items())
            entries.append(f"{key}:{options}" if options else key)
        else:
            entries.append(f"{key}={_text(given)}" if names_options else f"{key}={given}")
    return entries


def _text(value: Any, separator: str = ",") -> str:
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, bytes | os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, datetime.timedelta):
        return f"{value.total_seconds()}s"
    return str(value) if _is_single(value) else separator.join(map(_text, value))
