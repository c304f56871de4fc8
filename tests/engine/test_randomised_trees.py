"""Random thresholds, and vector leaves on mixed gradients."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from boostcore.engine.grow.builder import TreeBuilder
from boostcore.engine.grow.settings import TreeSettings
from boostcore.engine.leaves.vector_leaves import mix_outputs, take_steps
from tests.engine.reference import binned, walk
from tests.engine.test_grower import small_table


def test_thresholds_are_drawn_evenly_from_those_that_leave_enough():
    X = np.arange(10.0)[:, None]
    stump = TreeSettings(max_depth=1, min_child_hessian=3, random_thresholds=1)
    builder = TreeBuilder(binned(X), stump, 1)
    lefts = [builder.grow(X.T.copy(), None, key=key).nodes["cover"][1] for key in range(500)]
    assert_allclose(np.bincount(np.array(lefts, int)), [0, 0, 0, *[100] * 5], rtol=0.3)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(0, 2**32), st.sampled_from([0.0, 0.3]), st.sampled_from([1, 3]))
def test_random_trees_hold_the_newton_steps_of_the_rows_that_reach_them(seed, missing, draws):
    X, gradients, hessians = small_table(seed, 80, missing_share=missing)
    chosen = TreeSettings(max_depth=4, min_child_hessian=4, random_thresholds=draws)
    trees = TreeBuilder(binned(X), chosen, 1).grow(gradients, hessians, key=seed)
    leaves = walk(trees, X).ravel()
    slopes, curvatures = (np.bincount(leaves, it)[leaves] for it in (gradients, hessians))
    assert len(trees.nodes) > 1 and curvatures.min() >= 4
    assert_allclose(trees.values[leaves, 0], -slopes / curvatures, atol=1e-12)


@settings(derandomize=True, max_examples=10, deadline=None)
@given(st.integers(0, 2**32), st.sampled_from([50, 20_000]), st.sampled_from([1, 3]))
def test_each_output_takes_its_own_step(seed, n_rows, threads):
    rng = np.random.default_rng(seed)
    gradients, hessians = rng.normal(size=(5, n_rows)), rng.uniform(size=(5, n_rows))
    factors, active = rng.normal(size=(1, 5)), rng.random(n_rows) < 0.7
    mixed = mix_outputs(factors, gradients, threads)
    assert_allclose(mixed, factors @ gradients, atol=1e-12)
    leaves, scores = np.empty(n_rows, np.int32), np.zeros((5, n_rows))
    builder = TreeBuilder(binned(small_table(seed, n_rows)[0]), TreeSettings(max_depth=3), 1)
    nodes = builder.grow(mixed, None, active=active, leaves=leaves).nodes
    values = take_steps(nodes, leaves, active, gradients, hessians, scores, 0.5, 2, 0.3, threads)
    for node, rows in [(0, active), *((it, active & (leaves == it)) for it in set(leaves))]:
        steps = -gradients[:, rows].sum(axis=1) / (hessians[:, rows].sum(axis=1) + 2)
        assert_allclose(values[node], 0.5 * steps.clip(-0.3, 0.3), atol=1e-12)
    assert_allclose(scores, values[leaves].T)
