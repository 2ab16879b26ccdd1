"""Respells the program's options in a message: `--missing drop` becomes `missing="drop"`.

The build uses this too, for the docstrings, so it imports nothing of the package.
"""

from __future__ import annotations

import keyword
import re
from collections.abc import Collection, Iterable, Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from shoal._native import OptionInfo

# Any other text in quotes is the user's, and stays as it is.
_PIECES = re.compile(
    r"""
      '--(?P<quoted_key>[\w-]+)'
    | 'shoal\ (?P<command>[a-z]+)'
    | (?<!\w)'[^']*'(?!\w)
    | (?<![^\s(])(?:--(?P<key>[a-z][a-z-]*)|-o\b)
      (?:(?P<joint>[ =])(?P<value>'[^']*'|(?!--)[^\s']+?(?=[,.:;)]?(?:\s|$))))?
    """,
    re.VERBOSE,
)
_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]?\d+)?")


def python_name(name: str) -> str:
    """Of an option or a command: `max-iter` is `max_iter`, and `import` is `import_`."""
    plain = name.replace("-", "_")
    return plain + "_" if keyword.iskeyword(plain) else plain


class Speller:
    def __init__(self, options: Iterable[OptionInfo], methods: Collection[str]) -> None:
        self._methods = methods
        self._flags: set[str] = set()
        self._words: dict[str, set[str]] = {}
        for option in options:
            self._words.setdefault(option.key, set()).update(option.words)
            if option.kind == "flag":
                self._flags.add(option.key)

    def respelled(self, text: str, names: Mapping[str, str] | None = None) -> str:
        """`names` has an estimator's own names for some keywords."""

        def respell(match: re.Match[str]) -> str:
            if match["quoted_key"]:
                return repr(python_name(match["quoted_key"]))
            if match["command"]:
                return "shoal." + python_name(match["command"])
            key = match["key"] or ("output" if match[0].startswith("-o") else "")
            rest = (match["joint"] or "") + (match["value"] or "")
            if key == "help":
                return "help()" + rest
            if key not in self._words:
                return match[0]
            name = (names or {}).get(python_name(key), python_name(key))
            if key in self._flags:
                return f"{name}=True{rest}"
            value = self._as_value(key, match["value"] or "", match["joint"] == "=", text)
            return f"{name}={value}" if value else f"`{name}`{rest}"

        return _PIECES.sub(respell, text)

    def _as_value(self, key: str, word: str, is_joined: bool, message: str) -> str:
        """The word after an option as Python would give it. Empty, if the sentence just goes on."""
        if _NUMBER.fullmatch(word) or word.startswith("'"):
            return word
        is_value = (
            is_joined
            or word in self._words[key]
            or (key == "step" and word.partition(":")[0] in self._methods)
            or any(mark in word for mark in "/=,.")
            or f"'{word}'" in message
        )
        return f'"{word}"' if word and is_value else ""
