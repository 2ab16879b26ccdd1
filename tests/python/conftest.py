"""The tests of the installed package. They compare it with the program beside their Python."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import h5py
import numpy as np
import pytest

BIN = Path(sys.executable).parent
ENVIRONMENT = os.environ | {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMP_WAIT_POLICY": "passive",
    "MPLBACKEND": "agg",
}


@pytest.fixture(autouse=True)
def in_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def launch(*words, ranks=None):
    launcher = [BIN / "mpirun", "--oversubscribe", "-n", str(ranks)] if ranks else []
    done = subprocess.run(
        ["timeout", "-k", "5", "200", *launcher, *words],
        env=ENVIRONMENT,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return done


def program(line, output="program.h5"):
    """The arrays that the program writes for a command line."""
    launch(BIN / "shoal", *line.split(), "--force", "-o", output)
    return arrays_in(output)


def script(code, ranks=None):
    """Runs code in new processes. On several ranks it has `comm`."""
    head = "import numpy as np, pytest, shoal\n"
    if ranks:
        head += "from mpi4py import MPI\ncomm = MPI.COMM_WORLD\n"
    Path("script.py").write_text(head + textwrap.dedent(code))
    # With mpi4py's own runner, a failed assertion on one rank ends them all.
    runner = ["-m", "mpi4py"] if ranks else []
    return launch(sys.executable, *runner, "script.py", ranks=ranks)


def arrays_in(path):
    found = {}

    def take(name, item):
        if isinstance(item, h5py.Dataset):
            found[name] = (item.asstr() if h5py.check_string_dtype(item.dtype) else item)[()]

    with h5py.File(path) as file:
        file.visititems(take)
    return found


def assert_same(result, expected):
    """Bit for bit, outside /run."""
    names = sorted(name for name in expected if not name.startswith("run/"))
    assert names == sorted(name for name in result if not name.startswith("run/"))
    for name in names:
        a, b = np.asarray(result[name]), np.asarray(expected[name])
        assert (a.dtype.kind, a.shape) == (b.dtype.kind, b.shape), name
        assert a.tolist() == b.tolist() if a.dtype.kind in "OU" else a.tobytes() == b.tobytes(), (
            name
        )


def save(path, **datasets):
    with h5py.File(path, "w") as file:
        file.update(datasets)


def numbers(rows=3000, columns=5, dtype="f8"):
    """Features, and a target that depends on the first two."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns)) + 3 * rng.integers(3, size=(rows, 1))
    return X.astype(dtype), np.sin(X[:, 0]) + X[:, 1] + rng.normal(0, 0.1, rows)
