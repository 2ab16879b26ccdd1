"""Where the library's log goes: progress to standard error, and notes to the logger "shoal"."""

import contextlib
import logging
import sys
import time

from ._errors import in_python_words

_LOGGER = logging.getLogger("shoal")
_SILENT_SECONDS = 1  # a short call shows nothing


class Listener:
    def __init__(self) -> None:
        self._start = time.monotonic()
        self._drawn = 0  # the length of the line that is shown
        stream = sys.stderr
        is_terminal = stream is not None and not stream.closed and stream.isatty()
        self.redraws = is_terminal or type(stream).__module__.startswith("ipykernel")

    def __call__(self, is_progress: bool, text: str) -> None:
        if not is_progress:
            if _LOGGER.isEnabledFor(logging.INFO):
                _LOGGER.info(in_python_words(text))
        elif not self.redraws:
            _write(text + "\n")
        elif self._drawn or (text and time.monotonic() - self._start > _SILENT_SECONDS):
            _write("\r" + text.ljust(self._drawn) + ("" if text else "\r"))
            self._drawn = len(text)


def _write(text: str) -> None:
    with contextlib.suppress(OSError, ValueError):  # a full or closed log ends no fit
        print(text, end="", file=sys.stderr, flush=True)
