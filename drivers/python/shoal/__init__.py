"""Classical statistical learning for HPC clusters, with one answer at any rank count.

Each command of the program `shoal` is a function, and each of its options a keyword:

    result = shoal.cv("forest", frame, target="z", trees=200, grid={"mtry": [2, 4]})
    result["metrics/cv_error"]
    result.predict(new_frame)["prediction"]

`shoal.KMeans` and the other classes are scikit-learn estimators, and need scikit-learn.
"""

import importlib
import os
from typing import TYPE_CHECKING

from . import _native
from ._calls import load as load
from ._calls import request_stop as request_stop
from ._calls import run as run
from ._commands import *  # noqa: F403  (the build writes it from the library's descriptions)
from ._errors import Error as Error
from ._errors import ShoalWarning as ShoalWarning
from ._errors import Stopped as Stopped
from ._result import Result as Result

if TYPE_CHECKING:
    from .estimators import *  # noqa: F403

__version__ = _native.version()

_ESTIMATORS = (
    "KMeans",
    "GaussianMixture",
    "PCA",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "GradientBoostingClassifier",
    "GradientBoostingRegressor",
    "LinearRegression",
    "LogisticRegression",
)

# OpenMP's threads do not survive a fork, and a child that waited for them would hang.
os.register_at_fork(before=_native.release_threads)


def __getattr__(name: str) -> type:
    """Imports an estimator at its first use, so that `import shoal` needs no scikit-learn."""
    if name in _ESTIMATORS:
        estimator: type = getattr(importlib.import_module(".estimators", __name__), name)
        return estimator
    raise AttributeError(f"module 'shoal' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*globals(), *_ESTIMATORS]
