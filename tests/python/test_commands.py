"""Commands, keywords, messages and results."""

import copy
import datetime
import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import BIN, arrays_in, assert_same, launch, numbers, program, save

import shoal

X, Y = numbers()


@pytest.mark.parametrize(
    ("line", "keywords"),
    [
        ("fit kmeans --k 3 --max-iter 4 --seed 7", {"k": 3, "max_iter": 4, "seed": np.int8(7)}),
        ("fit kmeans --init d.h5:/start", {"init": X[:3]}),
        ("fit gmm --k 2 --hard", {"k": 2, "hard": True, "memory": "1G", "restarts": None}),
        ("fit pca --column-weights d.h5:/area", {"column_weights": [1, 2, 3, 4, 5]}),
        ("fit linear --target y --weights weights", {"target": Y, "weights": np.abs(Y)}),
        (
            "fit linear --target y --step standardize --step poly:degree=2,columns=x0+x1",
            {
                "target": Y,
                "step": ["standardize", {"poly": {"degree": 2, "columns": ["x0", "x1"]}}],
            },
        ),
        (
            "cv forest --target y --trees 4 --folds 3 --grid min-leaf=2,3 --grid mtry=1,2",
            {
                "target": Y,
                "trees": 4,
                "folds": 3,
                "grid": {"min_leaf": range(2, 4), "mtry": [1, 2]},
            },
        ),
        (
            "describe --where x0>0 --where x1<5 --drop x2,x3",
            {"where": ["x0>0", "x1<5"], "drop": ("x2", "x3")},
        ),
        (
            "fit pca --variance 0.9",
            {"variance": 0.9, "checkpoint_every": datetime.timedelta(hours=1)},
        ),
        ("fit impute --with median", {"with_": "median"}),
    ],
)
def test_keywords_give_the_programs_bits(line, keywords):
    save("d.h5", X=X, y=Y, weights=np.abs(Y), start=X[:3], area=np.arange(1.0, 6))
    command, *method = line.split(" --")[0].split()
    result = getattr(shoal, command)(*method, X, **keywords)
    assert_same(result, program(line + " d.h5"))


def test_every_command_and_option_of_the_program_is_there():
    reference = launch(BIN / "shoal", "help", "--markdown").stdout
    commands = re.findall(r"^### `(\w+) ", reference, re.MULTILINE)
    assert len(commands) > 10
    functions = [getattr(shoal, name + "_" * (name == "import")) for name in commands]
    docstrings = "".join(function.__doc__ for function in functions)
    stubs = Path(shoal.__file__).with_name("_commands.pyi").read_text()
    for key in set(re.findall(r"^\| `(?:-o, )?--([a-z-]+)", reference, re.MULTILINE)):
        name = key.replace("-", "_") + "_" * (key == "with")
        assert f"\n{name} : " in docstrings and f" {name}: " in stubs
    assert not re.search(r"--[a-z]", docstrings)


def test_the_stubs_let_mypy_find_a_wrong_keyword():
    calls = ["k=3", "k='three'", "trees=3"]
    Path("user.py").write_text(
        "import shoal\nshoal.KMeans(3, tol=0.1)\n"
        + "".join(f"shoal.fit('kmeans', 'd.h5', {call}).save('r.h5')\n" for call in calls)
    )
    cache = Path(__file__).parents[2] / ".cache/mypy"
    words = [sys.executable, "-m", "mypy", "--cache-dir", cache, "user.py"]
    found = subprocess.run(words, capture_output=True, text=True).stdout
    assert re.findall(r"user.py:(\d+): error", found) == ["4", "5"], found


def test_the_other_commands():
    table = shoal.generate("blobs", rows=500, features=3, k=2)
    assert table["X"].shape == (500, 3)
    assert shoal.subset(table, rows=50)["table/float32"].shape == (50, 3)
    mixture = shoal.fit("gmm", table, k=2)
    assert shoal.sample(mixture, rows=7)["X"].shape == (7, 3)
    shoal.export(mixture, output="rows.csv")
    assert shoal.import_("rows.csv")["layout/names"][0] == "cluster"
    shoal.report(mixture, output=Path("page.html"))
    assert "<svg" in Path("page.html").read_text()
    worse, better = (shoal.cv("tree", X, target=Y, max_depth=d, folds=2) for d in (1, 6))
    assert shoal.compare(worse, better)["metrics/p_one_sided"] < 0.01
    corpus = shoal.index({"text": ["warm ocean water", "cold dark matter", "deep ocean"]})
    assert shoal.search(corpus, "dark matter")["hits/row"].tolist() == [1]
    assert "memory" in shoal.fit("kmeans", X, dry_run=True).summary.lower()


def test_a_job_file_runs_and_keywords_replace_its_options():
    save("d.h5", X=X)
    Path("job.toml").write_text(
        'command = "fit"\nmethod = "kmeans"\ndata = "d.h5"\nk = 3\nmax-iter = 9\nwhere = ["x0>0"]\n'
    )
    expected = program("fit kmeans d.h5 --k 3 --max-iter 2 --where x0>0")
    assert_same(shoal.run("job.toml", max_iter=2), expected)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"k": 0}, "`k` must be a whole number of at least 1"),
        ({"max_itr": 3}, "Did you mean 'max_iter'?"),
        ({"columns": "x9"}, "has no column 'x9'"),
        ({"columns": "a --k 3"}, "has no column 'a --k 3'"),
        ({"output": "there.h5"}, "there.h5 exists. Give force=True to replace it"),
        ({"weights": np.ones(3)}, "weights has 3 rows, and the table has 3,000"),
        ({"weights": X}, "weights must have one value for each row"),
        ({"where": Y > 0}, "`where` takes text, and no mask"),
        ({"k": {1: 2}}, "`k` takes N, and no dict"),
        ({"init": np.ones((2, 2))}, "2 rows of 2 columns"),
    ],
)
def test_messages_spell_options_as_python_does(keywords, message):
    Path("there.h5").touch()
    with pytest.raises(shoal.Error, match=re.escape(message)):
        shoal.fit("kmeans", X, **keywords)


def test_an_error_has_its_kind_and_row_and_can_be_pickled():
    gappy = X.copy()
    gappy[17, 2] = np.nan
    with pytest.raises(ValueError, match='missing="drop" leaves.*step="impute" fills') as caught:
        shoal.fit("kmeans", gappy)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (type(error), error.kind, error.row) == (shoal.Error, "table", 17)


@pytest.mark.parametrize(
    "call",
    [
        lambda: shoal.fit(X),
        lambda: shoal.fit("kmaens", X),
        lambda: shoal.fit("forest", X, Y),
        lambda: shoal.fit("forest", "d.h5", target=Y),
        lambda: shoal.fit("kmeans", 3),
        lambda: shoal.fit("kmeans", [[1, 2], [3]]),
        lambda: shoal.fit("kmeans", X, init=[["a"]]),
        lambda: shoal.fit("kmeans", X.astype(complex)),
        lambda: shoal.fit("kmeans", None),
        lambda: shoal.fit("kmeans", [X, X], k=2),
        lambda: shoal.fit("kmeans", X, columns=[]),
        lambda: shoal.load("absent.h5"),
    ],
)
def test_usual_mistakes_are_errors_of_shoal(call):
    with pytest.raises(shoal.Error):
        call()


def test_a_warning_points_at_the_callers_line():
    with pytest.warns(shoal.ShoalWarning, match="Raise `max_iter`") as caught:
        result = shoal.fit("kmeans", X, k=20, max_iter=1)
    assert caught[0].filename == __file__
    assert result.warnings == [str(caught[0].message)]


@pytest.mark.parametrize("method", ["forest", "knn", "logistic"])
def test_a_result_is_the_same_in_memory_in_a_file_and_in_a_pickle(method):
    kinds = np.where(Y > 3, "high", "low" + "!" * 200)
    save("d.h5", X=X, y=kinds.astype(object))
    expected = program(f"fit {method} d.h5 --target y")
    predicted = program("predict program.h5 d.h5 --drop y", "predicted.h5")["rows/prediction"]
    result = shoal.fit(method, X, target=kinds)
    loaded = shoal.load("program.h5")
    for same in (
        result,
        loaded,
        *pickle.loads(pickle.dumps([result, loaded])),
        copy.deepcopy(result),
    ):
        assert_same(same, expected)
        same.save("saved.h5", force=True)
        assert_same(arrays_in("saved.h5"), expected)
        for _ in range(2):  # the second time, the model is at hand
            assert same.predict(X)["prediction"].tolist() == predicted.tolist()
    again = program("predict saved.h5 d.h5", "predicted.h5")["rows/prediction"]
    assert again.tolist() == predicted.tolist()


def test_results_of_the_first_release_open():
    release = Path(__file__).parents[1] / "released/a0b3245"
    model = pickle.loads(pickle.dumps(shoal.load(release / "forest.h5")))
    expected = arrays_in(release / "forest-predicted.h5")["rows/prediction"]
    assert model.predict(release / "table.csv")["prediction"].tolist() == expected.tolist()


def test_arrays_outlive_their_result_and_cannot_change_it():
    result = shoal.fit("kmeans", X, k=3)
    assert set(result["model"]) >= {"centers", "method"} and result["model/method"] == "kmeans"
    assert "nothing" not in result and isinstance(result["metrics/sse"], float)
    centers, wanted = result["/model/centers"], result["model/centers"].copy()
    del result
    shoal.fit("kmeans", -X, k=3)
    assert np.array_equal(centers, wanted) and not centers.flags.writeable


def test_a_result_never_gives_the_arrays_of_a_file_that_replaced_its_own(monkeypatch):
    first = shoal.fit("kmeans", X, k=2, output="r.h5")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert len(first["metrics/sizes"]) == 2
    shoal.fit("kmeans", X, k=3, output=first.path, force=True)
    for use in (lambda: first["model/centers"], lambda: first.predict(X), first.report):
        with pytest.raises(shoal.Error, match="has been changed"):
            use()


def test_a_notebook_shows_the_report_and_names_stay_text():
    name = '"><script>alert(1)</script>'
    shown = shoal.fit("pca", {name: X[:, 0], "b": X[:, 1]})._repr_html_()
    source = re.fullmatch(
        r'<iframe sandbox="allow-same-origin" [^>]*srcdoc="([^"]*)"></iframe>', shown
    )
    assert "<svg" in source[1] and "<script" not in source[1]
    assert "<script" not in shoal.import_({name: X[:, 0]})._repr_html_()
