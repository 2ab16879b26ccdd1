"""One call of the library, from Python's arguments to a `Result`."""

from __future__ import annotations

import contextlib
import os
import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from . import _native
from ._errors import Error, ShoalWarning, in_python_words, translated
from ._keywords import Setting, key_of, settings_of
from ._outline import Outline
from ._progress import Listener
from ._ranks import Ranks
from ._result import Result
from ._table import Table

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm


def call(
    command: str,
    method: str,
    operands: Sequence[Any],
    keywords: Mapping[str, Any],
    comm: Intracomm | None = None,
    *,
    names: Mapping[str, str] | None = None,
    unconverged: type[ShoalWarning] = ShoalWarning,
    job_file: str = "",
) -> Result:
    """Collective. `names` has an estimator's own names for some keywords, for the messages, and
    `unconverged` is the class of the warnings of a fit that has not converged."""
    results = [operand for operand in operands if isinstance(operand, Result)]
    ranks = Ranks(results[0].comm if comm is None and results else comm)

    def convert() -> tuple[list[list[str] | _native.Result], Table | None, list[Setting]]:
        if not isinstance(method, str):
            raise Error(f'name the method first, as in shoal.{command}("kmeans", data)')
        with translated(names):
            others, table = _sorted_operands(operands)
            settings, table = settings_of(command, method, keywords, table)
        return others, table, settings

    others, table, settings = ranks.agreed(convert)
    # Every rank takes part, also one that has given paths where the others have rows.
    outline = (
        None if ranks.comm is None else ranks.combined(Outline.of(table or Table()), Outline.merged)
    )

    def prepare() -> _native.Call:
        with translated(names):
            if table is None:
                return _native.Call(command, method, [*others], settings, job_file)
            own = outline.imposed_on(table) if outline else table
            all_settings = [*settings, *own.roles]
            return _native.Call(command, method, [*others, own.native()], all_settings, job_file)

    prepared = ranks.agreed(prepare)
    listener = Listener()
    with contextlib.ExitStack() as locks, translated(names):
        for result in sorted(results, key=id):
            locks.enter_context(result.lock)
        native = prepared.run(ranks.native, listener, listener.redraws)

    outcome = Result(native, ranks.comm)

    def warn() -> None:  # which raises, under a filter of "error"
        for message in native.warnings if ranks.is_root else []:
            kind = ShoalWarning if outcome.get("metrics/converged", True) else unconverged
            warnings.warn(in_python_words(message, names), kind, stacklevel=5)

    ranks.agreed(warn)
    return outcome


def _sorted_operands(
    operands: Sequence[Any],
) -> tuple[list[list[str] | _native.Result], Table | None]:
    """The paths, words and results, and then the rows in memory, which can only come last."""
    others: list[list[str] | _native.Result] = []
    for place, operand in enumerate(operands, 1):
        words = operand if isinstance(operand, list | tuple) and operand else [operand]
        if isinstance(operand, Result):
            others.append(operand.native)
        elif all(isinstance(word, str | bytes | os.PathLike) for word in words):
            others.append([os.fsdecode(word) for word in words])
        elif place == len(operands):
            return others, Table.of(operand)
        else:
            raise Error(
                "rows in memory must be the last argument, and one table. Give a target or "
                "weights by their keywords, as in target=y"
            )
    return others, None


def load(path: str | os.PathLike[str], *, comm: Intracomm | None = None) -> Result:
    """Opens a result file, of the program or of this package. Its arrays are read when needed.

    With `comm`, all its ranks call this, and each gets an even share of the per-row arrays.
    """
    return call("show", "", [path], {}, comm)


def run(job: str | os.PathLike[str], *, comm: Intracomm | None = None, **options: Any) -> Result:
    """Runs a job file, as `shoal run` does. The keywords replace the file's options."""
    path = os.fspath(job)

    def read() -> tuple[str, str, list[str], dict[str, list[str]]]:
        with translated():
            command, method, leading, data, settings = _native.read_job(path)
        from_file: dict[str, list[str]] = {}
        for key, value in settings:
            from_file.setdefault(key, []).append(value)
        return command, method, leading + data, from_file

    command, method, operands, from_file = Ranks(comm).agreed(read)
    keywords: dict[str, Any] = {k: v[0] if len(v) == 1 else v for k, v in from_file.items()}
    keywords |= {key_of(keyword): value for keyword, value in options.items()}
    return call(command, method, operands, keywords, comm, job_file=path)


def request_stop() -> None:
    """Asks the running fit to save its checkpoint and raise `Stopped`, as SIGUSR1 asks the program.

    It is meant for a signal handler or another thread. The fit needs `output` or `checkpoint`.
    """
    _native.request_stop()
