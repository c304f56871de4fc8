"""Every public estimator, found by name so that a new one is tested without being listed."""

import numpy as np
from sklearn.base import is_classifier

import boostcore
from boostcore.estimators.base import Estimator

PUBLIC = [getattr(boostcore, name) for name in boostcore.__all__]
ESTIMATORS = [it for it in PUBLIC if isinstance(it, type) and issubclass(it, Estimator)]


def make(kind, **parameters):
    """A quick, seeded estimator, with those of the parameters that it has."""
    known = kind().get_params()
    wanted = {"n_estimators": 3, "random_state": 0, **parameters}
    return kind(**{name: value for name, value in wanted.items() if name in known})


def table(rows, columns, seed=0):
    """Normal features, and a noisy signal from the first and the last."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, columns), dtype=np.float32)
    return X, X[:, 0] - X[:, -1] ** 2 + rng.normal(size=rows)


def fit(estimator, X, signal, n_classes=2, **arguments):
    """Fit on a target of the kind that the estimator takes, made from a numeric signal."""
    grades = np.argsort(np.argsort(signal)) * n_classes // len(signal)
    if type(estimator).__name__.endswith("Ranker"):
        return estimator.fit(X, grades, qid=np.arange(len(signal)) // 20)
    return estimator.fit(X, grades if is_classifier(estimator) else signal, **arguments)
