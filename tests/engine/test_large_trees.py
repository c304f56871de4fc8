"""The paths that only larger tables take: narrow sums, bundles, threads and large slots."""

import hashlib
import subprocess
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import scipy.sparse

from boostcore.engine.grow.builder import TreeBuilder
from boostcore.engine.grow.settings import TreeSettings
from tests.engine.reference import binned, bytes_of, grow, presorted, walk
from tests.levels import capped_at

N_ROWS = 40_000
BASE = TreeSettings(l2=1.0, min_gain=1e-6, min_child_hessian=1.0, max_depth=6)
VARIANTS = {
    "plain": BASE,
    "wide sums": replace(BASE, narrow_sums=False),
    "deep": replace(BASE, max_depth=14),
    "best first": replace(BASE, max_depth=0, max_leaves=300, best_first=True),
    "sampled": replace(BASE, features_per_tree=20, features_per_level=15, features_per_node=9),
    "counted": replace(BASE, min_child_rows=20, max_step=0.4, l1=0.5),
}


@cache
def mixed_table():
    rng = np.random.default_rng(0)
    normal = rng.normal(size=(N_ROWS, 7))
    normal[:, 3] = normal[:, 2]
    normal[rng.random(N_ROWS) < 0.1, 1] = np.nan
    one_hot = np.eye(10)[rng.integers(0, 10, N_ROWS)]
    rare = rng.normal(size=(N_ROWS, 6)) * (rng.random((N_ROWS, 6)) < 0.08)
    rare[rng.random(N_ROWS) < 0.02, 0] = np.nan
    levels = rng.integers(0, [3, 30, 700], (N_ROWS, 3))
    X = np.hstack([normal, one_hot, rare, levels]).astype(np.float32)
    signal = np.nan_to_num(np.sin(X * 3)) @ rng.normal(size=X.shape[1])
    counts = [0] * 23 + [3, 30, 700]
    gradients = signal + rng.normal(size=N_ROWS)
    return X, counts, gradients, rng.uniform(0.5, 1, N_ROWS), rng.random(N_ROWS) < 0.7


def grown(variant, threads=1, sparse=False, blocks=binned, **changes):
    X, counts, gradients, hessians, active = mixed_table()
    blocks = blocks(scipy.sparse.csr_array(X) if sparse else X, counts, threads)
    chosen = replace(VARIANTS[variant], **changes)
    active = active if variant == "sampled" else None
    return grow(blocks, gradients, hessians, chosen, threads, key=7, active=active)


def digest():
    trees = [grown(name, 2, blocks=kind)[0] for name in VARIANTS for kind in (binned, presorted)]
    return hashlib.sha256(b"".join(map(bytes_of, trees))).hexdigest()


@pytest.mark.parametrize("variant", VARIANTS)
def test_leaves_hold_the_precise_step_of_the_rows_that_reach_them(variant):
    X, _, gradients, hessians, active = mixed_table()
    trees, scores = grown(variant)
    leaves = walk(trees, X)
    np.testing.assert_array_equal(trees.values[leaves].T, scores)
    counted = active if variant == "sampled" else 1.0
    chosen, used = VARIANTS[variant], np.unique(leaves)
    total = np.bincount(leaves, gradients * counted)[used]
    cover = np.bincount(leaves, hessians * counted)[used]
    steps = -np.sign(total) * np.maximum(np.abs(total) - chosen.l1, 0) / (cover + chosen.l2)
    steps = np.clip(steps, -(chosen.max_step or np.inf), chosen.max_step or np.inf)
    np.testing.assert_allclose(trees.values[used, 0], steps, rtol=1e-9, atol=1e-11)
    np.testing.assert_allclose(trees.nodes["cover"][used], cover, rtol=1e-9)
    assert np.bincount(leaves)[used].min() >= chosen.min_child_rows
    assert len(used) == chosen.max_leaves or len(used) > 20


@pytest.mark.parametrize("variant", VARIANTS)
def test_threads_layout_and_memory_budget_do_not_change_a_byte(variant):
    expected = bytes_of(grown(variant)[0])
    for threads in (2, 3, 8):
        assert bytes_of(grown(variant, threads)[0]) == expected
    assert bytes_of(grown(variant, 3, sparse=True)[0]) == expected
    assert bytes_of(grown(variant, 2, histogram_bytes=200_000)[0]) == expected
    assert bytes_of(grown(variant, 1, sparse=True, histogram_bytes=0)[0]) == expected


@pytest.mark.parametrize("level", ["portable", "avx2"])
def test_every_simd_level_gives_the_same_bytes(level):
    code = "from tests.engine.test_large_trees import digest; print(digest())"
    environment = capped_at(level)
    output = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert output.strip() == digest()


def test_narrow_sums_choose_splits_as_good_as_wide_ones():
    narrow, wide = (grown(variant)[0].nodes["gain"].sum() for variant in ("plain", "wide sums"))
    assert narrow != wide
    assert narrow == pytest.approx(wide, rel=1e-3)


@pytest.mark.parametrize("narrow_sums", [True, False])
@pytest.mark.parametrize("seed", range(6))
def test_the_gain_bound_keeps_a_feature_that_wins_by_a_hair(seed, narrow_sums):
    rng = np.random.default_rng(seed)
    column = rng.integers(0, 200, N_ROWS).astype(float)
    gradients = 1e3 ** (seed % 3) * (seed % 2 + (column > 70) + rng.normal(size=N_ROWS) / 100)
    X = np.tile(column[:, None], 6)
    for feature in range(6):
        X[rng.choice(np.flatnonzero(column > 70)), feature] = 0
    stump = replace(BASE, max_depth=1, narrow_sums=narrow_sums)

    def root(X):
        return grow(binned(X), gradients, None, stump)[0].nodes[0]

    # A feature on its own has no rival, and so the gain bound never skips it.
    alone = [root(X[:, [feature]])["gain"] for feature in range(6)]
    assert max(alone) < min(alone) * (1 + 1e-4)
    assert root(X)["gain"] == max(alone)


def test_the_gain_bound_keeps_splits_of_a_node_too_light_for_the_upper_halves():
    X = np.random.default_rng(0).integers(0, 50, (400, 4)).astype(float)
    X[:, 0] = np.arange(400) < 200
    targets = np.where(X[:, 0], 100.0, (X[:, 3] > 30) + X[:, 1] / 1000)
    weights = np.where(X[:, 0], 1.0, 1e-9)
    _, scores = grow(binned(X), -targets * weights, weights, TreeSettings(max_depth=3))
    np.testing.assert_allclose(scores[0], targets, atol=0.05)


def test_an_outlier_leaves_ordinary_rows_their_digits():
    X = np.arange(N_ROWS, dtype=float)[:, None] % 4
    targets = 1 + X[:, 0] / 10
    X[0], targets[0] = -1, 1e12
    _, scores = grow(binned(X), -targets, None, TreeSettings(max_depth=4))
    np.testing.assert_allclose(scores[0], targets, rtol=1e-6)


def test_small_features_share_a_column():
    X, counts, *_ = mixed_table()
    assert binned(X, counts).n_columns <= X.shape[1] - 10


def test_few_columns_are_shared_by_rows():
    X, _, gradients, hessians, _ = mixed_table()
    trees = [grow(binned(X[:, :2], None, n), gradients, hessians, BASE, n)[0] for n in (1, 8)]
    assert bytes_of(trees[0]) == bytes_of(trees[1])


def test_two_byte_bins_separate_more_values():
    X = np.random.default_rng(0).permutation(np.arange(N_ROWS) % 1000)[:, None].astype(float)
    targets = X[:, 0] ** 2
    _, scores = grow(binned(X, max_bin=1000), -targets, None, TreeSettings(narrow_sums=False), 2)
    np.testing.assert_allclose(scores[0], targets, atol=1e-6)


@pytest.mark.parametrize("threads", [2, 3, 8])
def test_trees_grown_side_by_side_equal_those_grown_in_turn(threads):
    X, counts, gradients, hessians, _ = mixed_table()
    gradients = np.array([np.roll(gradients, shift) for shift in range(5)])
    chosen, blocks = VARIANTS["sampled"], binned(X, counts, threads)
    together = TreeBuilder(blocks, chosen, threads).grow(gradients, hessians, count=5, key=1)
    for tree in range(5):
        alone, _ = grow(blocks, gradients[tree], hessians, chosen, key=1, first_tree=tree)
        assert bytes_of(together.slice(tree, tree + 1)) == bytes_of(alone)
