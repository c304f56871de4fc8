"""Quick fits of any estimator on continuous tables of any size."""

import numpy as np
from sklearn.base import is_classifier

from tests.pitfalls.subjects import POINTWISE, queries_for, taken_by


def make(kind, **parameters):
    """A quick, seeded estimator on default threads, with those of the parameters that it has."""
    return kind(**taken_by(kind, **{"n_estimators": 3, "random_state": 0, **parameters}))


def table(rows, columns, seed=0):
    """Normal features, and a noisy signal from the first and the last."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, columns), dtype=np.float32)
    return X, X[:, 0] - X[:, -1] ** 2 + rng.normal(size=rows)


def fit(estimator, X, signal, n_classes=2, **arguments):
    """Fit on a target of the kind that the estimator takes, made from a numeric signal."""
    grades = np.argsort(np.argsort(signal)) * n_classes // len(signal)
    if type(estimator) not in POINTWISE:
        return estimator.fit(X, grades, **queries_for(type(estimator), len(signal)))
    return estimator.fit(X, grades if is_classifier(estimator) else signal, **arguments)
