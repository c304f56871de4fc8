"""Bin edges, from a sample and from merged summaries, against sorted values."""

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

from boostcore.engine.approx.builder import ApproximateBuilder
from boostcore.engine.approx.sketch import Sketch
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.edges.bin_edges import find_edges
from boostcore.engine.grow.builder import TreeBuilder
from boostcore.engine.grow.settings import TreeSettings
from tests.engine.reference import binned, bytes_of, grow, walk

ONE_NUMBER = np.zeros(1, np.int32)


def sampled_edges(values, weights, max_bin):
    return find_edges(Matrix(values), weights, ONE_NUMBER, max_bin, "below_upper", 1)[0]


def sketched_edges(values, weights, max_bin, block_rows=300):
    sketch = Sketch(Matrix(values), ONE_NUMBER, 1, block_rows)
    return sketch.edges(weights, max_bin, "below_upper", 2)[0]


def approximate(X, counts, max_bin, chosen):
    return ApproximateBuilder(Matrix(X), Sketch(Matrix(X), counts, 2), counts, max_bin, chosen, 2)


def column(seed, kind, n_rows):
    rng = np.random.default_rng(seed)
    values = rng.standard_t(2, size=n_rows)
    if kind == "ordered":
        values.sort()
    elif kind == "tied":
        values = np.round(values, 1)
    elif kind == "gappy":
        values[rng.random(n_rows) < 0.5] = 0
        values[rng.random(n_rows) < 0.1] = np.nan
    return values[:, None], rng.exponential(size=n_rows) ** 3 * (rng.random(n_rows) < 0.9)


@settings(max_examples=80, deadline=None, derandomize=True)
@given(
    st.integers(0, 2**32),
    st.sampled_from(["plain", "ordered", "tied", "gappy"]),
    st.integers(2, 40),
    st.sampled_from([50, 700, 6000]),
)
def test_merged_summaries_keep_their_rank_error_bound(seed, kind, max_bin, block_rows):
    values, weights = column(seed, kind, 6000)
    edges = sketched_edges(values, weights, max_bin, block_rows)
    present = ~np.isnan(values[:, 0]) & (weights > 0)
    distinct, inverse = np.unique(values[present, 0], return_inverse=True)
    shares = np.bincount(inverse, weights[present]) / weights[present].sum()
    bins = np.searchsorted(edges, distinct)
    inner = np.r_[False, bins[1:] == bins[:-1]]
    inner[-1] = False
    merges = np.ceil(np.log2(-(-6000 // block_rows)))
    assert len(edges) < max_bin
    assert np.all(np.diff(edges) > 0)
    assert np.bincount(bins, shares * inner).max() <= (1 + (merges + 1) / 16) / max_bin + 1e-9


@pytest.mark.parametrize("propose", [sampled_edges, sketched_edges])
def test_distinct_values_that_fit_get_a_bin_each(propose):
    values = np.random.default_rng(0).integers(-50, 50, (5000, 1)) + 1.7e9
    weights = np.ones(5000)
    values[0], weights[0] = 0.5, 0
    bins = np.searchsorted(propose(values, weights, 100), np.unique(values[1:]))
    np.testing.assert_array_equal(bins, np.arange(100))


@pytest.mark.parametrize("propose", [sampled_edges, sketched_edges])
def test_sparse_and_dense_columns_get_the_same_edges(propose):
    values, weights = column(0, "gappy", 5000)
    expected = propose(values, weights, 16)
    np.testing.assert_array_equal(propose(scipy.sparse.csr_array(values), weights, 16), expected)


def test_sampled_quantiles_follow_the_weights():
    values = np.random.default_rng(0).random((300_000, 1))
    edges = sampled_edges(values, values[:, 0].copy(), 10)
    np.testing.assert_allclose(edges**2, np.arange(1, 10) / 10, atol=0.01)


def test_a_common_value_does_not_use_up_the_bins():
    values = np.r_[np.zeros(9000), np.arange(1, 1001)][:, None]
    counts = np.bincount(np.searchsorted(sampled_edges(values, None, 11), values[:, 0]))
    assert counts.tolist() == [9000] + [100] * 10


@pytest.mark.parametrize("n_values", [2, 17, 33, 65, 129, 256, 700])
@pytest.mark.parametrize("offset", [0.0, 1e9])
@pytest.mark.parametrize("placement", ["below_upper", "midway"])
def test_every_value_finds_its_own_bin(n_values, offset, placement):
    X = np.random.default_rng(0).permutation(np.arange(2100) % n_values)[:, None] + offset
    targets = X[:, 0] - offset
    blocks = binned(X, max_bin=max(n_values, 256), placement=placement)
    trees, scores = grow(blocks, -targets, None, TreeSettings())
    np.testing.assert_allclose(scores[0], targets, atol=1e-9)
    np.testing.assert_array_equal(trees.values[walk(trees, X), 0], scores[0])


def test_an_unknown_placement_is_refused():
    X = np.arange(10.0)[:, None]
    with pytest.raises(ValueError, match="placement is 'middle'"):
        binned(X, placement="middle")
    with pytest.raises(ValueError, match="placement is 'middle'"):
        Sketch(Matrix(X), ONE_NUMBER, 1).edges(np.ones(10), 4, "middle", 1)
    with pytest.raises(ValueError, match="placement is 'middle'"):
        grow(binned(X), X[:, 0], None, TreeSettings(threshold_placement="middle"))


def test_each_approximate_tree_has_candidates_of_its_own():
    rng = np.random.default_rng(0)
    X = rng.random((4000, 1))
    gradients = np.tile(np.sin(40 * X[:, 0]), (2, 1))
    hessians = np.array([np.ones(4000), X[:, 0]])
    builder = approximate(X, ONE_NUMBER, 4, TreeSettings())
    trees = builder.grow(gradients, hessians, count=2)
    assert trees.outputs.tolist() == [0, 1]
    for tree, power in enumerate([1, 2]):
        nodes = trees.slice(tree, tree + 1).nodes
        thresholds = np.sort(nodes["threshold"][nodes["feature"] == 0])
        np.testing.assert_allclose(thresholds**power, [0.25, 0.5, 0.75], atol=0.04)


def test_approximate_trees_equal_histogram_trees_on_few_values():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 20, (500, 3)).astype(float)
    X[rng.random(X.shape) < 0.1] = np.nan
    gradients, hessians = rng.normal(size=(3, 500)), rng.random((3, 500))
    counts, chosen = np.int32([0, 20, 0]), TreeSettings(max_depth=4, l2=1.0)
    builders = (
        approximate(X, counts, 256, chosen),
        TreeBuilder(binned(X, counts), chosen, 1),
    )
    assert len({bytes_of(each.grow(gradients, hessians, count=3)) for each in builders}) == 1
