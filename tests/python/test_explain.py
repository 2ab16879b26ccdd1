"""Explanations of a model, with rows in memory."""

import numpy as np
import pytest

import shoal

X = np.random.default_rng(0).normal(size=(500, 3))
Y = 2 * X[:, 0] + X[:, 1]


def test_permutation_importance_takes_the_target_as_an_array():
    model = shoal.fit("linear", X, target=Y)
    result = shoal.explain(model, X, target=Y, repeats=10)
    assert result.kind == "explanation"
    assert result["metrics/importance"] == pytest.approx([8, 2, 0], rel=0.2, abs=1e-9)


def test_dependence_takes_a_list_of_columns():
    result = shoal.fit("linear", X, target=Y).explain(X, by="dependence", of=["x1", "x0"])
    curve = result["metrics/dependence/x0"]
    assert curve["mean"] == pytest.approx(2 * curve["grid"] + X[:, 1].mean())


def test_contributions_add_up_to_the_prediction():
    model = shoal.fit("forest", X, target=Y, trees=5)
    result = model.explain(X, by="shap")
    total = result["contribution"].sum(axis=1) + result["metrics/baseline"]
    assert total == pytest.approx(model.predict(X)["prediction"])
