from __future__ import annotations

import dataclasses
import operator
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.utils import Tags, assert_all_finite

from .._errors import Error
from .._ranks import Ranks
from ._base import Floats, Matrix, Options, RandomState, Training, parameters
from ._supervised import Classifier, Regressor, weighted_by_class


@parameters
class LinearRegression(Regressor):
    """Least squares by QR, with the parameters of `sklearn.linear_model.LinearRegression`.

    A column that depends on earlier ones gets the coefficient 0 and a warning, where scikit-learn
    spreads a coefficient over all of them.
    """

    _: dataclasses.KW_ONLY
    fit_intercept: bool = True
    copy_X: bool = True
    tol: float = 1e-6
    n_jobs: int | None = None
    positive: bool = False

    _method = "linear"
    _supported = {"positive": (False,)}
    _model_attributes = ("coef_", "intercept_")

    def _options(self, training: Training) -> Options:
        return {"no_intercept": not self.fit_intercept}

    def _take_attributes(self, training: Training) -> None:
        coefficients = np.array([result["model/coefficients"] for result in self.results_])
        intercepts = np.array([result["model/intercept"] for result in self.results_])
        self.coef_: Floats = coefficients if self._output_shape else coefficients[0]
        self.intercept_: Floats | float = intercepts if self._output_shape else intercepts[0]
        self.rank_ = training.X.shape[1] - len(self.result_.get("metrics/dependent", ()))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


@parameters
class LogisticRegression(Classifier):
    """Logistic regression, with the parameters of `sklearn.linear_model.LogisticRegression`.

    The penalty is "l2" or None. shoal chooses its own solver, so `solver`, `dual`,
    `intercept_scaling` and `warm_start` have no effect. The intercept is never penalised, as
    scikit-learn's "liblinear" alone would have it.
    """

    penalty: str | None = "l2"
    _: dataclasses.KW_ONLY
    C: float = 1.0
    l1_ratio: float | None = 0.0
    dual: bool = False
    tol: float = 1e-4
    fit_intercept: bool = True
    intercept_scaling: float = 1
    class_weight: Mapping[Any, float] | str | None = None
    random_state: RandomState = None
    solver: str = "lbfgs"
    max_iter: int = 100
    multi_class: str = "auto"
    verbose: int = 0
    warm_start: bool = False
    n_jobs: int | None = None

    _method = "logistic"
    _names = {"ridge": "C"}
    _model_attributes = ("coef_", "intercept_")
    _supported = {
        "penalty": ("l2", None),
        "solver": ("lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga"),
        "l1_ratio": (0, None),
        "multi_class": ("auto", "multinomial"),
    }

    def decision_function(self, X: Matrix) -> Floats:
        rows = self._rows(X)
        assert_all_finite(rows, input_name="X")
        scores: Floats = rows @ self.coef_.T + self.intercept_
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def _options(self, training: Training) -> Options:
        if not self.C > 0:
            raise Error(f"C must be above 0, and is {self.C}")
        return {
            "ridge": 0 if self.penalty is None else 1 / self.C,
            # scikit-learn bounds the gradient, and shoal a step's gain, which goes with its square.
            "tol": self.tol**2,
            "max_iter": self.max_iter,
            "no_intercept": not self.fit_intercept,
        }

    def _weights(self, training: Training) -> Floats | None:
        if not isinstance(self.class_weight, str):
            return super()._weights(training)
        if self.class_weight != "balanced":
            raise Error(f'class_weight must be "balanced" or a dict, not {self.class_weight!r}')
        own = np.bincount(np.asarray(training.y), training.weights, len(self.classes_))
        totals = Ranks(self.comm).combined(own, operator.add)
        even = totals.sum() / len(totals)
        return weighted_by_class(training, even / np.where(totals > 0, totals, even))

    def _take_attributes(self, training: Training) -> None:
        seen = self.result_["model/classes"]
        given = np.column_stack(
            [
                np.atleast_2d(self.result_["model/coefficients"]),
                np.atleast_1d(self.result_["model/intercept"]),
            ]
        )
        if len(self.classes_) > 2:
            # Without a row for the first class, the others are measured against it.
            own = given if len(given) == len(seen) else np.vstack([0 * given[0], given])
            given = np.zeros((len(self.classes_), own.shape[1]))
            given[:, -1] = -np.inf  # for a class whose rows all have the weight 0
            given[seen] = own - own.mean(axis=0)
        self.coef_: Floats = given[:, :-1].copy()
        self.intercept_: Floats = given[:, -1].copy()
        self.n_iter_ = np.array([self.result_["metrics/iterations"]], np.int32)
