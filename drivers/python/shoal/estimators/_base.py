"""What all estimators share: scikit-learn's checks of the data, the ranks, and the call itself."""

from __future__ import annotations

import copy
import dataclasses
import numbers
import operator
import zlib
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeAlias, TypeVar, dataclass_transform

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, assert_all_finite, check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from .._calls import call
from .._errors import Error, ShoalWarning
from .._ranks import Ranks
from .._result import Result

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

Matrix: TypeAlias = Any  # an array, a frame or a sparse matrix
Floats: TypeAlias = NDArray[np.floating[Any]]
Options: TypeAlias = dict[str, Any]
RandomState: TypeAlias = int | np.random.RandomState | None
C = TypeVar("C")


@dataclass_transform(eq_default=False)
def parameters(estimator: type[C]) -> type[C]:
    """Makes the constructor that scikit-learn asks for, which only stores each parameter."""
    return dataclasses.dataclass(eq=False, repr=False)(estimator)


class NotConverged(ShoalWarning, ConvergenceWarning):
    """A filter for either kind catches it."""


@dataclasses.dataclass(frozen=True)
class Training:
    """This rank's checked rows."""

    X: Matrix
    y: NDArray[Any] | None
    weights: Floats | None
    total_rows: int  # of all ranks


@parameters
class Estimator(BaseEstimator):
    _: dataclasses.KW_ONLY
    comm: Intracomm | None = None

    _method: ClassVar[str]
    # scikit-learn's name for each of shoal's keywords that has another, for the messages
    _names: ClassVar[Mapping[str, str]] = {}
    # The parameters of which shoal can do only some values, with those values
    _supported: ClassVar[Mapping[str, tuple[object, ...]]] = {}

    # The attributes from which scikit-learn would predict, and which some scripts therefore edit
    _model_attributes: ClassVar[tuple[str, ...]] = ()

    def _options(self, training: Training) -> Options:
        """The keywords of `shoal.fit` that the parameters stand for."""
        raise NotImplementedError

    def _training(
        self, X: Matrix, y: ArrayLike | None = None, weights: ArrayLike | None = None, **checks: Any
    ) -> Training:
        """Collective."""
        checks |= self._row_checks()

        def checked() -> tuple[Matrix, NDArray[Any] | None, Floats | None]:
            self._require_supported()
            if self.__sklearn_tags__().target_tags.required:
                rows, target = _validate_with_target(self, X, y, checks)
            else:
                rows, target = validate_data(self, X, **checks), None
            return rows, target, _checked_weights(weights, rows.shape[0])

        ranks = Ranks(self.comm)
        rows, target, row_weights = ranks.agreed(checked)
        if self.comm is not None:
            own = list(getattr(self, "feature_names_in_", ()))
            first = ranks.combined(own, lambda earlier, later: earlier or later)
            ranks.agreed(lambda: _require_same_names(own, first))
        return Training(rows, target, row_weights, ranks.combined(rows.shape[0], operator.add))

    def _fit(self, training: Training, **options: Any) -> Result:
        """Collective. The result belongs to this rank alone, so predicting needs no other."""
        own = Ranks(self.comm).agreed(lambda: self._options(training) | self._common_options())
        keywords = {"weights": training.weights, "no_rows": True} | own | options
        result = self._explained(
            training.X,
            lambda: call(
                "fit",
                self._method,
                [training.X],
                keywords,
                self.comm,
                names=self._names,
                unconverged=NotConverged,
            ),
        )
        return result if self.comm is None else Result(result.native.detached(), None)

    def _rows(self, X: Matrix) -> Matrix:
        check_is_fitted(self)
        return validate_data(self, X, reset=False, **self._row_checks())

    def _row_checks(self) -> Options:
        return {
            "accept_sparse": "csr" if self.__sklearn_tags__().input_tags.sparse else False,
            "dtype": [np.float64, np.float32],
            "ensure_all_finite": False,  # shoal looks as it reads, which saves a pass
        } | ({} if self.comm is None else {"ensure_min_samples": 0})

    def _output(self, result: Result, rows: Matrix, name: str, **options: Any) -> NDArray[Any]:
        """One per-row output of a model, for checked rows. A rank may have none."""
        if self._model_checksum() != self._fitted_checksum:
            raise Error(
                f"one of {', '.join(self._model_attributes)} has been changed, and shoal can only "
                "apply the model that it has fitted"
            )
        count = rows.shape[0]
        given = rows if count > 0 else np.zeros((1, rows.shape[1]), rows.dtype)
        threads = self._common_options()["threads"]
        options |= {"threads": threads, "outputs": name}
        outputs = self._explained(given, lambda: result.predict(given, **options))
        return np.array(outputs[name][:count])

    def _finish_fit(self) -> Self:
        self._fitted_checksum = self._model_checksum()
        return self

    def _model_checksum(self) -> list[int]:
        arrays = (np.ascontiguousarray(getattr(self, name)) for name in self._model_attributes)
        return [zlib.crc32(array.data) for array in arrays]

    def _common_options(self) -> Options:
        jobs = getattr(self, "n_jobs", None)
        return {"threads": jobs if jobs is not None and jobs > 0 else None}

    def _require_supported(self) -> None:
        for name, values in self._supported.items():
            given = getattr(self, name)
            if np.ndim(given) > 0 or given not in values:
                choices = " or ".join(f"{name}={value!r}" for value in values)
                raise Error(f"shoal's {type(self).__name__} can only do {choices}, not {given!r}")

    def _explained(self, rows: Matrix, work: Callable[[], Result]) -> Result:
        """For a gap among the rows, shoal would advise keywords that no estimator has."""
        try:
            return work()
        except Error as error:
            if error.kind == "table" and self.comm is None:
                allow_nan = self.__sklearn_tags__().input_tags.allow_nan
                assert_all_finite(rows, allow_nan=allow_nan, input_name="X")
            raise

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    # A communicator can be neither copied nor stored.

    def __sklearn_clone__(self) -> Self:
        twin: Self = BaseEstimator.__sklearn_clone__(copy.copy(self))  # a copy has no `comm`
        twin.comm = self.comm
        return twin

    def __getstate__(self) -> dict[str, Any]:
        state: dict[str, Any] = super().__getstate__()
        return state | {"comm": None}


def seed_of(random_state: RandomState) -> int:
    """`None` is the seed 0, since shoal gives one answer."""
    if random_state is None or isinstance(random_state, numbers.Integral):
        return int(random_state or 0)
    return int(check_random_state(random_state).randint(2**31))


def _require_same_names(own: list[str], first: list[str]) -> None:
    if own and own != first:
        raise Error(f"the columns are {own}, and on an earlier rank {first}")


def _validate_with_target(
    estimator: Estimator, X: Matrix, y: ArrayLike | None, checks: Options
) -> tuple[Matrix, NDArray[Any]]:
    if checks.get("ensure_min_samples") == 0 and y is not None and np.size(y) == 0:
        # scikit-learn allows an empty X on request, but never an empty y.
        of_rows = {k: v for k, v in checks.items() if k not in ("y_numeric", "multi_output")}
        return validate_data(estimator, X, **of_rows), np.asarray(y)
    rows, target = validate_data(estimator, X, y, **checks)
    return rows, target


def _checked_weights(weights: ArrayLike | None, rows: int) -> Floats | None:
    if weights is None:
        return None
    if isinstance(weights, numbers.Real):
        return np.full(rows, float(weights))
    checked: Floats = check_array(
        weights, ensure_2d=False, dtype=np.float64, ensure_min_samples=0, input_name="sample_weight"
    )
    if checked.shape != (rows,):
        raise Error(f"sample_weight has the shape {checked.shape}, and X has {rows} rows")
    return checked
