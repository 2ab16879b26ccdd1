"""Times fits from an array beside the program's, and one row's prediction beside scikit-learn's.

Usage: .conda/bin/python scripts/benchmark_python.py
"""

import json
import subprocess
import sys
import tempfile
import timeit
import warnings
from functools import partial
from pathlib import Path

from sklearn.ensemble import RandomForestClassifier

import shoal

PROGRAM = Path(sys.executable).with_name("shoal")
ROUNDS = 5
FITS: list[tuple[str, str, int, int, dict[str, int]]] = [
    ("kmeans", "blobs", 2_000_000, 32, {"k": 64, "max_iter": 20, "tol": 0}),
    ("gmm", "blobs", 500_000, 16, {"k": 16, "max_iter": 10, "tol": 0}),
    ("pca", "blobs", 2_000_000, 128, {"components": 20}),
    ("forest", "classes", 300_000, 28, {"trees": 30}),
    ("boosting", "regression", 300_000, 28, {"trees": 100}),
    ("logistic", "classes", 1_000_000, 100, {"ridge": 1}),
]


def seconds_of_program(words: list[str]) -> float:
    done = subprocess.run([PROGRAM, *words, "--json"], capture_output=True, check=True)
    return float(json.loads(done.stdout)["seconds"]["fit"])


def compare_fits(folder: str) -> None:
    for method, kind, rows, columns, options in FITS:
        path = f"{folder}/data.h5"
        data = shoal.generate(kind, rows=rows, features=columns, output=path, force=True)
        target = None if kind == "blobs" else data["y"]
        words = ["fit", method, path, "--no-rows", "--force", "-o", f"{folder}/result.h5"]
        words += [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
        words += [] if target is None else ["--target=y"]
        fit = partial(shoal.fit, method, data["X"].copy(), target=target, no_rows=True, **options)
        times = [(seconds_of_program(words), timeit.timeit(fit, number=1)) for _ in range(ROUNDS)]
        program, python = map(min, zip(*times, strict=True))
        print(f"{method:9} program {program:.3f} s, Python {python:.3f} s: {python / program:.2f}")


def compare_predictions(folder: str) -> None:
    data = shoal.generate("classes", rows=20_000, features=28)
    shoal.fit("forest", data["X"], target=data["y"], output=f"{folder}/forest.h5")
    models = {
        "shoal.load": shoal.load(f"{folder}/forest.h5"),
        "shoal's estimator": shoal.RandomForestClassifier().fit(data["X"], data["y"]),
        "scikit-learn": RandomForestClassifier(n_jobs=-1)
        .fit(data["X"], data["y"])
        .set_params(n_jobs=None),  # its threads only slow one row down
    }
    for name, model in models.items():
        predict = partial(model.predict, data["X"][:1])
        first = timeit.timeit(predict, number=1)
        later = min(timeit.repeat(predict, number=50, repeat=ROUNDS)) / 50
        print(f"one row, {name}: {1000 * later:.2f} ms, and the first time {1000 * first:.1f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work, warnings.catch_warnings(action="ignore"):
        compare_fits(work)
        compare_predictions(work)
