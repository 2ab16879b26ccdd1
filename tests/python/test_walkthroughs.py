"""Runs each walk-through of the manual, on generated files in its field's layout."""

import os
import re
import runpy
from pathlib import Path

import pytest
from conftest import BIN, launch

HERE = Path(__file__).parent
PAGES = sorted((HERE.parents[1] / "docs/walkthroughs").glob("*.md"))

# The manual's rank counts are for a larger machine.
PRELUDE = f"""
PATH={os.fspath(BIN)!r}:$PATH
mpirun() {{ command mpirun --oversubscribe -n 2 "${{@:3}}" </dev/null; }}
"""


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_from_raw_files_to_the_figure(page, tmp_path):
    data = runpy.run_path(str(HERE / "walkthroughs" / f"{page.stem}.py"))
    data["write"](tmp_path)
    commands = "".join(re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL))
    launch("bash", "-ec", PRELUDE + commands)
    data["check"](tmp_path)
