"""The same program on our face and on XGBoost, with tables on which both grow the same trees."""

import numpy as np
import pandas as pd
import pytest

import boostcore.xgboost as ours

theirs = pytest.importorskip("xgboost")
LIBRARIES = ours, theirs
CLOSE = {"rtol": 2e-4, "atol": 2e-5}

RANDOM = np.random.default_rng(5)
X = RANDOM.integers(0, 12, (400, 4)).astype(float)
SIGNAL = np.sin(X[:, 0]) + X[:, 1] / 4 - X[:, 2] / 5 + RANDOM.normal(size=400) / 2
WEIGHTS = RANDOM.uniform(0.5, 2, 400)
BINARY, CLASSES = (SIGNAL > 0.3) * 1, np.digitize(SIGNAL, [-0.3, 0.8])
TREES = {"max_depth": 2, "nthread": 1}
FRAME = pd.DataFrame(
    {
        "size": X[:, 0],
        "count": X[:, 1].astype(int),
        "town": pd.Categorical(np.array(list("abcdefghijkl"))[X[:, 2].astype(int)]),
    }
)


def both(program):
    """Return what a function of the library gives under ours, and under XGBoost."""
    return [program(library) for library in LIBRARIES]


def assert_same(program):
    """Assert that both libraries give the same shape and nearly the same numbers."""
    found, expected = map(np.asarray, both(program))
    assert found.shape == expected.shape
    np.testing.assert_allclose(found, expected, **CLOSE)


def trained(xgb, y=SIGNAL, rounds=4, table=X, **params):
    """Return a booster and its training rows."""
    rows = xgb.DMatrix(table, y, weight=WEIGHTS, enable_categorical=True)
    return xgb.train(TREES | params, rows, rounds), rows
