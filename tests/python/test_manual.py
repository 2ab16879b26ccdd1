"""Runs the Python of the README and of the manual's page."""

import re
from pathlib import Path

import pytest
from conftest import arrays_in, numbers, save, script

ROOT = Path(__file__).parents[2]


def examples(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_examples_in_their_order(page):
    code = "".join(example for example in examples(page) if "mpi4py" not in example)
    assert "import shoal" in code
    assert "Warning" not in script(code).stderr


def test_the_example_for_mpi4py():
    (code,) = (example for example in examples("docs/python.md") if "mpi4py" in example)
    save("frames.h5", X=numbers(5000)[0])
    script(code, ranks=3)
    assert arrays_in("states.h5")["rows/cluster"].shape == (5000,)
