"""Under mpi4py: each rank gives its own rows, and no error leaves a rank waiting."""

import numpy as np
import pandas as pd
import pytest
from conftest import arrays_in, assert_same, numbers, program, save, script
from scipy import sparse

import shoal


def test_uneven_rows_on_a_part_of_the_world_give_the_programs_bits():
    X, y = numbers(9000)
    save("d.h5", X=X, y=y)
    np.savez("d.npz", X=X, y=y)
    expected = program("cv forest d.h5 --target y --trees 4 --folds 2")
    script(
        """
        import pickle
        part = comm.Split(comm.rank > 0, -comm.rank)
        if comm.rank > 0:
            own = [slice(0, 0), slice(0, 7001), slice(7001, None)][part.rank]
            X, y = (np.load("d.npz")[name][own] for name in "Xy")
            result = shoal.cv("forest", X, target=y, trees=4, folds=2, comm=part)
            result.save("python.h5")
            whole = shoal.load("program.h5")
            assert np.array_equal(result["prediction"], whole["prediction"][own])
            wanted = whole.predict("d.h5")["prediction"][own]
            assert np.array_equal(result.predict(X)["prediction"], wanted)
            rows, weights = (X, abs(y)) if len(X) else (None, None)
            scores = shoal.fit("pca", rows, weights=weights, comm=part)
            assert len(shoal.fit("kmeans", scores, dataset="/rows/scores")["cluster"]) == len(X)
            if part.rank == 2:
                alone = pickle.loads(pickle.dumps(result))
                assert np.array_equal(alone["prediction"], result["prediction"])
                for model in (alone.predict(X), result.predict(X, comm=MPI.COMM_SELF)):
                    assert np.array_equal(model["prediction"], wanted)
                assert "<svg" in result._repr_html_()
        part.Free()
        """,
        ranks=4,
    )
    assert_same(arrays_in("python.h5"), expected)


def test_long_integers_are_never_rounded_to_suit_another_rank():
    script(
        """
        import pandas as pd
        ids = np.full(10, np.nan) if comm.rank == 1 else 2**60 + np.arange(10)
        frame = pd.DataFrame({"id": ids, "x": np.arange(10.0)})
        with pytest.raises(shoal.Error, match="they would be rounded"):
            shoal.fit("kmeans", frame, k=2, carry="id", comm=comm)
        """,
        ranks=2,
    )


def test_the_ranks_frames_may_differ_in_types_and_levels():
    X, y = numbers(4000)
    frame = pd.DataFrame(
        {
            "count": np.where(np.arange(4000) == 3999, np.nan, np.arange(4000) % 9),
            "word": ["a", "b"] * 1000 + ["c"] * 1000 + [None] * 1000,
            "day": pd.date_range("2020-01-01", periods=4000, unit="s"),
            "flag": pd.array([None] * 2000 + list(X[2000:, 0] > 3), "boolean"),
            "y": y,
        }
    )
    frame.to_pickle("d.pkl")
    matrix = sparse.random_array((4000, 300), density=0.05, format="csr", rng=0)
    sparse.save_npz("d.npz", matrix)
    script(
        """
        import pandas as pd
        from scipy import sparse
        own = [slice(0, 2000), slice(0, 0), slice(2000, 3000), slice(3000, None)][comm.rank]
        mine = pd.read_pickle("d.pkl")[own]
        if comm.rank == 0:
            mine = mine.astype({"count": int, "day": "M8[ns]", "flag": object})
        elif comm.rank == 1:
            mine = None
        elif comm.rank == 2:
            mine = mine.astype({"word": "category"})
        else:
            mine = mine.assign(word=np.nan)
        shoal.fit("boosting", mine, target="y", trees=5, comm=comm, output="frame.h5")
        rows = sparse.load_npz("d.npz")[own]
        shoal.fit("pca", rows, components=2, comm=comm, output="sparse.h5")
        """,
        ranks=4,
    )
    assert_same(arrays_in("frame.h5"), shoal.fit("boosting", frame, target="y", trees=5))
    assert_same(arrays_in("sparse.h5"), shoal.fit("pca", matrix, components=2))


def test_a_fault_on_one_rank_is_raised_on_all():
    script(
        """
        import warnings
        import pandas as pd
        X = np.random.default_rng(comm.rank).normal(size=(2000, 2))
        gappy = X.copy()
        gappy[5, 1] = np.nan

        class Broken:
            def __array__(self, dtype=None, copy=None):
                raise RuntimeError("no array today")

        def fit(data=X, **options):
            return shoal.fit("kmeans", data, comm=comm, **options)

        def estimator(rows=X, y=X[:, 0] > 0, **options):
            return shoal.LogisticRegression(comm=comm, **options).fit(rows, y)

        def named(names=("a", "b")):
            return shoal.PCA(comm=comm).fit(pd.DataFrame(X, columns=names))

        for function, fault, message in [
            (fit, {"data": gappy}, "row 2005"),
            (fit, {"data": Broken()}, "on rank 1: RuntimeError: no array today"),
            (fit, {"data": "d.h5"}, "d.h5"),
            (fit, {"data": X[:, :1]}, "1 column"),
            (fit, {"data": {"a": X[:, 0], "b": X[:, 1]}}, "column"),
            (fit, {"k": 3}, "k = "),
            (fit, {"k": "many"}, "on rank 1: `k` must be"),
            (fit, {"colour": 1}, "no option 'colour'"),
            (fit, {"weights": np.ones(3)}, "weights"),
            (estimator, {"rows": gappy}, "row 2005"),
            (estimator, {"y": X[:, 0]}, "Unknown label type"),
            (estimator, {"y": np.array(["a", "b"] * 1000, object)}, "on rank"),
            (named, {"names": ["b", "a"]}, "on rank 1: the columns are"),
            (estimator, {"C": -1}, "C must be above 0"),
        ]:
            with pytest.raises(shoal.Error, match=message):
                function(**(fault if comm.rank == 1 else {}))

        with warnings.catch_warnings(action="error"), pytest.raises(shoal.Error, match="Warning"):
            fit(max_iter=1)
        assert len(fit()["cluster"]) == 2000
        """,
        ranks=2,
    )


@pytest.mark.filterwarnings("ignore::shoal.ShoalWarning")
def test_estimators_give_one_model_however_the_rows_are_spread():
    X, y = numbers()
    labels = np.where(np.arange(len(y)) >= 2500, "late", np.where(y > 3, "high", "low"))
    np.savez("d.npz", X=X, y=y, labels=labels)
    script(
        """
        import pickle, shoal.estimators
        from sklearn.base import clone, is_classifier
        X, y, labels = np.load("d.npz").values()
        own = [slice(0, 2500), slice(0, 0), slice(2500, None)][comm.rank]
        twin = comm.Dup()
        for name in shoal.estimators.__all__:
            alone = getattr(shoal, name)()
            if hasattr(alone, "n_estimators"):
                alone.set_params(n_estimators=3)
            target = labels if is_classifier(alone) else y
            spread = clone(clone(alone).set_params(comm=twin)).fit(X[own], target[own])
            assert spread.comm is twin
            apply = "transform" if name == "PCA" else "predict"
            wanted = getattr(alone.fit(X, target), apply)(X)
            assert np.array_equal(getattr(spread, apply)(X[own]), wanted[own]), name
            if comm.rank == 1:
                assert np.array_equal(getattr(pickle.loads(pickle.dumps(spread)), apply)(X), wanted)
        """,
        ranks=3,
    )


def test_another_mpi_library_is_refused_by_name():
    script(
        """
        MPI.get_vendor = lambda: ("MPICH", (4, 2, 0))
        MPI.Get_library_version = lambda: "MPICH Version: 4.2.0\\nand more"
        with pytest.raises(shoal.Error, match="different MPI libraries.*MPICH.*Open MPI"):
            shoal.fit("kmeans", np.eye(9), comm=comm)
        with pytest.raises(shoal.Error, match="intracommunicator"):
            shoal.fit("kmeans", np.eye(9), comm=MPI.COMM_NULL)
        """,
        ranks=1,
    )
