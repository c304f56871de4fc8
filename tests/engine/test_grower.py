"""Small trees against brute force."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

from boostcore.engine.grow.builder import TreeBuilder
from boostcore.engine.grow.settings import TreeSettings
from tests.engine.reference import (
    RULES,
    binned,
    brute_force,
    gains_of,
    grow,
    presorted,
    ranked,
    walk,
)

BLOCKS = [binned, presorted, ranked]


def small_table(seed, n_rows, n_features=4, missing_share=0.0, zero_share=0.0):
    rng = np.random.default_rng(seed)
    X = rng.integers(-6, 7, (n_rows, n_features)) / 4
    X[rng.random(X.shape) < zero_share] = 0
    X[rng.random(X.shape) < missing_share] = np.nan
    return X, rng.normal(size=n_rows), rng.uniform(0.2, 2, n_rows)


def assert_matches(blocks, X, gradients, hessians, tree_settings, counts=None):
    trees, scores = grow(blocks, gradients, hessians, tree_settings)
    hessians = np.ones(len(X)) if hessians is None else hessians
    values, gains = brute_force(X, gradients, hessians, tree_settings, counts)
    np.testing.assert_allclose(gains_of(trees), gains, rtol=1e-8, atol=1e-11)
    np.testing.assert_allclose(scores, values, rtol=1e-9, atol=1e-12)
    np.testing.assert_array_equal(trees.values[walk(trees, X)].T, scores)


tree_settings = st.builds(
    TreeSettings,
    learning_rate=st.sampled_from([1.0, 0.3]),
    max_depth=st.sampled_from([0, 1, 3, 5]),
    max_leaves=st.sampled_from([0, 2, 5, 9]),
    best_first=st.booleans(),
    l1=st.sampled_from([0.0, 0.4]),
    l2=st.sampled_from([0.0, 1.0]),
    min_child_hessian=st.sampled_from([0.0, 2.5]),
    min_child_rows=st.sampled_from([1, 3]),
    min_split_rows=st.sampled_from([2, 9]),
    min_gain=st.sampled_from([1e-6, 0.5]),
    histogram_bytes=st.sampled_from([0, 2000, 1 << 20]),
)


@pytest.mark.parametrize("make_blocks", BLOCKS)
@settings(max_examples=120, deadline=None, derandomize=True)
@given(
    tree_settings,
    st.integers(0, 2**32),
    st.integers(1, 45),
    st.sampled_from([0.0, 0.2]),
    st.sampled_from(["dense", "fortran float32", "sparse"]),
    st.booleans(),
)
def test_trees_equal_brute_force(
    make_blocks, tree_settings, seed, n_rows, missing_share, layout, unit_hessians
):
    zero_share = 0.85 if layout == "sparse" else 0.0
    missing_share *= 1 - zero_share
    X, gradients, hessians = small_table(seed, n_rows, 4, missing_share, zero_share)
    source = {
        "dense": X,
        "fortran float32": np.asfortranarray(X, np.float32),
        "sparse": scipy.sparse.csr_array(X),
    }[layout]
    hessians = None if unit_hessians else hessians
    assert_matches(make_blocks(source), X, gradients, hessians, tree_settings)


@pytest.mark.parametrize("make_blocks", BLOCKS)
@pytest.mark.parametrize("seed", range(4))
def test_a_limit_on_the_step_enters_the_gain(make_blocks, seed):
    X, gradients, hessians = small_table(seed, 60, missing_share=0.1)
    chosen = TreeSettings(max_depth=2, l1=0.2, l2=1.0, max_step=0.5, min_gain=1e-6)
    assert_matches(make_blocks(X), X, gradients, hessians, chosen)


@pytest.mark.parametrize("make_blocks", BLOCKS)
@pytest.mark.parametrize("seed", range(4))
def test_vector_leaves_sum_the_gains_of_their_outputs(make_blocks, seed):
    X, _, hessians = small_table(seed, 50, missing_share=0.1)
    gradients = np.random.default_rng(seed).normal(size=(3, 50))
    chosen = TreeSettings(max_depth=3, leaf_width=3, l2=0.5, min_child_rows=2, min_gain=1e-6)
    assert_matches(make_blocks(X), X, gradients, hessians, chosen)


@pytest.mark.parametrize("make_blocks", BLOCKS)
@pytest.mark.parametrize("layout", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("least_rows", [1, 4])
def test_labels_stand_for_one_hot_gradients(make_blocks, layout, least_rows):
    X, _, hessians = small_table(0, 900, 6, 0.02, 0.85)
    labels = np.random.default_rng(0).integers(0, 5, 900, dtype=np.int32)
    chosen = TreeSettings(leaf_width=5, min_child_rows=least_rows, min_gain=1e-6)
    builder = TreeBuilder(make_blocks(layout(X)), chosen, 1)
    trees = builder.grow(None, hessians, labels=labels)
    expected = builder.grow(np.eye(5)[:, labels].copy() * -hessians, hessians)
    np.testing.assert_array_equal(trees.nodes, expected.nodes)
    np.testing.assert_array_equal(trees.values, expected.values)


@pytest.mark.parametrize("make_blocks", BLOCKS)
@pytest.mark.parametrize("missing_share", [0.0, 0.15])
@pytest.mark.parametrize("seed", range(5))
def test_a_set_split_is_the_best_of_all_subsets(make_blocks, seed, missing_share):
    X, gradients, hessians = small_table(seed, 80, 3, missing_share)
    X[:, :2] = np.abs(X[:, :2]) * 4
    counts = [7, 7, 0]
    chosen = replace(RULES["scikit-learn"], max_depth=2, min_gain=1e-6, one_hot_below=0)
    assert_matches(make_blocks(X, counts), X, gradients, hessians, chosen, counts)


@pytest.mark.parametrize("make_blocks", BLOCKS)
def test_a_few_of_thousands_of_levels_are_picked_out(make_blocks):
    rng = np.random.default_rng(0)
    X = rng.permutation(np.arange(15_000) % 5000)[:, None].astype(float)
    special = np.sort(rng.choice(5000, 40, replace=False))
    gradients = rng.normal(size=len(X)) * 0.01 - np.isin(X[:, 0], special)
    trees, _ = grow(make_blocks(X, [5000]), gradients, None, TreeSettings(max_depth=1))
    np.testing.assert_array_equal(trees.categories, special)


@pytest.mark.parametrize("make_blocks", BLOCKS)
def test_inactive_rows_are_scored_but_not_counted(make_blocks):
    X, gradients, hessians = small_table(1, 120, missing_share=0.1)
    active = np.random.default_rng(1).random(120) < 0.6
    gradients[~active] = 1e200
    chosen = TreeSettings(max_depth=4, l2=1.0, min_gain=1e-6)
    trees, scores = grow(make_blocks(X), gradients, hessians, chosen, active=active)
    values, _ = brute_force(X[active], gradients[active], hessians[active], chosen)
    np.testing.assert_allclose(scores[:, active], values, rtol=1e-9)
    np.testing.assert_array_equal(trees.values[walk(trees, X)].T, scores)


@pytest.mark.parametrize("make_blocks", BLOCKS)
def test_depth_has_no_limit(make_blocks):
    # Each split can only peel off the last row, so the tree is a chain.
    X = np.arange(40.0)[:, None]
    targets = 2.5 ** np.arange(40)
    trees, scores = grow(make_blocks(X), -targets, None, TreeSettings())
    np.testing.assert_allclose(scores[0], targets, atol=1e-2)
    assert len(trees.nodes) == 79


@pytest.mark.parametrize("make_blocks", BLOCKS)
def test_infinities_are_values_and_nan_is_not(make_blocks):
    X = np.array([[-np.inf], [0], [1], [np.inf], [np.nan]])
    for row in range(5):
        targets = np.eye(5)[row]
        trees, scores = grow(make_blocks(X), -targets, None, TreeSettings(min_gain=1e-6))
        np.testing.assert_allclose(scores[0], targets)
        np.testing.assert_allclose(trees.values[walk(trees, X), 0], targets)


def test_pruning_keeps_a_weak_split_above_a_strong_one():
    X = np.array([[0, 0], [0, 1], [1, 0], [1, 1.0]]).repeat(5, axis=0)
    gradients = np.array([1, -1, -1, 1.1]).repeat(5)
    stopped, _ = grow(binned(X), gradients, None, TreeSettings(min_gain=1.0))
    pruned, _ = grow(binned(X), gradients, None, TreeSettings(prune_gain=1.0))
    bare, _ = grow(binned(X), gradients, None, TreeSettings(prune_gain=50.0))
    assert [len(trees.nodes) for trees in (stopped, pruned, bare)] == [1, 7, 1]


def test_feature_draws_are_nested_and_uniform():
    rng = np.random.default_rng(0)
    X, gradients = rng.normal(size=(400, 12)), rng.normal(size=(1, 400))
    blocks, chosen = binned(X), TreeSettings(max_depth=5)

    def features_by_level(tree_settings, key):
        nodes = TreeBuilder(blocks, tree_settings, 1).grow(gradients, None, key=key).nodes
        level, levels = nodes[:1], []
        while len(level := level[level["feature"] >= 0]):
            levels.append(set(level["feature"]))
            level = nodes[np.concatenate([level["left"], level["left"] + 1])]
        return levels

    nested = replace(chosen, features_per_tree=5, features_per_level=2)
    for key in range(20):
        levels = features_by_level(nested, key)
        assert max(map(len, levels)) <= 2
        assert len(set().union(*levels)) <= 5
    single = replace(chosen, max_depth=1, features_per_node=1)
    roots = [features_by_level(single, key)[0].pop() for key in range(1200)]
    assert np.bincount(roots, minlength=12).min() > 65


def test_overflowing_gradients_are_an_error():
    X, gradients, _ = small_table(0, 20)
    gradients[3] = np.inf
    with pytest.raises(ValueError, match="diverged"):
        grow(binned(X), gradients, None, TreeSettings())
