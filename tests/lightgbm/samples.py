"""Small problems, and the same call on our package and on LightGBM."""

import numpy as np
import pandas as pd
import pytest

import boostcore.lightgbm as ours

theirs = pytest.importorskip("lightgbm")

QUIET = {"verbose": -1, "num_threads": 1, "num_leaves": 6}
TASKS = {
    "regression": {"objective": "regression"},
    "binary": {"objective": "binary"},
    "multiclass": {"objective": "multiclass", "num_class": 3},
}


def rows(task="regression", n_rows=400, seed=0):
    """Return a table whose last column can serve as categories, and labels that float32 holds."""
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.normal(size=(n_rows, 3)), rng.integers(0, 7, n_rows)])
    y = X[:, 0] + np.abs(X[:, 1]) + np.sin(2 * X[:, 3]) + rng.normal(0, 0.5, n_rows)
    cuts = {"binary": [0.8], "multiclass": [0.2, 1.4]}.get(task)
    return X, (y if cuts is None else np.digitize(y, cuts)).astype(np.float32)


def frame(n_rows=600, seed=0):
    """Return a frame with categories that are text, numbers, ordered, unsorted and unused."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "floor area": rng.normal(size=n_rows),
            "town": pd.Categorical(rng.choice(list("zxy"), n_rows), list("zqyx")),
            "grade": pd.Categorical(rng.choice([30, 10, 20], n_rows), [30, 20, 10], ordered=True),
            "zone": pd.Categorical(rng.choice([5, 7, -3, 100], n_rows)),
        }
    )
    y = X["floor area"] + (X["town"] == "x") + X["grade"].cat.codes + (X["zone"] == 7)
    return X, y.to_numpy(np.float32)


def both(run):
    """Return the results of a function of the package, ours first."""
    return run(ours), run(theirs)


def assert_alike(run, tolerance=1e-6):
    """Check that a function of the package gives the same numbers, in the same containers."""
    _compare(*both(run), tolerance)


def _compare(found, expected, tolerance):
    if isinstance(expected, dict):
        assert list(found) == list(expected)
        _compare(list(found.values()), list(expected.values()), tolerance)
    elif isinstance(expected, list | tuple):
        assert len(found) == len(expected)
        for pair in zip(found, expected, strict=True):
            _compare(*pair, tolerance)
    elif isinstance(expected, np.ndarray | float):
        found, expected = np.asarray(found), np.asarray(expected)
        assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
        np.testing.assert_allclose(found, expected, tolerance, tolerance)
    else:
        assert found == expected
