from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from boostcore.engine.grow.constraints import enforce_monotone
from boostcore.engine.grow.settings import TreeSettings
from tests.engine.reference import RULES, binned, grow, presorted, walk

DIRECTIONS = (1, -1, 0)


def wavy(seed, n_rows):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 30, (n_rows, 3)).astype(float)
    targets = np.sin(X / 2).sum(axis=1) + (X[:, 0] - X[:, 1]) / 20 + rng.normal(size=n_rows)
    return X, -targets, rng.uniform(0.5, 1.5, n_rows)


def assert_monotone(trees):
    grid = np.indices((30, 30, 30)).reshape(3, -1).T
    values = trees.values[walk(trees, grid), 0].reshape(30, 30, 30)
    assert np.diff(values, axis=0).min() >= 0
    assert np.diff(values, axis=1).max() <= 0
    assert np.ptp(values) > 0


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.integers(0, 2**32),
    st.sampled_from([binned, presorted]),
    st.sampled_from(["xgboost", "scikit-learn"]),
    st.sampled_from([200, 20_000]),
)
def test_trees_obey_monotone_constraints(seed, make_blocks, rules, n_rows):
    X, gradients, hessians = wavy(seed, n_rows)
    chosen = replace(RULES[rules], max_depth=6, l1=0.1, l2=1.0, monotone=DIRECTIONS)
    assert_monotone(grow(make_blocks(X), gradients, hessians, chosen)[0])


def test_constrained_trees_equal_xgboosts():
    xgboost = pytest.importorskip("xgboost")
    X, gradients, hessians = wavy(0, 2000)
    parameters = {"max_depth": 5, "eta": 1, "base_score": 0, "monotone_constraints": DIRECTIONS}
    rows = xgboost.DMatrix(X, -gradients / hessians, weight=hessians)
    expected = xgboost.train(parameters, rows, 1).predict(rows)
    chosen = TreeSettings(
        max_depth=5, l2=1.0, min_child_hessian=1.0, min_gain=1e-6, monotone=DIRECTIONS
    )
    np.testing.assert_allclose(
        grow(binned(X), gradients, hessians, chosen)[1][0], expected, atol=1e-5
    )


def test_any_values_can_be_made_monotone():
    X, gradients, hessians = wavy(0, 500)
    trees, _ = grow(binned(X), gradients, hessians, TreeSettings(max_depth=6))
    enforce_monotone(trees, DIRECTIONS)
    assert_monotone(trees)


@pytest.mark.parametrize("make_blocks", [binned, presorted])
@pytest.mark.parametrize("padding", [0, 70])
def test_the_features_of_a_path_lie_in_one_group(make_blocks, padding):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 6))
    groups = ((0,),) * padding + ((0, 1), (1, 2, 3))
    seen = set()
    for _ in range(30):
        chosen = TreeSettings(max_depth=5, interactions=groups)
        nodes = grow(make_blocks(X), rng.normal(size=500), None, chosen)[0].nodes
        paths = {0: frozenset()}
        for number, node in enumerate(nodes):
            if node["feature"] >= 0:
                paths[node["left"]] = paths[node["left"] + 1] = paths[number] | {node["feature"]}
        seen.update(paths.values())
    assert all(len(path) <= 1 or any(path <= set(group) for group in groups) for path in seen)
    assert {frozenset({0, 1}), frozenset({1, 2, 3}), frozenset({4})} <= seen
