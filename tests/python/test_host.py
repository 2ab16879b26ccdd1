"""shoal as a guest: beside other libraries, threads, workers and signals."""

import contextlib
import logging
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import pytest
from conftest import assert_same, numbers, save, script
from threadpoolctl import threadpool_limits

import shoal

X, Y = numbers()

# Each would take minutes.
LONG_FITS = {
    "gmm": {"k": 20, "max_iter": 10**6, "tol": 0},
    "kmeans": {"k": 500, "restarts": 10**5},
    "forest": {"target": "x0", "trees": 10**5, "max_depth": 8},
    "boosting": {"target": "x0", "trees": 10**6},
    "ann": {"target": "x0", "epochs": 10**6, "rate": 1e-6},
    "hclust": {"linkage": "single"},
}


@contextlib.contextmanager
def soon(action, seconds=0.3):
    timer = threading.Timer(seconds, action)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


@pytest.mark.parametrize("method", LONG_FITS)
def test_ctrl_c_ends_a_fit_soon(method):
    """The timer's thread runs only if the fit has released the GIL."""
    rows, _ = numbers(200_000)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    start = time.monotonic()
    with pytest.raises(KeyboardInterrupt), soon(lambda: os.kill(os.getpid(), signal.SIGINT)):
        shoal.fit(method, rows, output="r.h5", **LONG_FITS[method])
    assert time.monotonic() - start < 20
    assert os.listdir() == []
    assert shoal.fit("kmeans", X, k=2)["metrics/converged"]


def test_a_stopped_fit_resumes_with_the_same_bits():
    options = {"target": Y, "trees": 30}
    shoal.request_stop()
    with pytest.raises(shoal.Stopped, match="resumes"):
        shoal.fit("boosting", X, output="r.h5", **options)
    resumed = shoal.fit("boosting", X, output="r.h5", **options)
    assert resumed["run/resumed"]
    assert_same(resumed, shoal.fit("boosting", X, **options))


@pytest.mark.parametrize("quiet", [False, True])
def test_progress_goes_to_pythons_stream_and_notes_to_its_logger(quiet, capsys, caplog):
    with (
        caplog.at_level(logging.INFO, "shoal"),
        pytest.raises(shoal.Stopped),
        soon(shoal.request_stop, 3),
    ):
        shoal.fit("boosting", X, output="r.h5", quiet=quiet, **LONG_FITS["boosting"])
    assert ("/1000000" in capsys.readouterr().err) != quiet
    assert ("(`task` changes that)" in caplog.text) != quiet


def test_it_needs_only_numpy_and_starts_no_mpi():
    script("""
        import sys
        for name in ("mpi4py", "sklearn", "scipy", "pandas", "polars", "pyarrow", "h5py"):
            assert name not in sys.modules
            sys.modules[name] = None
        assert shoal.fit("kmeans", {"a": [1, 2, 9]}, k=2)["metrics/sse"] == 0.5
        assert not shoal._native.mpi_has_started()
    """)


def test_it_takes_the_cores_that_the_host_allows():
    assert shoal.fit("kmeans", X)["run/threads"] <= len(os.sched_getaffinity(0))
    with threadpool_limits(1):
        assert shoal.fit("kmeans", X)["run/threads"] == 1
        assert shoal.fit("kmeans", X, threads=3, quiet=True)["run/threads"] == 3


@pytest.mark.parametrize("mode", ["r", "r+"])
def test_h5py_may_have_the_same_files_open(mode):
    save("d.h5", X=np.zeros_like(X) if mode == "r+" else X)
    with h5py.File("d.h5", mode) as file:
        if mode == "r+":
            file["X"][:] = X
        result = shoal.fit("forest", "d.h5", target="x0", trees=3, output="r.h5")
        assert np.array_equal(file["X"], X)
    assert_same(result, shoal.fit("forest", X, target="x0", trees=3))
    predicted = result.predict(X)["prediction"]
    with h5py.File("r.h5") as file:
        assert np.array_equal(shoal.load("r.h5").predict(X)["prediction"], predicted)
        assert file["model/method"][()] == b"forest"
    with pytest.raises(OSError, match="(?i)unable to .*open"):  # h5py's own errors are intact
        h5py.File("absent.h5")


def test_threads_may_share_a_model_and_fit_at_once():
    model = shoal.fit("forest", X, target=Y, trees=5)
    wanted = model.predict(X)["prediction"]

    def work(row):
        assert_same(shoal.fit("forest", X, target=Y, trees=5), model)
        return model.predict(X[row : row + 1])["prediction"][0]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(12))) == wanted[:12].tolist()


@pytest.mark.parametrize("backend", ["loky", "multiprocessing"])
def test_joblibs_workers_after_a_fit_on_threads(backend):
    script(f"""
        from joblib import Parallel, delayed
        X = np.random.default_rng(0).normal(size=(20_000, 3))

        def fit(k):
            return shoal.fit("kmeans", X, k=k, threads=2)

        if __name__ == "__main__":
            wanted = [fit(k)["metrics/sse"] for k in (2, 3)]
            results = Parallel(2, backend={backend!r})(delayed(fit)(k) for k in (2, 3))
            assert [result["metrics/sse"] for result in results] == wanted
    """)
