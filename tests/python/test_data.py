"""Arrays, sparse matrices and frames give what the program gives for the same table in a file."""

import datetime
import decimal

import h5py
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import assert_same, numbers, program, save, script
from scipy import sparse

import shoal

X, Y = numbers()


def misaligned(array):
    room = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    room[:] = array
    return room


LAYOUTS = {
    "by rows": lambda a: a,
    "by columns": np.asfortranarray,
    "every other": lambda a: np.repeat(np.repeat(a, 2, 0), 3, 1)[::2, ::3],
    "backwards": lambda a: a[::-1, ::-1].copy()[::-1, ::-1],
    "shifted": lambda a: np.concatenate([a[:1], a])[1:],
    "big-endian": lambda a: a.astype(a.dtype.newbyteorder(">")),
    "misaligned": misaligned,
    "masked": np.ma.masked_array,
}


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", "i8", "u1"])
@pytest.mark.parametrize("line", ["kmeans", "pca", "gmm"])
def test_any_layout_of_an_array(line, dtype):
    table = (10 * np.abs(X)).astype(dtype)
    save("d.h5", X=table)
    expected = program(f"fit {line} d.h5")
    for layout in LAYOUTS.values():
        assert_same(shoal.fit(line, layout(table)), expected)


def test_further_axes_are_a_rows_shape():
    maps = X[:, :4].reshape(-1, 2, 2)
    save("d.h5", X=maps)
    result = shoal.fit("pca", maps)
    assert_same(result, program("fit pca d.h5"))
    assert np.allclose(result.predict(result["scores"], inverse=True)["features"], maps)


def test_a_fit_leaves_the_array_as_it_was():
    table = X.copy()
    table[::7, 1] = -9999
    before = table.copy()
    shoal.cv("linear", table, target=Y, na=-9999, step=["impute", "standardize"], folds=3)
    shoal.cv("kmeans", table, where="x0>0", grid={"k": [2, 3]}, folds=3)
    assert np.array_equal(table, before)


@pytest.mark.parametrize("options", ['"kmeans", X, max_iter=2', '"logistic", X, target=y'])
def test_an_array_by_rows_is_not_copied(options):
    script(f"""
        import resource
        X = np.random.default_rng(0).standard_normal((1_000_000, 64), "f4")
        y = (X[:, 0] + X[::-1, 1] > 0).astype("i4")
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        shoal.fit({options}, no_rows=True)
        assert (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * 1024 < X.nbytes / 3
    """)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_sparse_matrices_of_any_format(dtype):
    matrix = sparse.random_array((700, 400), density=0.05, format="csr", dtype=dtype, rng=0)
    with h5py.File("d.h5", "w") as file:
        file.update({f"X/{part}": getattr(matrix, part) for part in ("data", "indices", "indptr")})
        file["X"].attrs.update({"encoding-type": "csr_matrix", "shape": matrix.shape})
    expected = program("fit pca d.h5 --components 3")
    doubled = (np.repeat(matrix.data / 2, 2), np.repeat(matrix.indices, 2), 2 * matrix.indptr)
    halves = sparse.csr_array(doubled, matrix.shape)
    for same in (matrix, matrix.tocsc(), sparse.coo_matrix(matrix), halves):
        assert_same(shoal.fit("pca", same, components=3), expected)
    halves.indices[5] = 400
    with pytest.raises(shoal.Error, match="an entry in column 400"):
        shoal.fit("pca", halves, components=3)


def mixed_table():
    rows = len(X)

    def gappy(values, kind=None):
        return pa.array([None if i % 11 == 3 else v for i, v in enumerate(values)], kind)

    start = datetime.datetime(2024, 1, 31, 12, tzinfo=datetime.UTC)
    times = [start + datetime.timedelta(hours=7 * i, milliseconds=i) for i in range(rows)]
    return pa.table(
        {
            "real": gappy(X[:, 0].tolist()),
            "single": X[:, 1].astype("f4"),
            "count": gappy([i % 50 for i in range(rows)], pa.int32()),
            "flag": gappy((X[:, 2] > 3).tolist()),
            "word": gappy(["é", "b", "c"] * (rows // 3)),
            "kind": gappy(["u", "v"] * (rows // 2)).dictionary_encode(),
            "time": gappy(times, pa.timestamp("us", "Asia/Tokyo")),
            "day": gappy([time.date() for time in times]),
            "price": gappy([decimal.Decimal(i % 90) / 4 for i in range(rows)]),
            "y": Y,
        }
    )


FRAMES = {
    "arrow": lambda table: table,
    "arrow in chunks": lambda table: pa.concat_tables([table[:1000], table[1000:]]),
    "polars": pl.from_arrow,
    "lazy polars": lambda table: pl.from_arrow(table).lazy(),
    "pandas": lambda table: table.to_pandas(),
    "nullable pandas": lambda table: table.to_pandas().convert_dtypes(),
    "pandas on arrow": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
    "dict of lists": lambda table: table.to_pydict(),
}


@pytest.mark.parametrize("kind", FRAMES)
def test_frames_keep_names_categories_dates_and_gaps(kind):
    table = mixed_table()
    pq.write_table(table, "d.parquet")
    frame = FRAMES[kind](table)
    result = shoal.fit("forest", frame, target="y", trees=5, where="day>=2024-03-01")
    assert_same(
        result, program("fit forest d.parquet --target y --trees 5 --where day>=2024-03-01")
    )
    assert_same(shoal.describe(frame), program("describe d.parquet"))
    backwards = FRAMES[kind](table.select(table.column_names[::-1]))
    assert_same(result.predict(backwards), result.predict("d.parquet"))


def test_gaps_in_masked_and_structured_arrays():
    masked = np.ma.masked_array(np.arange(40).reshape(20, 2), np.arange(40).reshape(20, 2) == 2)
    assert shoal.describe(masked)["metrics/missing"].tolist() == [1, 0]
    records = np.zeros(20, [("a", "u1"), ("position", ">f8", 2), ("name", "S3")])
    records["name"] = [b"x", b""] * 10
    metrics = shoal.describe(records)["metrics"]
    assert metrics["columns"].tolist() == ["a", "position[0]", "position[1]", "name"]
    assert metrics["missing"].tolist() == [0, 0, 0, 10]


def test_large_identifiers_with_gaps_stay_whole():
    ids = pd.array([2**60 + 1, None, 2**60 + 3] * 1000, "Int64")
    result = shoal.fit("kmeans", pd.DataFrame({"a": Y, "id": ids}), carry="id")
    assert result["id"][:3].tolist() == [str(2**60 + 1), "", str(2**60 + 3)]


def test_a_target_beside_a_frame_is_never_mixed_up_with_a_column():
    frame = pd.DataFrame({"x": X[:, 0], "y": X[:, 1]})
    assert shoal.fit("linear", frame, target=Y)["model/features"].tolist() == ["x", "y"]
    for target in (frame["y"], frame[["y"]]):
        with pytest.raises(shoal.Error, match="target='y'"):
            shoal.fit("linear", frame, target=target)


def test_a_column_with_no_value_takes_the_models_kind():
    frame = pd.DataFrame({"x": X[:, 1], "word": ["a", "b"] * 1500, "y": Y})
    model = shoal.fit("forest", frame, target="y", trees=3)
    gaps = {"x": [None], "word": [None], "y": [None]}
    found = [model.predict(make(gaps))["prediction"][0] for make in (dict, pd.DataFrame, pa.table)]
    assert found == [model.predict(np.full((1, 2), np.nan))["prediction"][0]] * 3


def test_a_duration_is_its_seconds_in_any_unit():
    spans = [datetime.timedelta(hours=1), None, datetime.timedelta(hours=3)]
    times = [datetime.time(1), None, datetime.time(3)]
    columns = [pd.Series(spans, dtype="m8[s]"), pd.Series(spans, dtype="m8[ns]")]
    for column in [*columns, pl.Series(spans), pl.Series(times), pa.array(times, pa.time32("s"))]:
        assert shoal.describe({"span": column})["metrics/mean"].tolist() == [7200]


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_column_of_lists_is_refused_by_its_name(make):
    with pytest.raises(shoal.Error, match="column tags: .*list|column tags: .*array"):
        shoal.describe(make({"a": [1, 2], "tags": [["x"], ["y", "z"]]}))


def test_a_frame_takes_derived_and_joined_columns():
    X, _ = numbers(3000)
    frame = pd.DataFrame({"id": 2**60 + np.arange(3000), "u": X[:, 0], "g": X[:, 1]})
    z = 2 * (frame.u - frame.g)
    pd.DataFrame({"id": frame.id, "z": z})[::-2].to_csv("labels.csv", index=False)
    options = {"join": "labels.csv", "on": "id", "target": "z", "columns": "colour"}
    model = shoal.fit("linear", frame, derive={"colour": "u - g"}, where="id % 3 != 0", **options)
    assert model["metrics/scored_rows"] == 1000
    np.testing.assert_allclose(model.predict(frame[["g", "u"]])["prediction"], z, atol=1e-9)
    with pytest.raises(shoal.Error, match="no column 'r'"):
        shoal.describe(frame, derive={"colour": "u - r"})
