from __future__ import annotations

import dataclasses
import math
import numbers
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags

from .._errors import Error
from .._ranks import Ranks
from ._base import Estimator, Floats, Matrix, Options, RandomState, Training, parameters, seed_of
from ._supervised import Classifier, Regressor

_NAMES = {
    "trees": "n_estimators",
    "mtry": "max_features",
    "min_leaf": "min_samples_leaf",
    "min_split": "min_samples_split",
    "min_weight": "min_weight_fraction_leaf",
    "seed": "random_state",
}
_SUPPORTED = {"min_impurity_decrease": (0,), "ccp_alpha": (0,)}


@parameters
class Trees(Estimator):
    """The parameters that forests and boosting share."""

    _: dataclasses.KW_ONLY
    n_estimators: int = 100
    max_depth: int | None = None
    max_features: int | float | str | None = None
    max_leaf_nodes: int | None = None
    min_samples_split: int | float = 2
    min_samples_leaf: int | float = 1
    min_weight_fraction_leaf: float = 0.0
    min_impurity_decrease: float = 0.0
    ccp_alpha: float = 0.0
    random_state: RandomState = None
    verbose: int = 0
    warm_start: bool = False

    def _options(self, training: Training) -> Options:
        def rows(count: float) -> float:  # a real number is a share of all rows
            is_count = isinstance(count, numbers.Integral)
            return count if is_count else math.ceil(count * training.total_rows)

        is_share = not isinstance(self.min_samples_split, numbers.Integral)
        return {
            "trees": self.n_estimators,
            "max_depth": self.max_depth,
            "mtry": self._columns_drawn(training.X.shape[1]),
            "min_leaf": rows(self.min_samples_leaf),
            "min_split": max(rows(self.min_samples_split), 2 if is_share else 0),
            "seed": seed_of(self.random_state),
        }

    def _columns_drawn(self, columns: int) -> int:
        match self.max_features:
            case None:
                return columns
            case "sqrt":
                return math.isqrt(columns)
            case "log2":
                return max(1, int(math.log2(columns)))
            case numbers.Integral():
                return min(int(self.max_features), columns)
            case numbers.Real() if 0 < float(self.max_features) <= 1:
                return max(1, int(float(self.max_features) * columns))
        raise Error(
            'max_features must be a count, a share, "sqrt", "log2" or None, '
            f"not {self.max_features!r}"
        )

    def _take_importances(self) -> None:
        results = getattr(self, "results_", None) or [self.result_]
        mean = np.mean([result["metrics/importance"] for result in results], axis=0)
        self.feature_importances_: Floats = mean / (mean.sum() or 1)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


@parameters
class Forest(Trees):
    n_estimators: int = 100
    _: dataclasses.KW_ONLY
    bootstrap: bool = True
    oob_score: bool | Callable[..., float] = False
    n_jobs: int | None = None
    max_samples: None = None
    monotonic_cst: None = None

    _method = "forest"
    _names = _NAMES
    _supported = _SUPPORTED | {
        "bootstrap": (True,),
        "max_leaf_nodes": (None,),
        "max_samples": (None,),
        "monotonic_cst": (None,),
    }

    def _options(self, training: Training) -> Options:
        return super()._options(training) | {
            "min_weight": self.min_weight_fraction_leaf,
            "no_rows": not self.oob_score,
        }

    def _out_of_bag_score(
        self, training: Training, predicted: Floats, usual: Callable[..., float], of_all: float
    ) -> float:
        """`of_all` is shoal's own score, which under MPI is over the rows of all ranks."""
        if self.comm is not None and not callable(self.oob_score):
            return of_all
        has_votes = ~np.isnan(predicted if predicted.ndim == 1 else predicted[:, 0])
        score = self.oob_score if callable(self.oob_score) else usual
        rows = np.asarray(training.y)[has_votes], predicted[has_votes]
        return Ranks(self.comm).agreed(lambda: float(score(*rows)) if any(has_votes) else math.nan)


@parameters
class RandomForestClassifier(Forest, Classifier):
    """A random forest, with the parameters of `sklearn.ensemble.RandomForestClassifier`.

    Columns are cut into at most 256 bins, and each tree draws a row a Poisson number of times.
    """

    _: dataclasses.KW_ONLY
    criterion: str = "gini"
    max_features: int | float | str | None = "sqrt"
    class_weight: Mapping[Any, float] | str | None = None

    def _options(self, training: Training) -> Options:
        by_name = self.class_weight if isinstance(self.class_weight, str) else None
        return super()._options(training) | {
            "criterion": "entropy" if self.criterion == "log_loss" else self.criterion,
            "class_weight": "balanced" if by_name == "balanced_subsample" else by_name,
        }

    def _take_attributes(self, training: Training) -> None:
        self._take_importances()
        self.n_classes_, self.n_outputs_ = len(self.classes_), 1
        if self.oob_score:
            votes = self._for_all_classes(np.array(self.result_["rows/probability"]))
            self.oob_decision_function_ = votes
            likeliest = np.where(np.isnan(votes).any(axis=1), np.nan, votes.argmax(axis=1))
            accuracy = 1 - float(self.result_["metrics/oob_error"])
            self.oob_score_ = self._out_of_bag_score(training, likeliest, accuracy_score, accuracy)


@parameters
class RandomForestRegressor(Forest, Regressor):
    """A random forest, with the parameters of `sklearn.ensemble.RandomForestRegressor`.

    Columns are cut into at most 256 bins, and each tree draws a row a Poisson number of times.
    Each of several outputs gets a forest of its own.
    """

    _: dataclasses.KW_ONLY
    criterion: str = "squared_error"
    max_features: int | float | str | None = 1.0

    _supported = Forest._supported | {"criterion": ("squared_error", "friedman_mse")}

    def _take_attributes(self, training: Training) -> None:
        self._take_importances()
        self.n_outputs_ = len(self.results_)
        if self.n_outputs_ == 1:  # as scikit-learn's forest takes a column for a vector
            self._output_shape = ()
        if self.oob_score:
            self.oob_prediction_ = self._joined([np.array(r["prediction"]) for r in self.results_])
            r2 = float(np.mean([result["metrics/r2"] for result in self.results_]))
            self.oob_score_ = self._out_of_bag_score(training, self.oob_prediction_, r2_score, r2)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


@parameters
class Boosting(Trees):
    _: dataclasses.KW_ONLY
    learning_rate: float = 0.1
    subsample: float = 1.0
    criterion: str = "friedman_mse"
    max_depth: int | None = 3
    init: str | None = None
    validation_fraction: float = 0.1
    n_iter_no_change: int | None = None
    tol: float = 1e-4

    _method = "boosting"
    _names = _NAMES | {
        "rate": "learning_rate",
        "splits": "max_leaf_nodes",
        "validation": "validation_fraction",
        "patience": "n_iter_no_change",
    }
    _supported = _SUPPORTED | {"init": (None, "zero"), "min_weight_fraction_leaf": (0,)}

    def _options(self, training: Training) -> Options:
        leaves = self.max_leaf_nodes or training.total_rows
        if self.max_depth is not None and self.max_depth < math.log2(max(leaves, 1)):
            leaves = 2**self.max_depth
        stops_early = self.n_iter_no_change is not None
        return super()._options(training) | {
            "splits": max(leaves - 1, 1),
            "rate": self.learning_rate,
            "subsample": self.subsample,
            "start": self.init,
            "ridge": 0,
            "min_hessian": 0,
            "validation": self.validation_fraction if stops_early else None,
            "patience": self.n_iter_no_change,
        }

    def _take_attributes(self, training: Training) -> None:
        self._take_importances()
        self.n_estimators_ = int(self.result_["metrics/trees"])
        curve = self.result_["metrics/training_curve"]
        self.train_score_: Floats = np.array(curve[1 : self.n_estimators_ + 1])


@parameters
class GradientBoostingClassifier(Boosting, Classifier):
    """Boosted trees, with the parameters of `sklearn.ensemble.GradientBoostingClassifier`.

    Columns are cut into at most 256 bins, and splits are chosen by Newton's step, as leaves are.
    `max_features` are drawn for each tree. `criterion` and `tol` have no effect.
    """

    _: dataclasses.KW_ONLY
    loss: str = "log_loss"

    _supported = Boosting._supported | {"loss": ("log_loss",)}

    def decision_function(self, X: Matrix) -> Floats:
        """The log-odds of the second class. For more classes, the centred logarithms of all."""
        logs: Floats = np.log(np.maximum(self.predict_proba(X), np.finfo(np.float64).tiny))
        scores: Floats = logs - logs.mean(axis=1, keepdims=True)
        return 2 * scores[:, 1] if len(self.classes_) == 2 else scores

    def _take_attributes(self, training: Training) -> None:
        super()._take_attributes(training)
        self.n_classes_ = len(self.classes_)
        self.n_trees_per_iteration_ = 1 if self.n_classes_ == 2 else self.n_classes_
        if self.n_classes_ == 2:
            self.train_score_ *= 2  # scikit-learn gives the binomial deviance


@parameters
class GradientBoostingRegressor(Boosting, Regressor):
    """Boosted trees, with the parameters of `sklearn.ensemble.GradientBoostingRegressor`.

    Columns are cut into at most 256 bins.
    `max_features` are drawn for each tree. `criterion` and `tol` have no effect.
    `loss` is "squared_error", "absolute_error", "quantile" at `alpha`, or "poisson" as in
    `HistGradientBoostingRegressor`.
    """

    _: dataclasses.KW_ONLY
    loss: str = "squared_error"
    alpha: float = 0.9

    _names = Boosting._names | {"objective": "loss"}
    _supported = Boosting._supported | {
        "loss": ("squared_error", "absolute_error", "quantile", "poisson")
    }

    def _options(self, training: Training) -> Options:
        return super()._options(training) | {"objective": self._objective()}

    def _objective(self) -> str:
        if self.loss != "quantile":
            return self.loss.removesuffix("_error")
        if not (isinstance(self.alpha, numbers.Real) and 0 < self.alpha < 1):
            raise Error(f"alpha must be above 0 and below 1, not {self.alpha!r}")
        return f"quantile:{float(self.alpha)}"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.loss == "poisson"
        return tags

    def _take_attributes(self, training: Training) -> None:
        super()._take_attributes(training)
        self.n_trees_per_iteration_ = 1
