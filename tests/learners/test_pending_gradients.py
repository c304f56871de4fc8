"""Gradients that the builder computes, and rounds that it takes at once, against plain rounds."""

import numpy as np
import pytest

import boostcore
from boostcore.callback import TrainingCallback
from boostcore.engine.runtime.recording import record_loops
from boostcore.engine.runtime.simd_level import SIMD_LEVEL
from boostcore.learners.newton.tree_booster import TreeBooster
from boostcore.objectives.base import Objective
from boostcore.objectives.losses.squared_error import Huber, SquaredError, SquaredLogError

TARGETS = {
    "number": lambda signal: signal,
    "two numbers": lambda signal: np.c_[signal, signal**2],
    "two classes": lambda signal: (signal > 0).astype(int),
    "two labels": lambda signal: np.c_[signal > 0, signal > 1].astype(int),
    "five classes": lambda signal: np.digitize(signal, [-1, 0, 1, 2]),
}
CASES = [
    *(("XGB", name) for name in TARGETS),
    *(("LGBM", name) for name in ("number", "two classes", "five classes")),
]


def fitted(face, target, n_rows, weighted, **options):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 5))
    y = TARGETS[target](X[:, 0] + np.sin(3 * X[:, 1]) + rng.normal(size=n_rows))
    weights = rng.integers(0, 4, n_rows) / 2 if weighted else None
    estimator = getattr(boostcore, face + ("Regressor" if "number" in target else "Classifier"))
    quiet = {"verbose": -1} if face == "LGBM" else {}
    model = estimator(n_estimators=9, max_depth=3, **quiet, **options).fit(
        X, y, sample_weight=weights
    )
    raw = {"raw_score": True} if face == "LGBM" else {"output_margin": True}
    return model.predict(X[:500], **raw)


@pytest.mark.parametrize(("face", "target"), CASES)
@pytest.mark.parametrize(
    ("n_rows", "weighted", "options"),
    [
        (900, True, {"n_jobs": 1}),
        (30_000, False, {"n_jobs": 2}),
        (30_000, True, {"n_jobs": 3}),
        (40_000, False, {"n_jobs": 16, "subsample": 0.7, "colsample_bytree": 0.4}),
    ],
)
def test_the_builder_computes_what_the_loss_would(
    face, target, n_rows, weighted, options, monkeypatch
):
    quick = fitted(face, target, n_rows, weighted, **options)
    monkeypatch.setattr(TreeBooster, "_pending", None)
    np.testing.assert_array_equal(quick, fitted(face, target, n_rows, weighted, **options))


@pytest.mark.parametrize("target", ["number", "five classes"])
def test_unwatched_rounds_are_taken_at_once_and_equal_watched_ones(target, monkeypatch):
    options = {"colsample_bynode": 0.5}
    watched = fitted("XGB", target, 900, False, callbacks=[TrainingCallback()], **options)
    monkeypatch.delattr(TreeBooster, "step")
    np.testing.assert_array_equal(fitted("XGB", target, 900, False, **options), watched)


def test_a_loss_with_its_own_derivatives_does_not_inherit_its_parents_kernel():
    assert SquaredError.pending_derivatives is not Objective.pending_derivatives
    for loss in (Huber, SquaredLogError):
        assert loss.pending_derivatives is Objective.pending_derivatives


@pytest.mark.parametrize(
    ("n_columns", "threads", "options"),
    [
        (24, 1, {}),
        (25, 2, {"subsample": 0.9}),
        (27, 3, {"max_depth": 0, "max_leaves": 400, "grow_policy": "lossguide"}),
        (28, 16, {"max_depth": 10}),
        (50, 2, {"colsample_bytree": 0.8}),
    ],
)
def test_staged_rows_give_the_trees_of_listed_ones(n_columns, threads, options, monkeypatch):
    rng = np.random.default_rng(n_columns)
    X = rng.normal(size=(150_001, n_columns)).astype(np.float32)
    y = np.sin(2 * X) @ rng.normal(size=n_columns) + rng.normal(size=len(X))
    X[rng.random(X.shape) < 0.02] = np.nan

    def scores():
        chosen = {"n_estimators": 3, "max_depth": 8, "n_jobs": threads} | options
        if n_columns % 2:
            return boostcore.XGBClassifier(**chosen).fit(X, y > 0).predict_proba(X[:5_000])
        return boostcore.XGBRegressor(**chosen).fit(X, y).predict(X[:5_000])

    staged = scores()
    monkeypatch.setattr(TreeBooster, "_pending", None)  # Stored gradients leave no room to stage.
    np.testing.assert_array_equal(staged, scores())


@pytest.mark.skipif(SIMD_LEVEL == "portable", reason="staging needs AVX2")
def test_the_deep_levels_of_a_tall_table_are_staged():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150_001, 24)).astype(np.float32)
    model = boostcore.XGBRegressor(n_estimators=1, max_depth=8, n_jobs=1)
    _, loops = record_loops(lambda: model.fit(X, np.sin(2 * X) @ rng.normal(size=24)))
    # Staged, each of the last level's 64 built nodes has a task for each of the two groups.
    assert 128 in [len(tasks) for *_, tasks in loops]
