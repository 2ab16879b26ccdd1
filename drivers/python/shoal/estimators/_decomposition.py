from __future__ import annotations

import dataclasses
import numbers
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted

from .._errors import Error
from ._base import Estimator, Floats, Matrix, Options, RandomState, Training, parameters, seed_of


@parameters
class PCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """Principal components, with the parameters of `sklearn.decomposition.PCA`.

    shoal chooses its solver from the table's shape, and always solves to full accuracy. So
    `svd_solver` and the parameters that tune it have no effect.
    """

    n_components: int | float | None = None
    _: dataclasses.KW_ONLY
    copy: bool = True
    whiten: bool = False
    svd_solver: str = "auto"
    tol: float = 0.0
    iterated_power: int | str = "auto"
    n_oversamples: int = 10
    power_iteration_normalizer: str = "auto"
    random_state: RandomState = None

    _method = "pca"
    _names = {"components": "n_components", "variance": "n_components", "seed": "random_state"}
    _model_attributes = ("components_", "mean_", "explained_variance_")

    def fit(self, X: Matrix, y: object = None) -> Self:
        self._fit_rows(X)
        return self

    def fit_transform(self, X: Matrix, y: object = None) -> Floats:
        rows = self._fit_rows(X)  # the scores would otherwise stay in `result_`, and in pickles
        return self._output(self.result_, rows, "scores")

    def transform(self, X: Matrix) -> Floats:
        rows = self._rows(X)
        return self._output(self.result_, rows, "scores")

    def inverse_transform(self, X: Matrix) -> Floats:
        check_is_fitted(self)
        scores = check_array(X, dtype=[np.float64, np.float32], ensure_min_samples=0)
        return self._output(self.result_, scores, "features", inverse=True)

    def get_covariance(self) -> Floats:
        """Of probabilistic PCA: the components, and equal noise in all other directions."""
        check_is_fitted(self)
        excess = np.maximum(self.explained_variance_ - self.noise_variance_, 0)
        covariance: Floats = (self.components_.T * excess) @ self.components_
        return covariance + self.noise_variance_ * np.eye(len(covariance), dtype=covariance.dtype)

    def get_precision(self) -> Floats:
        return np.linalg.inv(self.get_covariance())

    def score_samples(self, X: Matrix) -> Floats:
        """The logarithm of probabilistic PCA's density at each row."""
        rows = self._rows(X)
        centred = (rows.toarray() if sparse.issparse(rows) else rows) - self.mean_
        precision = self.get_precision()
        squares = (centred @ precision * centred).sum(axis=1)
        volume = len(precision) * np.log(2 * np.pi) - np.linalg.slogdet(precision)[1]
        logs: Floats = -0.5 * (squares + volume)
        return logs

    def score(self, X: Matrix, y: object = None) -> float:
        return float(self.score_samples(X).mean())

    def _fit_rows(self, X: Matrix) -> Matrix:
        training = self._training(X, ensure_min_samples=2)
        self.result_ = result = self._fit(training)
        real = training.X.dtype
        variances = result["model/variances"]
        self.components_: Floats = result["model/components"].astype(real)
        self.mean_: Floats = result["model/mean"].astype(real)
        self.explained_variance_: Floats = variances.astype(real)
        self.explained_variance_ratio_: Floats = result["metrics/variance_ratio"].astype(real)
        self.n_samples_ = training.total_rows
        self.singular_values_: Floats = np.sqrt(variances * (self.n_samples_ - 1)).astype(real)
        self.n_components_ = self._n_features_out = len(variances)
        left_out = min(self.n_samples_, len(self.mean_)) - self.n_components_
        rest = max(float(result["metrics/total_variance"] - variances.sum()), 0.0)
        self.noise_variance_ = rest / left_out if left_out > 0 else 0.0
        self._finish_fit()
        return training.X

    def _options(self, training: Training) -> Options:
        count = self.n_components
        if isinstance(count, str):
            raise Error(f"shoal's PCA takes a count or a share as n_components, not {count!r}")
        if count is None:
            count = min(training.total_rows, training.X.shape[1])
        return {
            "components" if isinstance(count, numbers.Integral) else "variance": count,
            "whiten": self.whiten,
            "seed": seed_of(self.random_state),
        }

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
