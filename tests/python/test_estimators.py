"""The estimators, beside scikit-learn's own."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
from conftest import numbers
from sklearn import cluster, decomposition, ensemble, linear_model, mixture
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import shoal
import shoal.estimators

pytestmark = pytest.mark.filterwarnings("ignore::shoal.ShoalWarning")

X, Y = numbers(2000)
NOISY = Y + np.random.default_rng(1).normal(size=len(Y))
LABELS = np.array(["low", "mid", "high"])[np.digitize(NOISY, [2, 5])]
WEIGHTS = np.random.default_rng(2).integers(1, 4, len(Y))


def peer(name):
    modules = (cluster, decomposition, ensemble, linear_model, mixture)
    return next(getattr(module, name) for module in modules if hasattr(module, name))


def both(name, *arguments, own=None, fit=None, **parameters):
    ours = getattr(shoal, name)(**parameters | (own or {})).fit(*arguments, **fit or {})
    return ours, peer(name)(**parameters).fit(*arguments, **fit or {})


def assert_close(ours, theirs, *names, tolerance=1e-6):
    """A name is an attribute, or a method to call on X."""
    for name in names:
        a, b = (getattr(each, name) for each in (ours, theirs))
        a, b = (a(X), b(X)) if callable(a) else (a, b)
        assert np.shape(a) == np.shape(b), name
        np.testing.assert_allclose(a, b, rtol=tolerance, atol=tolerance, err_msg=name)


@pytest.mark.parametrize("name", shoal.estimators.__all__)
def test_scikit_learns_own_checks(name):
    estimator = getattr(shoal, name)()
    # k-means' start and a forest draw rows. On that check's 15 rows, many of boosting's splits tie
    # exactly, and the rounding of a weighted sum decides.
    is_excused = name == "KMeans" or hasattr(estimator, "n_estimators")
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert len(results) > 30
    assert not {k: v for k, v in failed.items() if not (is_excused and "weight_equivalence" in k)}


@pytest.mark.parametrize("name", shoal.estimators.__all__)
def test_every_parameter_is_there_with_its_default_and_place(name):
    ours, theirs = (inspect.signature(c).parameters for c in (getattr(shoal, name), peer(name)))
    for key, parameter in theirs.items():
        assert ours[key].kind == parameter.kind, key
        assert parameter.default in (ours[key].default, "deprecated"), key


def test_kmeans():
    ours, theirs = both(
        "KMeans", X, n_clusters=4, init=X[:4], tol=0, fit={"sample_weight": WEIGHTS}
    )
    assert_close(ours, theirs, "cluster_centers_", "labels_", "inertia_")
    assert_close(ours, theirs, "predict", "transform", "score")


@pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
def test_mixture(kind):
    start = np.arange(3.0)[:, None] * np.full(5, 3)
    ours, theirs = both(
        "GaussianMixture",
        X,
        n_components=3,
        covariance_type=kind,
        means_init=start,
        reg_covar=0.1,
        tol=1e-12,
        max_iter=1000,
    )
    attributes = ("weights_", "means_", "covariances_", "precisions_", "precisions_cholesky_")
    assert_close(ours, theirs, *attributes, "lower_bound_", tolerance=1e-4)
    assert_close(ours, theirs, "predict_proba", "score_samples", "bic", "aic", tolerance=1e-4)
    rows, components = ours.sample(5000)
    assert np.allclose(rows[components == 2].mean(axis=0), ours.means_[2], atol=0.2)


@pytest.mark.parametrize(
    "parameters", [{}, {"n_components": 2, "whiten": True}, {"n_components": 0.9}]
)
def test_pca(parameters):
    ours, theirs = both("PCA", X, **parameters)
    assert_close(ours, theirs, "components_", "mean_", "explained_variance_", "singular_values_")
    assert_close(ours, theirs, "explained_variance_ratio_", "noise_variance_", "transform")
    scores = theirs.transform(X)
    assert np.allclose(ours.inverse_transform(scores), theirs.inverse_transform(scores))
    if not parameters.get("whiten"):
        assert_close(ours, theirs, "score_samples")


@pytest.mark.parametrize("target", [Y, np.column_stack([Y, NOISY]), Y.round().astype(int)])
@pytest.mark.parametrize("intercept", [True, False])
def test_linear(target, intercept):
    fit = {"sample_weight": WEIGHTS}
    ours, theirs = both("LinearRegression", X, target, fit_intercept=intercept, fit=fit)
    assert_close(ours, theirs, "coef_", "predict", "rank_")
    assert np.allclose(ours.intercept_, theirs.intercept_)


@pytest.mark.parametrize("target", [LABELS, LABELS == "mid"])
@pytest.mark.parametrize(
    "parameters",
    [{"C": 0.01}, {"C": np.inf}, {"class_weight": "balanced"}, {"fit_intercept": False}],
)
def test_logistic(target, parameters):
    ours, theirs = both("LogisticRegression", X, target, tol=1e-9, max_iter=5000, **parameters)
    assert ours.classes_.tolist() == theirs.classes_.tolist()
    names = ("coef_", "intercept_", "predict_proba", "decision_function")
    assert_close(ours, theirs, *names, tolerance=1e-3)


@pytest.mark.parametrize(
    "name", [n for n in shoal.estimators.__all__ if "Forest" in n or "Boost" in n]
)
def test_trees_predict_about_as_well(name):
    target = LABELS if "Classifier" in name else NOISY
    options = {"n_estimators": 50, "min_samples_split": 10, "random_state": 0}
    options |= {"oob_score": True} if "Forest" in name else {}
    ours, theirs = both(name, X[:1000], target[:1000], **options)
    assert ours.score(X[1000:], target[1000:]) > theirs.score(X[1000:], target[1000:]) - 0.02
    assert ours.feature_importances_.argmax() == 1
    assert_close(ours, theirs, "oob_score_" if "Forest" in name else "train_score_", tolerance=0.1)


def test_a_weight_in_boosting_is_repeated_rows():
    coarse = X.round(1)  # few enough values for the same bins
    model = shoal.GradientBoostingRegressor(n_estimators=10)
    weighted = model.fit(coarse, Y, WEIGHTS).predict(coarse)
    repeated = model.fit(coarse.repeat(WEIGHTS, 0), Y.repeat(WEIGHTS)).predict(coarse)
    assert np.allclose(weighted, repeated, atol=1e-6)


def test_kmeans_on_too_few_distinct_rows_warns():
    rows = np.repeat(X[:3], 5, axis=0)
    with pytest.warns(ConvergenceWarning, match="only 3 distinct rows"):
        model = shoal.KMeans(5).fit(rows)
    assert model.cluster_centers_.shape == (5, 5)
    assert np.allclose(model.cluster_centers_[model.predict(rows)], rows)


def test_an_edited_model_is_not_applied():
    model = shoal.PCA().fit(X)
    model.components_[0] *= -1
    with pytest.raises(shoal.Error, match="components_.*has been changed"):
        model.transform(X)


def test_a_forest_takes_one_class_or_a_column_as_scikit_learns_does():
    assert shoal.RandomForestClassifier(3).fit(X, ["a"] * len(X)).predict(X[:1]).tolist() == ["a"]
    assert shoal.RandomForestRegressor(3).fit(X, Y[:, None]).predict(X).shape == Y.shape


def test_too_few_steps_give_scikit_learns_warning():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        shoal.LogisticRegression(max_iter=1).fit(X, LABELS)


def test_a_search_over_a_pipeline_in_workers_and_its_pickle():
    frame = pd.DataFrame(X, columns=list("abcde"))
    steps = (StandardScaler(), shoal.PCA(), shoal.RandomForestClassifier(10))
    grid = {"pca__n_components": [1, 4], "randomforestclassifier__min_samples_split": [20, 2000]}
    pipeline = make_pipeline(*steps).set_output(transform="pandas")
    search = GridSearchCV(pipeline, grid, cv=2, n_jobs=2).fit(frame, LABELS)
    assert search.best_params_["randomforestclassifier__min_samples_split"] == 20
    again = pickle.loads(pickle.dumps(search))
    assert np.array_equal(again.predict_proba(frame), search.predict_proba(frame))


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (shoal.RandomForestRegressor(bootstrap=False), "can only do bootstrap=True, not False"),
        (shoal.LogisticRegression("l1"), "can only do penalty='l2' or penalty=None"),
        (shoal.GaussianMixture(2, weights_init=[0.5, 0.5]), "weights_init=None"),
        (shoal.KMeans(5000), "`n_clusters` is 5,?000"),
        (shoal.PCA("mle"), "not 'mle'"),
    ],
)
def test_what_shoal_cannot_do_is_refused_in_the_estimators_words(estimator, message):
    with pytest.raises(shoal.Error, match=message):
        estimator.fit(X, (Y > 3).astype(int))
