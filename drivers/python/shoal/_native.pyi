"""The compiled module, whose sources are in drivers/python/native."""

import enum
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

class Failure(Exception):
    """Its arguments are the message, the kind and the row."""

class CommandInfo:
    name: str
    alias: str
    operands: str
    purpose: str
    takes_method: bool

class OptionInfo:
    key: str
    group: str
    help: str
    placeholder: str
    kind: str
    words: list[str]
    repeats: bool
    default: str

def version() -> str: ...
def optional_formats() -> list[str]: ...
def commands() -> list[CommandInfo]: ...
def methods() -> dict[str, str]: ...
def options(command: str, method: str, /) -> list[OptionInfo]: ...
def read_job(path: str, /) -> tuple[str, str, list[str], list[str], list[tuple[str, str]]]: ...

class Communicator:
    @staticmethod
    def alone() -> Communicator: ...
    @staticmethod
    def of_handle(handle: int, /) -> Communicator: ...

built_for_open_mpi: bool

def mpi_library_version() -> str: ...
def mpi_has_started() -> bool: ...

class Kind(enum.Enum):
    plain = 0
    boolean = 1
    date = 2
    category = 3

class Table:
    def __init__(self, row_shape: Sequence[int], /) -> None: ...
    def add_columns(
        self,
        values: NDArray[Any],
        names: Sequence[str],
        are_beside: bool,
        kind: Kind,
        ticks_per_second: int,
        levels: Sequence[str],
        /,
    ) -> None: ...
    def set_sparse(
        self,
        columns: int,
        starts: NDArray[np.int64],
        indices: NDArray[np.int32],
        values: NDArray[Any],
        /,
    ) -> None: ...

class Result:
    kind: str
    path: str
    summary: str
    warnings: list[str]
    def paths(self) -> list[str]: ...
    def contains(self, path: str, /) -> bool: ...
    def at(self, path: str, /) -> NDArray[Any] | tuple[list[str], list[int]]: ...
    def page(self) -> str: ...
    def save(self, path: str, replace: bool, /) -> None: ...
    def detached(self) -> Result: ...

class Call:
    def __init__(
        self,
        command: str,
        method: str,
        operands: list[list[str] | Result | Table],
        settings: list[tuple[str, str | NDArray[np.float64]]],
        job_file: str,
        /,
    ) -> None: ...
    def run(
        self, ranks: Communicator, listener: Callable[[bool, str], None], redraws: bool, /
    ) -> Result: ...

def request_stop() -> None: ...
def release_threads() -> None: ...
