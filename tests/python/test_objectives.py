"""The losses of GradientBoostingRegressor, beside scikit-learn's."""

import numpy as np
import pytest
from sklearn import ensemble, metrics

import shoal

RANDOM = np.random.default_rng(0)
X = RANDOM.random((4000, 3))
SPREAD = 3 * X[:, 0] + (0.2 + X[:, 1]) * RANDOM.standard_t(3, len(X))
COUNTS = RANDOM.poisson(np.exp(2 * X[:, 0]))
TRAIN, TEST = slice(0, 2000), slice(2000, None)


@pytest.mark.parametrize(("loss", "quantile"), [("absolute_error", 0.5), ("quantile", 0.8)])
def test_a_quantile_is_as_good_as_scikit_learns(loss, quantile):
    parameters = {"loss": loss, "alpha": 0.8, "n_estimators": 40, "min_samples_leaf": 20}
    ours, theirs = (
        module.GradientBoostingRegressor(**parameters).fit(X[TRAIN], SPREAD[TRAIN]).predict(X[TEST])
        for module in (shoal, ensemble)
    )
    assert np.mean(SPREAD[TEST] < ours) == pytest.approx(quantile, abs=0.04)
    assert metrics.mean_pinball_loss(SPREAD[TEST], ours, alpha=quantile) == pytest.approx(
        metrics.mean_pinball_loss(SPREAD[TEST], theirs, alpha=quantile), rel=0.03
    )


def test_poisson_predicts_the_mean_count():
    model = shoal.GradientBoostingRegressor(loss="poisson", n_estimators=40).fit(X, COUNTS)
    predicted = model.predict(X)
    assert np.mean(abs(predicted / np.exp(2 * X[:, 0]) - 1)) < 0.1
    assert model.train_score_[-1] == pytest.approx(metrics.mean_poisson_deviance(COUNTS, predicted))


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"loss": "poisson"}, "is negative in"),
        ({"loss": "quantile", "alpha": 1}, "alpha must be above 0 and below 1"),
        ({"loss": "huber"}, "can only do"),
    ],
)
def test_what_cannot_be_fitted_is_refused(parameters, message):
    with pytest.raises(shoal.Error, match=message):
        shoal.GradientBoostingRegressor(**parameters).fit(X, SPREAD)
