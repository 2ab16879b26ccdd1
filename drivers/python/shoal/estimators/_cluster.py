from __future__ import annotations

import dataclasses
import numbers
import operator
import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import (
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    DensityMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import euclidean_distances, pairwise_distances_argmin_min
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from .._calls import call
from .._errors import Error
from .._ranks import Ranks
from ._base import Estimator, Floats, Matrix, Options, RandomState, Training, parameters, seed_of


@parameters
class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, Estimator):
    """k-means by exact Lloyd iterations, with the parameters of `sklearn.cluster.KMeans`.

    The start "k-means++" is its parallel form, k-means||. `algorithm` and `copy_x` have no effect.
    """

    n_clusters: int = 8
    _: dataclasses.KW_ONLY
    init: str | ArrayLike | Callable[..., ArrayLike] = "k-means++"
    n_init: int | str = "auto"
    max_iter: int = 300
    tol: float = 1e-4
    verbose: int = 0
    random_state: RandomState = None
    copy_x: bool = True
    algorithm: str = "lloyd"

    _method = "kmeans"
    _names = {"k": "n_clusters", "restarts": "n_init", "seed": "random_state"}
    _supported = {"algorithm": ("lloyd", "elkan")}
    _model_attributes = ("cluster_centers_",)

    def fit(self, X: Matrix, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        training = self._training(X, weights=sample_weight)
        try:
            self.result_ = self._fit(training, no_rows=False)
        except Error as error:
            if error.kind != "request" or not (distinct := self._too_few_distinct_rows(training)):
                raise
            self.result_ = self._fit(training, no_rows=False, k=distinct, init=None)
            message = f"there are only {distinct} distinct rows, so some centres are the same"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        centers = self.result_["model/centers"].astype(training.X.dtype)
        self.cluster_centers_: Floats = np.resize(centers, (self.n_clusters, centers.shape[1]))
        self.labels_: NDArray[np.int32] = self.result_["rows/cluster"].astype(np.int32)
        self.inertia_ = float(self.result_["metrics/sse"])
        self.n_iter_ = int(self.result_["metrics/iterations"])
        self._n_features_out = len(self.cluster_centers_)
        return self._finish_fit()

    def predict(self, X: Matrix) -> NDArray[np.int32]:
        rows = self._rows(X)
        return self._output(self.result_, rows, "cluster").astype(np.int32, copy=False)

    def transform(self, X: Matrix) -> Floats:
        """Each row's distance to each centre."""
        rows = self._rows(X)
        if rows.shape[0] == 0:
            return np.zeros((0, len(self.cluster_centers_)), rows.dtype)
        distances: Floats = euclidean_distances(rows, self.cluster_centers_)
        return distances

    def score(self, X: Matrix, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the sum of the rows' squared distances to their centres."""
        rows = self._rows(X)
        if rows.shape[0] == 0:
            return 0.0
        _, distances = pairwise_distances_argmin_min(rows, self.cluster_centers_)
        weights = 1 if sample_weight is None else np.asarray(sample_weight)
        return -float(np.sum(weights * distances.astype(np.float64) ** 2))

    def _too_few_distinct_rows(self, training: Training) -> int | None:
        """Their number, if it is under `n_clusters`: an error to shoal, and not to scikit-learn."""
        if (
            not isinstance(self.n_clusters, numbers.Integral)
            or self.n_clusters > training.total_rows
        ):
            return None
        rows = training.X if training.weights is None else training.X[training.weights > 0]
        ranks = Ranks(self.comm)
        if ranks.combined(rows.shape[0], operator.add) == 0:
            return None
        (share,) = call("subset", "", [rows], {"unique": True}, self.comm)["table"].values()
        distinct = ranks.combined(len(share), operator.add)
        return distinct if distinct < self.n_clusters else None

    def _options(self, training: Training) -> Options:
        init = self.init
        if callable(init):
            init = init(training.X, self.n_clusters, check_random_state(seed_of(self.random_state)))
        if isinstance(init, str):
            if init not in ("k-means++", "random"):
                raise Error(f'init must be "k-means++", "random" or centres, not {init!r}')
            restarts = self.n_init if self.n_init != "auto" else 10 if init == "random" else 1
            init = "parallel" if init == "k-means++" else init
        else:
            restarts = 1
        return {
            "k": self.n_clusters,
            "init": init,
            "restarts": restarts,
            "max_iter": self.max_iter,
            "tol": self.tol,
            "seed": seed_of(self.random_state),
        }

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


@parameters
class GaussianMixture(DensityMixin, Estimator):
    """A mixture of normal densities, with the parameters of `sklearn.mixture.GaussianMixture`.

    Without `means_init`, the start is always k-means, whatever `init_params` says.
    """

    n_components: int = 1
    _: dataclasses.KW_ONLY
    covariance_type: str = "full"
    tol: float = 1e-3
    reg_covar: float = 1e-6
    max_iter: int = 100
    n_init: int = 1
    init_params: str = "kmeans"
    weights_init: None = None
    means_init: ArrayLike | None = None
    precisions_init: None = None
    random_state: RandomState = None
    warm_start: bool = False
    verbose: int = 0
    verbose_interval: int = 10

    _method = "gmm"
    _names = {
        "k": "n_components",
        "covariance": "covariance_type",
        "init": "means_init",
        "reg": "reg_covar",
        "ridge": "reg_covar",
        "restarts": "n_init",
        "seed": "random_state",
    }
    _supported = {
        "weights_init": (None,),
        "precisions_init": (None,),
        "warm_start": (False,),
        "init_params": ("kmeans", "k-means++", "random", "random_from_data"),
    }
    _model_attributes = ("weights_", "means_", "precisions_cholesky_")

    def fit(self, X: Matrix, y: object = None) -> Self:
        training = self._training(X, ensure_min_samples=2)
        self.result_ = result = self._fit(training)
        self.weights_: Floats = np.array(result["model/weights"])
        self.means_: Floats = np.array(result["model/means"])
        self.covariances_: Floats = np.array(result["model/covariances"])
        self.converged_ = bool(result["metrics/converged"])
        self.n_iter_ = int(result["metrics/iterations"])
        self.lower_bounds_ = list(result["metrics/log_likelihood_curve"][1:] / training.total_rows)
        self.lower_bound_ = float(result["metrics/log_likelihood"]) / training.total_rows
        if self.covariance_type in ("full", "tied"):
            factor = np.linalg.inv(np.linalg.cholesky(self.covariances_)).swapaxes(-1, -2)
            self.precisions_cholesky_: Floats = np.triu(factor)
            self.precisions_: Floats = factor @ factor.swapaxes(-1, -2)
        else:
            self.precisions_ = 1 / self.covariances_
            self.precisions_cholesky_ = np.sqrt(self.precisions_)
        return self._finish_fit()

    def fit_predict(self, X: Matrix, y: object = None) -> NDArray[np.int64]:
        return self.fit(X).predict(X)

    def predict(self, X: Matrix) -> NDArray[np.int64]:
        return self._applied(X, "cluster").astype(np.int64)

    def predict_proba(self, X: Matrix) -> Floats:
        return self._applied(X, "probability")

    def score_samples(self, X: Matrix) -> Floats:
        """The logarithm of the density at each row."""
        return self._applied(X, "log_density")

    def score(self, X: Matrix, y: object = None) -> float:
        return float(self.score_samples(X).mean(dtype=np.float64))

    def bic(self, X: Matrix) -> float:
        logs = self.score_samples(X)
        return float(self._free_parameters() * np.log(len(logs)) - 2 * logs.sum(dtype=np.float64))

    def aic(self, X: Matrix) -> float:
        logs = self.score_samples(X)
        return float(2 * self._free_parameters() - 2 * logs.sum(dtype=np.float64))

    def sample(self, n_samples: int = 1) -> tuple[Floats, NDArray[np.int64]]:
        """Rows drawn from the mixture, and the component of each."""
        check_is_fitted(self)
        options = {"rows": n_samples, "seed": seed_of(self.random_state)}
        drawn = call("sample", "", [self.result_], options, names={"rows": "n_samples"})
        return np.array(drawn["X"]), drawn["cluster"].astype(np.int64)

    def _applied(self, X: Matrix, output: str) -> NDArray[Any]:
        rows = self._rows(X)
        return self._output(self.result_, rows, output)

    def _free_parameters(self) -> int:
        k, p = self.means_.shape
        triangle = p * (p + 1) // 2
        spread = {"full": k * triangle, "tied": triangle, "diag": k * p, "spherical": k}
        return int(k - 1 + k * p + spread[self.covariance_type])

    def _options(self, training: Training) -> Options:
        return {
            "k": self.n_components,
            "covariance": self.covariance_type,
            "tol": self.tol,
            "ridge": self.reg_covar,
            "max_iter": self.max_iter,
            "restarts": self.n_init if self.means_init is None else 1,
            "init": self.means_init,
            "seed": seed_of(self.random_state),
        }

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = False
        return tags
