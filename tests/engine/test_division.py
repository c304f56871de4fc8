"""The ways in which threads divide a pass, and the loops that sum and route, against plain ones."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

from boostcore.engine.grow.settings import TreeSettings
from boostcore.engine.runtime.recording import record_loops
from tests.engine.reference import binned, bytes_of, grow, presorted, walk

BASE = TreeSettings(l2=1.0, min_gain=1e-6, min_child_hessian=1.0, max_depth=6)


def table(seed, n_rows, n_columns, n_values=200):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, n_values, (n_rows, n_columns)).astype(np.float32)
    gradients = np.sin(X * (9 / n_values)) @ rng.normal(size=n_columns) + rng.normal(size=n_rows)
    return X, gradients, rng.uniform(0.5, 1, n_rows)


def grown_in_turn(*arguments, **options):
    """Grow a tree as it is cut for its threads, but on one, and give its loops too."""
    result = []
    _, loops = record_loops(lambda: result.extend(grow(*arguments, **options)))
    return result[0], loops


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 99),
    n_rows=st.integers(17_000, 45_000),
    n_columns=st.integers(1, 31),
    n_values=st.sampled_from([3, 200, 900]),
    threads=st.sampled_from([2, 3, 7, 16, 64]),
    depth=st.sampled_from([3, 7, 11]),
    narrow_sums=st.booleans(),
    form=st.sampled_from(["dense", "sparse", "sorted", "sampled"]),
)
def test_no_division_changes_a_byte(
    seed, n_rows, n_columns, n_values, threads, depth, narrow_sums, form
):
    X, gradients, hessians = table(seed, n_rows, n_columns, n_values)
    draws = np.random.default_rng(seed).random(X.shape)
    if form == "sparse":
        X[:, ::2] *= draws[:, ::2] < 0.15
    if form == "sorted":  # The listed rows then come in runs, with long gaps between them.
        order = np.argsort(gradients)
        X, gradients = X[order], gradients[order]
    given_X = scipy.sparse.csr_array(X) if form == "sparse" else X
    active = draws[:, 0] < 0.6 if form == "sampled" else None
    chosen = replace(BASE, max_depth=depth, narrow_sums=narrow_sums)
    expected, _ = grow(binned(X, max_bin=1024), gradients, hessians, chosen, active=active)
    blocks = binned(given_X, None, threads, max_bin=1024)
    trees, _ = grown_in_turn(blocks, gradients, hessians, chosen, threads, active=active)
    assert bytes_of(trees) == bytes_of(expected)


def with_large_columns(seed, n_rows, n_bytes, sizes):
    """Return a table whose last columns have so many categories, its counts and its gradients."""
    X, gradients, hessians = table(seed, n_rows, n_bytes)
    rng = np.random.default_rng(seed)
    for size in sizes:
        codes = (size * rng.random(n_rows) ** 2).astype(int)
        gradients += rng.normal(size=size)[codes]
        X = np.c_[X, np.where(rng.random(n_rows) < 0.01, np.nan, codes)]
    return X, [0] * n_bytes + list(sizes), gradients, hessians


@settings(max_examples=15, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 99),
    n_bytes=st.sampled_from([1, 5, 20]),
    sizes=st.lists(st.sampled_from([300, 4_000, 30_000]), min_size=1, max_size=3),
    threads=st.sampled_from([2, 5, 16, 64]),
    narrow_sums=st.booleans(),
    in_turn=st.booleans(),
)
def test_large_columns_give_the_same_bytes_on_any_threads(
    seed, n_bytes, sizes, threads, narrow_sums, in_turn
):
    X, counts, gradients, hessians = with_large_columns(seed, 100_000, n_bytes, sizes)
    blocks, chosen = binned(X, counts), replace(BASE, narrow_sums=narrow_sums)
    trees, _ = (grown_in_turn if in_turn else grow)(blocks, gradients, hessians, chosen, threads)
    assert bytes_of(trees) == bytes_of(grow(blocks, gradients, hessians, chosen)[0])


def test_no_thread_is_idle_while_the_root_searches_a_large_column():
    X, counts, gradients, hessians = with_large_columns(0, 200_000, 20, [4_000])
    _, loops = grown_in_turn(binned(X, counts), gradients, hessians, replace(BASE, max_depth=1), 16)
    sizes = [len(tasks) for *_, tasks in loops]
    # The loop that searches the 20 byte columns follows two that each have a task for every thread.
    assert sizes[sizes.index(20) - 2 : sizes.index(20)] == [16, 16]


@pytest.mark.parametrize("n_columns", range(1, 16))
def test_groups_of_every_width_give_the_splits_of_the_exact_finder(n_columns):
    X, gradients, hessians = table(n_columns, 20_001, n_columns)
    # Few digits keep narrow sums exact.
    gradients, hessians = np.round(gradients * 8) / 8, np.round(hessians * 8) / 8
    chosen = replace(BASE, max_depth=4)
    _, expected = grow(presorted(X), gradients, hessians, chosen)
    np.testing.assert_array_equal(grow(binned(X), gradients, hessians, chosen)[1], expected)


@pytest.mark.parametrize("n_columns", [3, 100])
def test_rows_that_tables_route_reach_the_leaves_of_a_plain_walk(n_columns):
    X, gradients, hessians = table(0, 9_999, n_columns)
    X[np.random.default_rng(0).random(X.shape) < 0.1] = np.nan
    trees, scores = grow(binned(X), gradients, hessians, replace(BASE, max_depth=8))
    assert len(trees.nodes) > 300
    np.testing.assert_array_equal(trees.values[walk(trees, X)].T, scores)


@pytest.mark.parametrize("threads", [16, 64])
def test_a_narrow_table_gives_every_thread_a_task_in_every_loop_over_its_rows(threads):
    X, gradients, hessians = table(0, 1_000_000, 4)
    chosen = replace(BASE, max_depth=1)
    _, loops = grown_in_turn(binned(X, None, threads), gradients, hessians, chosen, threads)
    sizes = sorted(len(tasks) for *_, tasks in loops)
    assert sizes[0] == 4  # the search of the root's four columns
    assert sizes[1] >= threads


@pytest.mark.parametrize("rare_categories", ["neutral", "heavier_side", "left_out"])
@pytest.mark.parametrize("narrow_sums", [True, False])
@pytest.mark.parametrize("sign", [1, -1])
def test_of_thousands_of_categories_the_most_extreme_are_listed(rare_categories, narrow_sums, sign):
    codes = np.arange(60_000) % 3_000
    effects = np.random.default_rng(0).normal(size=3_000)
    effects = sign * (effects + 2 * (effects > 1))
    chosen = replace(BASE, max_depth=1, narrow_sums=narrow_sums, rare_categories=rare_categories)
    chosen = replace(chosen, max_split_categories=41)
    trees, _ = grow(binned(codes[:, None].astype(float), [3_000]), effects[codes], None, chosen)
    np.testing.assert_array_equal(trees.categories, np.sort(np.argsort(sign * effects)[-40:]))


def test_a_recording_ends_with_the_error_of_its_work_and_cannot_be_nested():
    with pytest.raises(RuntimeError, match="under way"):
        record_loops(lambda: record_loops(list))
    assert record_loops(list)[1] == []
