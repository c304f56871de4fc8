"""The exact finder on larger tables, against the histogram finder and against itself."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse

from boostcore.engine.grow.settings import TreeSettings
from tests.engine.reference import RULES, binned, bytes_of, gains_of, grow, presorted, ranked, walk
from tests.engine.test_large_trees import VARIANTS, grown, mixed_table


def changes_of(settings):
    return dict(vars(settings).items() - vars(TreeSettings()).items())


@pytest.mark.parametrize("variant", VARIANTS)
def test_exact_trees_equal_histogram_trees_where_the_values_fit_in_the_bins(variant):
    X, counts, gradients, hessians, active = mixed_table()
    X = np.round(X * 8) / 8
    chosen = replace(VARIANTS[variant], **changes_of(RULES["scikit-learn"]), narrow_sums=False)
    active = active if variant == "sampled" else np.ones(len(X), bool)
    (exact, scores), (expected, expected_scores) = (
        grow(make_blocks(X, counts), gradients, hessians, chosen, 2, key=3, active=active)
        for make_blocks in (presorted, binned)
    )
    np.testing.assert_array_equal(gains_of(exact), gains_of(expected))
    np.testing.assert_array_equal(scores[:, active], expected_scores[:, active])
    np.testing.assert_array_equal(exact.values[walk(exact, X)].T, scores)


@pytest.mark.parametrize("variant", VARIANTS)
def test_threads_do_not_change_a_byte(variant):
    results = {bytes_of(grown(variant, threads, blocks=presorted)[0]) for threads in (1, 2, 3, 8)}
    assert len(results) == 1


@pytest.mark.parametrize("missing", [np.nan, 0.0])
def test_sparse_and_dense_input_give_one_tree(missing):
    X, _, gradients, hessians, active = mixed_table()
    (dense, scores), (sparse, sparse_scores) = (
        grow(
            presorted(source, missing=missing), gradients, hessians, VARIANTS["deep"], active=active
        )
        for source in (X, scipy.sparse.csc_array(X))
    )
    assert bytes_of(sparse) == bytes_of(dense)
    np.testing.assert_array_equal(sparse_scores, scores)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("width", [1, 4])
@pytest.mark.parametrize("rules", ["xgboost", "scikit-learn"])
def test_ranked_blocks_give_the_trees_of_sorted_ones(rules, width, sparse):
    X, counts, gradients, hessians, active = mixed_table()
    gradients = np.array([np.roll(gradients, shift) for shift in range(width)])
    chosen = replace(
        VARIANTS["sampled"],
        **changes_of(RULES[rules]),
        max_depth=25,
        features_per_node=2,
        leaf_width=width,
    )
    source, counts = (scipy.sparse.csr_array(X), None) if sparse else (X, counts)
    results = {
        bytes_of(
            grow(kind(source, counts), gradients, hessians, chosen, n, key=5, active=active)[0]
        )
        for kind, n in [(presorted, 1), (ranked, 1), (ranked, 3)]
    }
    assert len(results) == 1


@pytest.mark.parametrize("per_node", [1, 12, 100])
@pytest.mark.parametrize("rules", ["xgboost", "scikit-learn"])
def test_nodes_with_few_entries_find_the_splits_of_a_full_search(rules, per_node):
    rng = np.random.default_rng(0)
    X = rng.choice([-1, 1, 2, np.nan], (600, 300)) * (rng.random((600, 300)) < 0.02)
    X[np.isnan(X) & (rng.random(X.shape) < 0.98)] = 0
    X[:20], X[20:40] = 0, X[40]  # rows that no feature tells apart
    source, gradients = scipy.sparse.csr_array(X), rng.normal(size=600)
    chosen = replace(RULES[rules], max_depth=60, features_per_node=per_node)
    expected = grow(presorted(source), gradients, None, chosen, 1, key=5)[0]
    assert len(expected.nodes) > 50
    for threads in (1, 3):
        trees = grow(ranked(source), gradients, None, chosen, threads, key=5)[0]
        assert bytes_of(trees) == bytes_of(expected)


def test_thresholds_lie_midway_between_the_neighbours_in_the_node():
    X = np.array([[0, 1], [0, 5], [1, 2], [1, 4.0]])
    chosen = RULES["scikit-learn"]
    trees, _ = grow(presorted(X), np.array([0, 1, 10, 10.0]), None, chosen)
    assert trees.nodes["threshold"][:2] == pytest.approx([0.5, 3.0], rel=1e-7)


@pytest.mark.parametrize("make_blocks", [presorted, binned])
@pytest.mark.parametrize("rules", ["xgboost", "scikit-learn"])
def test_a_number_goes_the_same_way_in_float32_and_float64(make_blocks, rules):
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(300, 3)).round(1), rng.normal(size=(5000, 3)).round(2)
    X[rng.random(X.shape) < 0.1] = np.nan
    blocks = (
        presorted(X)
        if make_blocks is presorted
        else binned(X, placement=RULES[rules].threshold_placement)
    )
    trees, _ = grow(blocks, rng.normal(size=300), None, RULES[rules])
    np.testing.assert_array_equal(walk(trees, new), walk(trees, np.float32(new)))


@pytest.mark.parametrize("candidates", [4, 32])
def test_local_candidates_are_the_weighted_quantiles_of_each_node(candidates):
    rng = np.random.default_rng(0)
    X, hessians = rng.normal(size=(5000, 1)), rng.exponential(size=5000)
    gradients = np.sin(4 * X[:, 0]) * hessians
    trees, _ = grow(
        presorted(X), gradients, hessians, TreeSettings(max_depth=3, node_candidates=candidates)
    )
    splits = trees.nodes[trees.nodes["feature"] >= 0]
    shares = trees.nodes["cover"][splits["left"]] / splits["cover"] * candidates
    one_row = hessians.max() / splits["cover"] * candidates
    assert len(splits) >= 6
    assert np.all(shares % 1 <= one_row)
