"""Estimators with scikit-learn's parameters and attributes, fitted by shoal."""

from ._cluster import GaussianMixture, KMeans
from ._decomposition import PCA
from ._ensemble import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from ._linear import LinearRegression, LogisticRegression

__all__ = [
    "PCA",
    "GaussianMixture",
    "GradientBoostingClassifier",
    "GradientBoostingRegressor",
    "KMeans",
    "LinearRegression",
    "LogisticRegression",
    "RandomForestClassifier",
    "RandomForestRegressor",
]
