"""Random thresholds."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from boostcore.engine.grow.builder import TreeBuilder
from boostcore.engine.grow.settings import TreeSettings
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
