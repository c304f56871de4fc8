import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from boostcore.engine.base.trees import NODE_DTYPE, Trees
from boostcore.engine.leaves.line_search import LineSearch

quick = settings(max_examples=60, deadline=None, derandomize=True)


def lower_percentile(values, weights, share):
    values, weights = values[weights > 0], weights[weights > 0]
    if not len(values):
        return 0.0
    order = np.argsort(values)
    cumulative = np.cumsum(weights[order])
    return values[order][np.searchsorted(cumulative, share * cumulative[-1])]


def assigned(leaves, n_nodes, active=None, threads=1):
    search = LineSearch(len(leaves), threads)
    search.assign(np.asarray(leaves, np.int32), n_nodes, active)
    return search


@quick
@given(
    seed=st.integers(0, 999),
    n_rows=st.integers(1, 300),
    distinct=st.sampled_from([1, 3, 10**6]),
    share=st.sampled_from([0.0, 0.1, 0.5, 0.9, 1.0]),
    weighing=st.sampled_from(["none", "whole", "real"]),
)
def test_percentiles_match_a_sort(seed, n_rows, distinct, share, weighing):
    rng = np.random.default_rng(seed)
    leaves, active = rng.integers(6, size=n_rows), rng.random(n_rows) < 0.8
    values = (rng.integers(distinct, size=n_rows) - distinct // 2) / 7
    weights = {
        "none": np.ones(n_rows),
        "whole": rng.integers(4, size=n_rows).astype(float),
        "real": rng.uniform(0.1, 5, n_rows),
    }[weighing]
    found = assigned(leaves, 7, active).percentiles(
        values, None if weighing == "none" else weights, share
    )
    masks = [active & (leaves == node) for node in range(7)]
    assert found.tolist() == [lower_percentile(values[it], weights[it], share) for it in masks]


@quick
@given(seed=st.integers(0, 999), n_rows=st.integers(1, 300))
def test_each_leaf_is_summed_on_a_scale_of_its_own(seed, n_rows):
    rng = np.random.default_rng(seed)
    leaves, active = rng.integers(4, size=n_rows), rng.random(n_rows) < 0.8
    scales = np.array([1e-280, 1.0, 1e12, 1e290])
    terms = np.where(active, rng.normal(size=n_rows) * scales[leaves], np.nan)
    exact = [math.fsum(terms[active & (leaves == node)]) for node in range(4)]
    found = assigned(leaves, 4, active).sums(terms)
    np.testing.assert_allclose(found / scales, exact / scales, rtol=3e-16, atol=1e-16)


def test_results_depend_on_neither_threads_nor_order():
    rng = np.random.default_rng(0)
    leaves, values, weights = rng.integers(9, size=40_000), *rng.lognormal(0, 5, (2, 40_000))
    results = set()
    for threads in (1, 2, 3, 8):
        order = rng.permutation(len(leaves))
        search = assigned(leaves[order], 9, threads=threads)
        percentiles = search.percentiles(values[order], weights[order], 0.3)
        results.add((search.sums(values[order]).tobytes(), percentiles.tobytes()))
    assert len(results) == 1
    assert percentiles[4] == lower_percentile(values[leaves == 4], weights[leaves == 4], 0.3)


def test_each_leaf_may_ask_for_its_own_rank():
    search = assigned([0, 1, 0, 1, 0], 2)
    values = np.array([np.inf, 4.0, -np.inf, 2.0, 3.0])
    assert search.percentiles(values, None, np.array([2.5 / 3, 0.5 / 2])).tolist() == [np.inf, 2]


def test_steps_reach_leaves_inner_nodes_and_scores():
    nodes = np.zeros(6, NODE_DTYPE)
    nodes["left"], nodes["cover"] = [0, 1, 0, 3, 0, 0], [8, 8, 4, 4, 1, 3]
    trees = Trees(nodes, np.full((6, 1), 9.0), np.array([0, 1, 6]), np.zeros(2, np.int32), [])
    search, scores = assigned([1, 3, 4], 5, np.array([True, True, False])), np.ones(3)
    search.take_steps(trees, 1, np.array([0.0, 2.0, 0.0, 8.0, 16.0]), 0.5, scores)
    assert trees.values.ravel().tolist() == [9, 4, 1, 7, 4, 8]
    assert scores.tolist() == [2, 5, 9]
    with pytest.raises(ValueError, match="diverged"):
        search.take_steps(trees, 1, np.full(5, 1e308), 10.0, scores)


def test_misuse_is_refused():
    with pytest.raises(ValueError, match="assign the rows"):
        LineSearch(3, 1).sums(np.ones(3))
    for leaf in (-1, 2):
        with pytest.raises(ValueError, match="not a node"):
            assigned([0, leaf], 2)
    with pytest.raises(ValueError, match="wrong size"):
        assigned([0, 1], 2).sums(np.ones(3))
    with pytest.raises(ValueError, match="diverged"):
        assigned([0, 1], 2).sums(np.array([1.0, np.inf]))
