"""Targets: scikit-learn's labels and outputs, as the one column that shoal predicts."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets

from .._errors import Error
from .._ranks import Ranks
from .._result import Result
from ._base import Estimator, Floats, Matrix, Training


class Classifier(ClassifierMixin, Estimator):
    """shoal gets each row's position in `classes_` as its target."""

    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        training = self._training(X, y, sample_weight)
        labels = np.asarray(training.y)
        ranks = Ranks(self.comm)

        def own_classes() -> NDArray[Any]:
            if len(labels) > 0:
                check_classification_targets(labels)
            return np.unique(labels)

        self.classes_: NDArray[Any] = ranks.combined(ranks.agreed(own_classes), _union)
        if len(self.classes_) == 1 and self._method != "forest":
            raise Error(f"y has only one class, {self.classes_[0]}, and a classifier needs two")
        codes = ranks.agreed(lambda: _positions(labels, self.classes_))
        training = dataclasses.replace(training, y=codes)
        training = dataclasses.replace(training, weights=self._weights(training))
        self.result_ = self._fit(training, target=codes, task="classification")
        self._take_attributes(training)
        return self._finish_fit()

    def predict_proba(self, X: Matrix) -> Floats:
        rows = self._rows(X)
        return self._for_all_classes(self._output(self.result_, rows, "probability"))

    def predict_log_proba(self, X: Matrix) -> Floats:
        with np.errstate(divide="ignore"):
            logs: Floats = np.log(self.predict_proba(X))
        return logs

    def predict(self, X: Matrix) -> NDArray[Any]:
        likeliest = self.predict_proba(X).argmax(axis=1)
        labels: NDArray[Any] = self.classes_[likeliest]
        return labels

    def _take_attributes(self, training: Training) -> None:
        raise NotImplementedError

    def _weights(self, training: Training) -> Floats | None:
        """The rows' weights, times those of their classes."""
        given = getattr(self, "class_weight", None)
        if not isinstance(given, Mapping):
            return training.weights
        if unknown := set(given) - set(self.classes_):
            if not set(self.classes_) <= set(given):
                raise Error(f"class_weight has {sorted(unknown)}, which y does not")
        return weighted_by_class(training, np.array([given.get(c, 1.0) for c in self.classes_]))

    def _for_all_classes(self, values: Floats) -> Floats:
        """The model lacks a class whose rows all have the weight 0. That gets a column of 0."""
        if values.shape[-1] == len(self.classes_):
            return values
        wide = np.zeros((*values.shape[:-1], len(self.classes_)))
        wide[..., self.result_["model/classes"]] = values
        return wide


class Regressor(RegressorMixin, Estimator):
    """With several outputs, `results_` has a model for each. `result_` is the first."""

    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        takes_several = self.__sklearn_tags__().target_tags.multi_output
        training = self._training(X, y, sample_weight, y_numeric=True, multi_output=takes_several)
        ranks = Ranks(self.comm)
        targets = ranks.agreed(lambda: np.asarray(training.y, np.float64))
        # A rank with no rows cannot tell the shape. Any other that differs fails to take it.
        own_shape = targets.shape[1:] if len(targets) > 0 else ()
        self._output_shape: tuple[int, ...] = ranks.combined(own_shape, max)
        outputs = int(np.prod(self._output_shape))
        columns = ranks.agreed(lambda: targets.reshape(len(targets), outputs))
        self.results_: list[Result] = [
            self._fit(training, target=column, task="regression") for column in columns.T
        ]
        self.result_ = self.results_[0]
        self._take_attributes(training)
        return self._finish_fit()

    def predict(self, X: Matrix) -> Floats:
        rows = self._rows(X)
        return self._joined([self._output(result, rows, "prediction") for result in self.results_])

    def _joined(self, outputs: list[Floats]) -> Floats:
        return np.stack(outputs, axis=1) if self._output_shape else outputs[0]

    def _take_attributes(self, training: Training) -> None:
        raise NotImplementedError


def weighted_by_class(training: Training, class_weights: Floats) -> Floats:
    weights: Floats = class_weights[training.y]
    return weights if training.weights is None else weights * training.weights


def _positions(labels: NDArray[Any], classes: NDArray[Any]) -> NDArray[np.int32]:
    if len(labels) == 0:
        return np.zeros(0, np.int32)
    positions = np.searchsorted(classes, labels).astype(np.int32)
    if not np.array_equal(classes.take(positions, mode="clip"), labels):
        raise Error("the ranks have labels of different types")
    return positions


def _union(a: NDArray[Any], b: NDArray[Any]) -> NDArray[Any]:
    """A rank with no rows has no say in the type. Labels of unlike types fail later, on all."""
    if len(a) == 0 or len(b) == 0:
        return a if len(a) > 0 else b
    try:
        return np.union1d(a, b)
    except TypeError:
        return a
