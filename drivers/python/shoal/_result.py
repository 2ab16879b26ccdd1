"""What every command gives."""

from __future__ import annotations

import html
import os
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _native
from ._errors import Error, in_python_words, translated
from ._ranks import Ranks

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

_KINDS_WITH_PLOTS = (
    "fit",
    "cross-validation",
    "prediction",
    "description",
    "comparison",
    "explanation",
)


class Result(Mapping[str, Any]):
    """The arrays of a result file by their paths, whether it lies in a file or in memory.

    `result["model/centers"]` is a read-only NumPy array, and `result["metrics"]` a dict of all
    that lies below that path. "rows/" may be left out, as in `result["prediction"]`. Under MPI,
    a rank has the per-row arrays for the rows that it gave, and every other array whole.
    """

    __module__ = "shoal"
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __init__(self, native: _native.Result, comm: Intracomm | None) -> None:
        self.native = native
        self.comm = comm
        self.lock = threading.RLock()  # the library lets one thread at a time use a result

    @property
    def kind(self) -> str:
        """Such as "fit" or "prediction"."""
        return self.native.kind

    @property
    def path(self) -> Path | None:
        """Its file, or None if it is in memory."""
        return Path(self.native.path) if self.native.path else None

    @property
    def summary(self) -> str:
        """What the program prints."""
        return in_python_words(self.native.summary)

    @property
    def warnings(self) -> list[str]:
        return [in_python_words(message) for message in self.native.warnings]

    def __getitem__(self, path: str) -> Any:
        if not isinstance(path, str):
            raise KeyError(path)
        name = path.strip("/")
        with self.lock, translated():
            for candidate in (name, "rows/" + name):
                if self.native.contains(candidate):
                    return _in_numpy(self.native.at(candidate))
            below = [other for other in self if other.startswith(name + "/")]
            if not below:
                raise KeyError(f"{path}. The result has {', '.join(self)}")
            return {other.removeprefix(name + "/"): self[other] for other in below}

    def __iter__(self) -> Iterator[str]:
        with self.lock, translated():
            return iter(self.native.paths())

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def predict(self, *data: Any, comm: Intracomm | None = None, **options: Any) -> Result:
        """Applies the model to new rows, with the keywords of `shoal.predict`.

        It runs on the ranks that made this result, unless `comm` names others.
        """
        from ._calls import call

        return call("predict", "", [self, *data], options, comm)

    transform = predict

    def explain(self, *data: Any, comm: Intracomm | None = None, **options: Any) -> Result:
        """What drives the predictions for these rows, with the keywords of `shoal.explain`."""
        from ._calls import call

        return call("explain", "", [self, *data], options, comm)

    def save(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Writes the file that `output` would have given. All of the result's ranks call it."""
        name = Ranks(self.comm).agreed(lambda: os.fspath(path))
        with self.lock, translated():
            self.native.save(name, force)

    def report(self) -> str:
        """A page of plots, as HTML."""
        with self.lock, translated():
            return self.native.page()

    def __repr__(self) -> str:
        return self.summary

    def _repr_html_(self) -> str:
        try:
            page = self.report() if self.kind in _KINDS_WITH_PLOTS else None
        except Error:  # only a summary, as after output to CSV
            page = None
        if page is None:
            return f"<pre>{html.escape(self.summary)}</pre>"
        # A frame keeps the page's styles and the notebook's apart.
        source = page.replace("&", "&amp;").replace('"', "&quot;")
        fit = "this.style.height = this.contentDocument.documentElement.scrollHeight + 'px'"
        return (
            f'<iframe sandbox="allow-same-origin" onload="{fit}" title="A report of shoal" '
            f'style="width: 100%; height: 40em; border: 0" srcdoc="{source}"></iframe>'
        )

    def __deepcopy__(self, memo: dict[int, object]) -> Result:
        return self  # nothing in it can be changed

    def __reduce__(self) -> tuple[Callable[[bytes], Result], tuple[bytes]]:
        """A pickle holds a result file, and so opens wherever that would. One rank can make it,
        but of a result in memory it then has only that rank's rows."""
        with tempfile.TemporaryDirectory() as folder, self.lock, translated():
            file = Path(folder, "result.h5")
            if self.path and "run/kind" in self:  # which also checks that it is the same file
                file = self.path
            else:
                self.native.detached().save(str(file), False)
            return _from_file_bytes, (file.read_bytes(),)


def _from_file_bytes(content: bytes) -> Result:
    """Stored pickles name this function, so it keeps its name and its place."""
    from ._calls import load

    with tempfile.TemporaryDirectory() as folder, translated():
        file = Path(folder, "result.h5")
        file.write_bytes(content)
        return Result(load(file).native.detached(), None)


def _in_numpy(array: np.ndarray[Any, Any] | tuple[list[str], list[int]]) -> Any:
    """A single value is a NumPy scalar or a `str`, as in h5py."""
    if isinstance(array, tuple):
        array = np.array(array[0], object).reshape(array[1])
    return array[()] if array.ndim == 0 else array
