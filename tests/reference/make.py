"""Writes table.h5, and answers.h5 with what scikit-learn and SciPy make of it.

Both files are committed, so the tests need no Python. Run this only to change them. It takes NumPy,
SciPy, scikit-learn and h5py, whose versions it notes in the attributes of answers.h5.
"""

from pathlib import Path

import h5py
import numpy as np
import scipy
import sklearn
from scipy import linalg, stats
from sklearn import cluster, ensemble, linear_model, metrics, mixture, model_selection, tree

ROWS = 240


def make_table():
    rng = np.random.default_rng(0)
    cloud = rng.integers(3, size=ROWS)
    # Single precision, in which scikit-learn's trees see them.
    x = (rng.normal(size=(ROWS, 4)) + 2 * rng.normal(size=(3, 4))[cloud]).astype("f4").astype("f8")
    y = x[:, 0] + np.sin(2 * x[:, 1]) + 0.3 * x[:, 2] * x[:, 3] + 0.5 * rng.normal(size=ROWS)
    noisy = stats.rankdata(y + 1.5 * rng.normal(size=ROWS)) - 1
    return {
        "X": x,
        "y": y,
        "two": (noisy * 2 // ROWS).astype(int),
        "three": (noisy * 3 // ROWS).astype(int),
        "w": rng.lognormal(size=ROWS),
        "fold": rng.permutation(ROWS) % 4,
        "start": x[:3],
    }


def kmeans(table):
    fit = cluster.KMeans(3, init=table["start"], n_init=1, tol=0)
    fit.fit(table["X"], sample_weight=table["w"])
    return {"centers": fit.cluster_centers_, "sse": fit.inertia_, "cluster": fit.labels_}


def gmm(table):
    x = table["X"]
    fit = mixture.GaussianMixture(
        3,
        means_init=table["start"],
        weights_init=np.full(3, 1 / 3),
        precisions_init=np.stack([np.diag(1 / x.var(0))] * 3),
        reg_covar=0,
        max_iter=6,
        tol=0,
    ).fit(x)
    parts = zip(fit.weights_, fit.means_, fit.covariances_, strict=True)
    density = sum(share * stats.multivariate_normal(m, c).pdf(x) for share, m, c in parts)
    return {
        "means": fit.means_,
        "covariances": fit.covariances_,
        "bic": fit.bic(x),
        "log_density": np.log(density),
    }


def pca(table):
    scores = stats.zscore(table["X"], ddof=1)
    _, lengths, components = linalg.svd(scores, full_matrices=False)
    components *= np.sign(components[range(4), abs(components).argmax(1)])[:, None]
    return {
        "components": components,
        "variances": lengths**2 / (ROWS - 1),
        "scores": scores @ components.T,
    }


def trees(table):
    x, y, w = table["X"], table["y"], table["w"]
    single = tree.DecisionTreeRegressor(max_depth=4, min_samples_leaf=8).fit(x, y, w)
    boosted = ensemble.GradientBoostingRegressor(
        n_estimators=10, max_leaf_nodes=4, max_depth=None, min_samples_leaf=10
    ).fit(x, y, w)
    # Its bins are exact for so few rows, and its steps are Newton's.
    newton = ensemble.HistGradientBoostingClassifier(
        max_iter=8, max_leaf_nodes=4, min_samples_leaf=10, l2_regularization=2
    ).fit(x, table["two"])
    forest = ensemble.RandomForestRegressor(
        2000, max_features=2, min_samples_leaf=2, oob_score=True, random_state=0
    ).fit(x, y)
    return {
        "tree": single.predict(x),
        "boosting": boosted.predict(x),
        "newton": newton.predict_proba(x),
        "forest": forest.oob_prediction_,
    }


def linear(table):
    x, w = table["X"], table["w"]
    logistic = linear_model.LogisticRegression(C=0.5, fit_intercept=False, tol=1e-12)
    line = stats.linregress(x[:, 0], table["y"])
    return {
        "origin": linalg.lstsq(x * w[:, None] ** 0.5, table["y"] * w**0.5)[0],
        "logistic_origin": logistic.fit(x, table["three"], w).predict_proba(x),
        "standard_errors": [line.intercept_stderr, line.stderr],
    }


def losses(target, predicted, w):
    """Each loss of shoal's cv, for predictions or for probabilities."""
    weighted = {"sample_weight": w}
    if predicted.ndim == 1:
        return {
            "mse": metrics.mean_squared_error(target, predicted, **weighted),
            "r2": 1 - metrics.r2_score(target, predicted, **weighted),
        }
    two = predicted.shape[1] == 2
    label = predicted.argmax(1)
    truth = np.eye(predicted.shape[1])[target]
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        target, label, average="binary" if two else "macro", **weighted
    )
    return {
        "error": metrics.zero_one_loss(target, label, **weighted),
        "log-loss": metrics.log_loss(target, predicted, **weighted),
        "brier": np.average(((predicted - truth) ** 2).sum(1), weights=w) / (2 if two else 1),
        "auc": 1 - metrics.roc_auc_score(truth, predicted, **weighted),
        "precision": 1 - precision,
        "recall": 1 - recall,
        "f1": 1 - f1,
    }


def cross_validation(table):
    """By target, weights and kind of fold: the mean over the folds, or the loss of all rows."""
    answers = {}
    for name in ("y", "two", "three"):
        for weights, w in (("plain", np.ones(ROWS)), ("weighted", table["w"])):
            for kind, rows, splitter in (
                ("given", ROWS, model_selection.PredefinedSplit(table["fold"])),
                ("ordered", ROWS, model_selection.TimeSeriesSplit(3)),
                ("loo", 40, model_selection.LeaveOneOut()),
            ):
                x, target = table["X"][:rows], table[name][:rows]
                tests, predictions = [], []
                for train, test in splitter.split(x):
                    if name == "y":
                        fit = linear_model.Ridge(2).fit(x[train], target[train], w[train])
                        predictions.append(fit.predict(x[test]))
                    else:
                        fit = linear_model.LogisticRegression(C=0.5, tol=1e-12, max_iter=9999)
                        fit.fit(x[train], target[train], w[train])
                        predictions.append(fit.predict_proba(x[test]))
                    tests.append(test)
                if kind == "loo":
                    tests, predictions = [np.concatenate(tests)], [np.concatenate(predictions)]
                found = [
                    losses(target[t], p, w[t]) for t, p in zip(tests, predictions, strict=True)
                ]
                for loss in found[0]:
                    answers[f"{name}/{weights}/{kind}/{loss}"] = np.mean([f[loss] for f in found])
    return answers


def main():
    table = make_table()
    folder = Path(__file__).parent
    with h5py.File(folder / "table.h5", "w") as file:
        file.update(table)
        file["row"] = np.arange(ROWS)
    with h5py.File(folder / "answers.h5", "w") as file:
        file.attrs.update({"scikit-learn": sklearn.__version__, "scipy": scipy.__version__})
        for method in (kmeans, gmm, pca, trees, linear, cross_validation):
            for name, values in method(table).items():
                file[f"{method.__name__}/{name}"] = values


if __name__ == "__main__":
    main()
