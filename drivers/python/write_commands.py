"""Writes a function for each of the library's commands, and their types.

Usage: write_commands.py SOURCE STUBS

The build runs this, so a new command, method or option needs no Python.
"""

import itertools
import sys
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

# The package cannot be imported before it has its commands, so these two come by their own names.
if TYPE_CHECKING:
    from shoal import _native, _spelling
else:
    import _native
    import _spelling

NOTICE = '"""The commands. drivers/python/write_commands.py has written this file."""\n\n'
SOURCE_HEAD = "from ._calls import call\n"
STUBS_HEAD = """\
import datetime
import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal, overload

from mpi4py.MPI import Intracomm
from numpy.typing import ArrayLike

from ._result import Result
"""
SHARED_HELP = """\
The data is paths, a NumPy array, a SciPy sparse matrix, a dict of columns, a frame of pandas,
Polars or Arrow, or an earlier result. Without `output`, the result stays in memory.

With `comm`, an mpi4py communicator, all its ranks make this call, and each gives its own rows."""
TYPES = {
    "flag": "bool",
    "integer": "int",
    "real": "float",
    "size": "int | str",
    "duration": "float | str | datetime.timedelta",
    "choice": "",
    "text": "str | float | os.PathLike[str] | Iterable[str]",
    "column": "str | ArrayLike",
    "dataset": "str | ArrayLike",
}


def type_of(option: _native.OptionInfo) -> str:
    if option.repeats:
        return "str | float | Iterable[Any] | Mapping[str, Any]"
    words = f"Literal[{', '.join(map(repr, option.words))}]" if option.words else ""
    return " | ".join(filter(None, [words, TYPES[option.kind]]))


def shown_type(option: _native.OptionInfo) -> str:
    """For the help, where the full type would be in the way."""
    if option.repeats:
        return "str, list or dict" if "=" in option.placeholder else "str or list"
    shown = {"text": "str", "column": "name or array", "dataset": '"FILE:/dataset" or array'}
    others = shown.get(option.kind, TYPES[option.kind].replace("datetime.", "").replace("|", "or"))
    return ", ".join([*(f'"{word}"' for word in option.words), *filter(None, [others])])


def section(title: str, options: Iterable[_native.OptionInfo], speller: _spelling.Speller) -> str:
    lines = [title, "-" * len(title)]
    for option in options:
        meaning = option.help + (f". Default: {option.default}" if option.default else "")
        lines.append(f"{_spelling.python_name(option.key)} : {shown_type(option)}")
        lines += [" " * 4 + line for line in textwrap.wrap(speller.respelled(meaning), 84)]
    return "\n".join(lines)


def docstring(command: _native.CommandInfo, method: str, speller: _spelling.Speller) -> str:
    """With no method, it has the options of every method."""
    methods = _native.methods()
    operands = command.operands.partition("-o ")[0].rstrip(" [").split()
    parts = [
        f"{method}: {methods[method]}." if method else f"{command.purpose}.",
        f"shoal.{_spelling.python_name(command.name)}({', '.join(operands)}, **options)",
        SHARED_HELP,
    ]
    options = _native.options(command.name, method)
    for title, group in itertools.groupby(options, lambda option: option.group):
        parts.append(section(title, group, speller))
    shared = {option.group for option in options}
    for name, purpose in methods.items() if command.takes_method and not method else []:
        own = (o for o in _native.options(command.name, name) if o.group not in shared)
        parts.append(section(f'"{name}": {purpose}', own, speller))
    return "\n\n".join(parts) + "\n"


def source_of(command: _native.CommandInfo, speller: _spelling.Speller) -> str:
    first, method = ("method, /, ", "method") if command.takes_method else ("", '""')
    return (
        f"def {_spelling.python_name(command.name)}({first}*data, comm=None, **options):\n"
        f"    {docstring(command, '', speller)!r}\n"
        f"    return call({command.name!r}, {method}, data, options, comm)\n"
    )


def stub_of(command: _native.CommandInfo, method: str, speller: _spelling.Speller) -> str:
    parameters = [f"method: Literal[{method!r}]", "/"] if method else []
    parameters += ["*data: Any", "comm: Intracomm | None = None"]
    parameters += [
        f"{_spelling.python_name(option.key)}: {type_of(option)} | None = None"
        for option in _native.options(command.name, method)
    ]
    listed = "".join(f"    {parameter},\n" for parameter in parameters)
    return (
        f"def {_spelling.python_name(command.name)}(\n{listed}) -> Result:\n"
        f"    {docstring(command, method, speller)!r}\n"
    )


def stubs_of(command: _native.CommandInfo, speller: _spelling.Speller) -> list[str]:
    if not command.takes_method:
        return [stub_of(command, "", speller)]
    return ["@overload\n" + stub_of(command, method, speller) for method in _native.methods()]


def main(source: Path, stubs: Path) -> None:
    commands = _native.commands()
    calls = [(command.name, "") for command in commands]
    calls += [("fit", method) for method in _native.methods()]
    options = (option for call in calls for option in _native.options(*call))
    speller = _spelling.Speller(options, _native.methods())

    names = [_spelling.python_name(name) for c in commands for name in (c.name, c.alias) if name]
    aliases = [f"{c.alias} = {_spelling.python_name(c.name)}\n" for c in commands if c.alias]
    ending = [*aliases, f"__all__ = {names!r}\n"]
    functions = [source_of(command, speller) for command in commands]
    typed = [stub for command in commands for stub in stubs_of(command, speller)]
    source.write_text("\n".join([NOTICE + SOURCE_HEAD, *functions, *ending]), "utf-8")
    stubs.write_text("\n".join([NOTICE + STUBS_HEAD, *typed, *ending]), "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
