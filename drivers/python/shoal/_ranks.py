"""The processes that make a call together: this one alone, or an mpi4py communicator."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from . import _native
from ._errors import Error

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

T = TypeVar("T")


class Ranks:
    """All its methods are collective."""

    def __init__(self, comm: Intracomm | None) -> None:
        self.comm = comm
        self.native = _native.Communicator.alone() if comm is None else _native_twin(comm)
        self.is_root = comm is None or comm.rank == 0

    def combined(self, mine: T, merge: Callable[[T, T], T]) -> T:
        """The ranks' values, merged in rank order. `merge` must not fail."""
        total: T = mine if self.comm is None else self.comm.allreduce(mine, merge)
        return total

    def agreed(self, work: Callable[[], T]) -> T:
        """Runs local work. If that fails on any rank, all raise an `Error`."""
        if self.comm is None:
            return work()
        try:
            value = work()
        except BaseException as fault:
            cause = str(fault) if isinstance(fault, Error) else f"{type(fault).__name__}: {fault}"
            first = self.combined(f"on rank {self.comm.rank}: {cause}", _first_given)
            if isinstance(fault, Exception):
                raise Error(first) from fault
            raise  # Ctrl-C or an exit, which this rank must still obey
        if first := self.combined("", _first_given):
            raise Error(first)
        return value


def _first_given(earlier: str, later: str) -> str:
    return earlier or later


def _native_twin(comm: Intracomm) -> _native.Communicator:
    """The library's duplicate of a communicator. MPI keeps it until that one is freed."""
    from mpi4py import MPI

    if not isinstance(comm, MPI.Intracomm) or comm == MPI.COMM_NULL:
        raise Error(f"`comm` must be an intracommunicator of mpi4py, and is {comm!r}")
    key = _attribute_key()
    twin = comm.Get_attr(key)
    if not isinstance(twin, _native.Communicator):
        twin = _native.Communicator.of_handle(comm.py2f())
        comm.Set_attr(key, twin)
    return twin


@functools.cache
def _attribute_key() -> int:
    from mpi4py import MPI

    if not MPI.Is_initialized():
        raise Error("MPI has not been started. Call MPI.Init_thread() first")
    _require_one_mpi(MPI.get_vendor()[0], MPI.Get_library_version())
    return MPI.Comm.Create_keyval()


def _require_one_mpi(vendor: str, version: str) -> None:
    """A handle of one MPI library means nothing to another, and would crash it."""
    theirs = version.rstrip("\0").strip()
    ours = _native.mpi_library_version().strip()
    if (vendor == "Open MPI") == _native.built_for_open_mpi and ours == theirs:
        if _native.mpi_has_started():
            return
    raise Error(
        f"mpi4py and shoal were built for different MPI libraries: mpi4py uses {vendor} "
        f"({theirs.splitlines()[0]}), and shoal {ours.splitlines()[0]}. Install both in one "
        "environment, or build mpi4py anew with shoal's MPI: pip install --no-binary mpi4py mpi4py"
    )
