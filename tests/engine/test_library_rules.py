"""The rules that LightGBM's and scikit-learn's faces ask of the engine, against NumPy."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from boostcore.engine.base.matrix import Matrix
from boostcore.engine.edges.bin_edges import find_library_edges
from boostcore.engine.grow.builder import TreeBuilder
from boostcore.engine.grow.settings import EdgeRule, TreeSettings
from tests.engine.reference import binned, brute_force, bytes_of, grow, presorted, ranked, walk

LEAFWISE = TreeSettings(max_leaves=31, best_first=True, min_child_rows=20, records_rows=True)
LIGHTGBM = replace(LEAFWISE, estimates_rows=True, abandons_features=True, tie_break="highest")
PACKED = replace(LEAFWISE, rare_categories="left_out")  # This rule lets the hessians hold counts.


def problem(n_rows, n_features=4, n_values=12, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, n_values, (n_rows, n_features)).astype(np.float64)
    gradients = np.sin(X[:, 0]) * X[:, 1] / n_values + (X[:, 2] == 1) + rng.normal(size=n_rows) / 2
    X[rng.random(n_rows) < 0.1, 1] = np.nan
    return X, gradients, rng.uniform(0.05, 1, n_rows)


def rows_by_node(trees, X):
    rows = np.bincount(walk(trees, X), minlength=len(trees.nodes))
    for node in np.flatnonzero(trees.nodes["feature"] >= 0)[::-1]:
        rows[node] = rows[trees.nodes["left"][node] + np.arange(2)].sum()
    return rows


@pytest.mark.parametrize("rules", [LIGHTGBM, LEAFWISE, PACKED], ids=["listed", "word", "packed"])
@pytest.mark.parametrize(("n_rows", "n_leaves"), [(700, 9), (40_000, 31), (40_000, 600)])
@pytest.mark.parametrize("share", [1.0, 0.6])
def test_nodes_hold_their_true_numbers_of_rows(rules, n_rows, n_leaves, share):
    X, gradients, hessians = problem(n_rows, n_values=40)
    active = np.random.default_rng(1).random(n_rows) < share
    rules = replace(rules, max_leaves=n_leaves)
    for own in (hessians, None):
        given_rows = None if share == 1 else active
        trees, _ = grow(binned(X, threads=3), gradients, own, rules, 3, active=given_rows)
        assert len(trees.nodes) == 2 * n_leaves - 1
        assert_array_equal(trees.nodes["rows"], rows_by_node(trees, X[active]))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.integers(2, 60), st.integers(2, 12))
def test_packed_counts_give_the_best_tree_within_the_row_limit(seed, least, n_leaves):
    X, gradients, hessians = problem(300, seed=seed)
    rules = replace(PACKED, min_child_rows=least, max_leaves=n_leaves, l2=0.5)
    _, scores = grow(binned(X), gradients, hessians, rules)
    assert_allclose(scores, brute_force(X, gradients, hessians, rules)[0], atol=1e-9)


@pytest.mark.parametrize("rules", [LIGHTGBM, PACKED], ids=["estimated", "packed"])
@pytest.mark.parametrize("is_sparse", [False, True])
def test_the_trees_depend_on_neither_threads_nor_memory(rules, is_sparse):
    """The table is tall enough for a thread to take its columns a tile at a time."""
    X, gradients, hessians = problem(90_000, 20, 100)
    if is_sparse:
        X[:, 3:] *= np.random.default_rng(2).random(X[:, 3:].shape) < 0.05
    table = sparse.csc_array(X) if is_sparse else X
    rules = replace(rules, l2=30.0, min_gain=0.5)
    grown = [
        grow(binned(table, threads=threads), gradients, hessians, changed, threads)
        for threads, changed in (
            (1, rules),
            (2, rules),
            (8, rules),
            (2, replace(rules, histogram_bytes=0)),
        )
    ]
    assert len({bytes_of(trees) for trees, _ in grown}) == 1
    assert bytes_of(grown[0][0]) == bytes_of(grow(binned(X), gradients, hessians, rules)[0])
    leaves = walk(grown[0][0], X)
    steps = -np.bincount(leaves, gradients) / (np.bincount(leaves, hessians) + 30)
    assert_allclose(grown[0][1][0], steps[leaves], atol=1e-12)


def test_a_guessed_scale_gives_the_tree_of_a_fresh_builder():
    X, gradients, hessians = problem(20_000)
    blocks = binned(X)
    builder = TreeBuilder(blocks, LIGHTGBM, 2)
    for factor in (1, 1, 1, 1.001, 1e30, 1e30, 1e30, 1e-30, 1):
        scaled = factor * gradients[None]
        fresh, _ = grow(blocks, scaled, hessians, LIGHTGBM)
        assert bytes_of(builder.grow(scaled, hessians)) == bytes_of(fresh)


def test_a_feature_that_cannot_split_the_root_is_given_up():
    X = np.array([[0, 0], [0, 1], [1, 0], [1, 1]] * 30, np.float64)
    gradients = X[:, 0] + np.where(X[:, 0] == X[:, 1], 1.0, -1.0)
    for abandons, features in ((False, [0, 1, 1]), (True, [0])):
        trees, _ = grow(binned(X), gradients, None, replace(LIGHTGBM, abandons_features=abandons))
        assert trees.nodes["feature"][trees.nodes["feature"] >= 0].tolist() == features


@pytest.mark.parametrize("make", [binned, presorted, ranked])
@pytest.mark.parametrize("draw", ["features_per_tree", "features_per_level", "features_per_node"])
def test_features_are_drawn_in_proportion_to_their_weights(make, draw):
    X = np.tile(np.arange(8.0)[:, None], 4)
    rules = TreeSettings(max_depth=1, feature_weights=(1.0, 0.0, 6.0, 3.0), **{draw: 1})
    trees = TreeBuilder(make(X), rules, 1).grow(np.tile(X[:, 0], (2000, 1)), None, count=2000)
    shares = np.bincount(trees.nodes["feature"][trees.starts[:-1]], minlength=4) / 2000
    assert shares[1] == 0
    assert_allclose(shares, [0.1, 0.0, 0.6, 0.3], atol=0.04)


def test_weighted_draws_are_nested():
    X, gradients, _ = problem(2000, 8)
    rules = TreeSettings(
        max_depth=6, feature_weights=(1.0,) * 7 + (0.0,), features_per_tree=3, features_per_node=2
    )
    for key in range(10):
        trees, _ = grow(binned(X), gradients, None, rules, key=key)
        used = set(trees.nodes["feature"].tolist()) - {-1}
        assert len(used) == 3 and 7 not in used


def edges_of(values, max_bin, rule):
    matrix = Matrix(np.array(values, np.float64)[:, None])
    return find_library_edges(matrix, None, np.zeros(1, np.int32), max_bin, rule, 1).edges


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.floats() | st.integers(-3, 3), min_size=1, max_size=80),
    st.integers(2, 40),
    st.sampled_from([EdgeRule("greedy", 1), EdgeRule("greedy", 3, 5), EdgeRule("percentiles")]),
)
def test_library_edges_rise_and_fit_in_the_bins(values, max_bin, rule):
    edges = edges_of(values, max_bin, rule)
    assert len(edges) < max_bin and (edges[1:] > edges[:-1]).all() and not np.isnan(edges).any()


def test_percentile_edges_are_numpys():
    values = np.random.default_rng(0).normal(size=1000).round(2)
    wanted = np.percentile(values, np.linspace(0, 100, 21)[1:-1], method="averaged_inverted_cdf")
    assert_allclose(edges_of(values, 20, EdgeRule("percentiles")), np.unique(wanted))


def test_greedy_edges_keep_zero_apart_and_fill_each_bin():
    values = [-2, -1, -1, 0, 1, 2, 3, 4, 4, 4, 5]
    assert_allclose(edges_of(values, 255, EdgeRule("greedy", 3)), [-1e-35, 1e-35, 3.5, 4.5], 1e-7)
    assert len(edges_of(values, 255, EdgeRule("greedy", 3, min_side_rows=6))) == 0
    assert_array_equal(edges_of([-1e-40, 0, 1e-40], 255, EdgeRule("greedy")), [-1e-40, 0])


@pytest.mark.parametrize("rules", [LIGHTGBM, PACKED, LEAFWISE, TreeSettings(max_depth=3)])
@pytest.mark.parametrize(("n_rows", "count", "threads"), [(2100, 3, 1), (17_000, 11, 3)])
@pytest.mark.parametrize("layout", ["dense", "sparse"])
def test_trees_that_share_the_root_pass_equal_those_grown_alone(
    rules, n_rows, count, threads, layout
):
    X, _, _ = problem(n_rows, 12, 200)
    rng = np.random.default_rng(3)
    X[:, 3] = rng.normal(size=n_rows)  # two-byte codes
    X[:, 4:7] = X[:, 4:7] % 3  # a bundle
    X[:, 7:] *= rng.random((n_rows, 5)) < 0.1
    blocks = binned(sparse.csc_array(X) if layout == "sparse" else X, None, threads, 700)
    gradients = rng.normal(size=(count, n_rows)) + np.sin(np.nan_to_num(X.T[:count]))
    gradients[1, 0] = 1e7  # This tree needs wide sums.
    hessians, active = rng.uniform(0.1, 1, (count, n_rows)), rng.random((count, n_rows)) < 0.8
    builder = TreeBuilder(blocks, rules, threads)
    for rows in (None, active):
        together = builder.grow(gradients, hessians, count=count, active=rows)
        for tree in range(count):
            own = None if rows is None else rows[tree]
            alone, _ = grow(blocks, gradients[tree], hessians[tree], rules, active=own)
            assert bytes_of(together.slice(tree, tree + 1)) == bytes_of(alone)


def test_hessians_that_narrow_sums_round_up_cannot_make_a_step_boundless():
    n_rows, n_sure = 1 << 17, 400
    X, gradients, hessians = problem(n_rows)
    X[:n_sure, 3], gradients[:n_sure], hessians[:n_sure] = -1, 1.0, 1e-15
    rules = TreeSettings(max_depth=1, l2=0.0, learning_rate=1.0, min_child_hessian=1e-3)
    tree = TreeBuilder(binned(X), rules, 1).grow(gradients[None, None], hessians)
    assert np.abs(tree.values).max() <= n_sure / (1e-3 / 2) * (1 + 1e-9)
