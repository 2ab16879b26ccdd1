"""The package's exceptions, and the library's messages in Python's spelling."""

import contextlib
import functools
from collections.abc import Iterator, Mapping

from . import _native
from ._spelling import Speller


class Error(ValueError):
    """A call has failed. Under MPI, every rank raises it.

    `kind` is one of "request", "row", "table", "file", "checkpoint", "system" and "stop".
    `row` is the row of the whole table that is at fault, if there is one.
    """

    __module__ = "shoal"

    def __init__(self, message: str, kind: str = "request", row: int | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.row = row


class Stopped(Error):
    """A call has ended at its time limit or on request. The same call resumes it."""

    __module__ = "shoal"


class ShoalWarning(UserWarning):
    """What the program prints after `shoal: warning:`."""

    __module__ = "shoal"


@functools.cache
def _speller() -> Speller:
    methods = _native.methods()
    calls = [(command.name, "") for command in _native.commands()]
    calls += [("fit", method) for method in methods]
    return Speller((option for call in calls for option in _native.options(*call)), methods)


def in_python_words(message: str, names: Mapping[str, str] | None = None) -> str:
    return _speller().respelled(message, names)


@contextlib.contextmanager
def converting(what: str) -> Iterator[None]:
    """Turns a refusal of NumPy, or of a library of frames, into an `Error` that says of what."""
    try:
        yield
    except (TypeError, ValueError) as fault:
        raise Error(f"{what}: {fault}") from None


@contextlib.contextmanager
def translated(names: Mapping[str, str] | None = None) -> Iterator[None]:
    """Turns a failure of the library into an `Error`."""
    try:
        yield
    except _native.Failure as failure:
        message, kind, row = failure.args
        error = Stopped if kind == "stop" else Error
        raise error(in_python_words(message, names), kind, None if row < 0 else row) from None
