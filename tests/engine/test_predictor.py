"""Every path of the tree predictor gives the bits of a plain NumPy walk."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from boostcore.engine.base.matrix import Matrix
from boostcore.engine.base.trees import Trees
from boostcore.engine.predict.predictor import Predictor, RowScorer
from boostcore.engine.runtime.simd_level import SIMD_LEVEL, SIMD_LEVELS
from tests.levels import capped_at
from tests.model.reference import SHAPES, add_leaves, probing_rows, random_trees, walk

NUMBERS = [0] * 6
MIXED = [0, 2, 0, 127, 128, 0, 300]
# Category counts, splits per tree, shape, outputs, leaf width.
FORESTS = {
    "leaves-alone": (NUMBERS, [0] * 5, "full", 1, 1),
    "one-stump": (NUMBERS, [1], "full", 1, 1),
    "one-tree": ([0] * 28, [63], "full", 1, 1),
    "few-trees": ([0] * 90, [63, 0, 31], "full", 2, 1),
    "one-vector-tree": ([0] * 40, [50], "random", 3, 3),
    "stumps": (NUMBERS, [1] * 301, "full", 1, 1),
    "depth-six": (NUMBERS, [63] * 13, "full", 1, 1),
    "byte-boundaries": (NUMBERS, [15, 16, 31, 32, 64, 100, 127, 128, 254, 255, 256], "full", 1, 1),
    "mixed-sizes": (NUMBERS, [0, 300, 1, 2, 0, 40, 700, 5, 5, 5, 5, 5], "random", 1, 1),
    "chains": (NUMBERS, [7, 8, 9, 60, 70, 255, 256, 400], "chain", 1, 1),
    "huge": (NUMBERS, [9000, 3], "random", 1, 1),
    "many-thresholds": ([0], [31] * 40, "random", 1, 1),
    "categories": (MIXED, [1, 15, 63, 63, 400], "random", 1, 1),
    "many-levels": ([5000, 0, 65535, 1024], [3, 20, 20, 200], "random", 1, 1),
    "one-categorical-tree": (MIXED * 3, [20], "random", 1, 1),
    "classes": (MIXED, [15] * 30 + [300, 15], "random", 3, 1),
    "many-outputs": (NUMBERS, [3] * 200, "full", 77, 1),
    "vector-leaves": (MIXED, [0, 15, 63, 400], "random", 5, 5),
    "overlapping-outputs": (NUMBERS, [7] * 20, "full", 4, 2),
}
LAYOUTS = {
    "rows": np.ascontiguousarray,
    "columns": np.asfortranarray,
    "strided": lambda X: np.repeat(np.repeat(X, 2, axis=0), 3, axis=1)[::2, ::3],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "list": lambda X: [x.astype(float) if i % 2 else x for i, x in enumerate(X.T)],
    "csr": sparse.csr_array,
    "csc": sparse.csc_array,
}


class Case:
    """Random trees with their predictor."""

    def __init__(self, counts, sizes, shape, n_outputs, width, seed=0):
        self.rng = np.random.default_rng(seed)
        self.counts = np.array(counts, np.int32)
        self.trees = random_trees(self.rng, counts, sizes, shape, n_outputs, width)
        self.base_score = self.rng.normal(size=n_outputs)
        self.predictor = Predictor(self.trees, n_outputs, self.counts)

    def rows(self, n_rows, dtype=np.float64):
        return probing_rows(self.rng, self.trees, self.counts, n_rows, dtype)

    def check(self, matrix, leaves, threads=1):
        # A predictor's first call may take another path than its later ones.
        first, later = np.tile(self.base_score, (2, len(leaves), 1))
        self.predictor.add_scores(matrix, first, threads)
        np.testing.assert_array_equal(self.predictor.leaves(matrix, threads), leaves)
        self.predictor.add_scores(matrix, later, threads)
        np.testing.assert_array_equal(first, add_leaves(self.trees, leaves, self.base_score))
        np.testing.assert_array_equal(later, first)


@pytest.fixture(params=FORESTS, scope="module")
def case(request):
    return Case(*FORESTS[request.param])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_every_layout_and_batch_size_matches_the_walk(case, dtype):
    X = case.rows(777, dtype)
    leaves = walk(case.trees, X)
    for layout in LAYOUTS.values():
        for n_rows in (0, 1, 7, 31, 32, 47, 48, 255, 256, 257, 512, 513, 777):
            case.check(Matrix(layout(X[:n_rows])), leaves[:n_rows])


@pytest.mark.parametrize("missing", [0.0, 1.0, np.inf])
def test_a_stand_in_for_missing_reads_as_nan(case, missing):
    X = case.rows(300, np.float32)
    leaves = walk(case.trees, np.where(missing == X, np.nan, X))
    for layout in (np.asarray, sparse.csr_array, sparse.csc_array):
        for n_rows in (5, 300):
            case.check(Matrix(layout(X[:n_rows]), missing), leaves[:n_rows])


def test_thread_count_does_not_show(case):
    X = case.rows(501)
    # Enough rows for even the smallest forest to be shared out.
    repeats = 2 + 1000 // (len(case.trees) * len(case.base_score) + 10) // 2
    X, leaves = np.tile(X, (repeats, 1)), np.tile(walk(case.trees, X), (repeats, 1))
    for matrix in (Matrix(X), Matrix(sparse.csr_array(X))):
        for threads in (2, 3, 8):
            case.check(matrix, leaves, threads)


@pytest.mark.parametrize("sizes", [[31] * 3, [31] * 300, [4000] * 3], ids=["few", "many", "deep"])
def test_very_wide_tables(sizes):
    case = Case([0] * 12_000, sizes, "random", 1, 1)
    X = case.rng.normal(size=(270, 12_000)).astype(np.float32)
    X[case.rng.random(X.shape) < 0.9] = 0
    leaves = walk(case.trees, X)
    for layout in (np.asarray, sparse.csr_array):
        for threads in (1, 3):
            case.check(Matrix(layout(X)), leaves, threads)


@pytest.mark.parametrize("n_thresholds", [2**power + i for power in range(1, 11) for i in (-1, 0)])
def test_every_size_of_search_tree(n_thresholds):
    case = Case([0], [1] * n_thresholds, "full", 1, 1)
    X = case.rows(300)
    case.check(Matrix(X), walk(case.trees, X))


@pytest.mark.parametrize(
    ("n_features", "n_splits", "shape", "outputs"),
    [
        (3, 1, "full", (1, 1)),
        (28, 63, "full", (1, 1)),
        (63, 31, "random", (3, 1)),
        (64, 63, "full", (2, 2)),
        (127, 255, "full", (1, 1)),
        (128, 127, "full", (1, 1)),
        (5, 40, "chain", (1, 1)),
    ],
)
def test_single_rows_in_heaps_of_every_form(n_features, n_splits, shape, outputs):
    case = Case([0] * n_features, [n_splits] * 70 + [0, 1], shape, *outputs)
    # Few distinct thresholds let the ranks fit in bytes.
    nodes = case.trees.nodes
    nodes["threshold"] = np.round(np.clip(nodes["threshold"], -9, 9) * 16) / 16
    case.predictor = Predictor(case.trees, outputs[0], case.counts)
    for dtype in (np.float32, np.float64):
        X = case.rows(31, dtype)
        leaves = walk(case.trees, X)
        for layout in (np.asarray, sparse.csr_array):
            for n_rows in (31, 1):
                case.check(Matrix(layout(X[:n_rows])), leaves[:n_rows], threads=2)


@pytest.mark.parametrize("n_thresholds", [32, 33, 255, 256, 4096, 65535, 65536])
def test_ranks_at_the_limits_of_their_digits(n_thresholds):
    rng, counts = np.random.default_rng(0), np.zeros(1, np.int32)
    stump = random_trees(rng, counts, [1])
    nodes = np.tile(stump.nodes, n_thresholds)
    nodes["threshold"][::3] = np.arange(n_thresholds)
    nodes["missing_goes_left"][::3] = np.arange(n_thresholds, 0, -1) % 2 == 0
    starts, outputs = np.arange(0, len(nodes) + 1, 3), np.zeros(n_thresholds, np.int32)
    values = np.tile([[0.0], [0.0], [1.0]], (n_thresholds, 1))
    predictor = Predictor(Trees(nodes, values, starts, outputs, stump.categories), 1, counts)
    X = np.r_[np.nan, n_thresholds, n_thresholds - 1, 0, rng.integers(n_thresholds, size=66)]
    expected = np.where(np.isnan(X), (n_thresholds + 1) // 2, X)
    for layout in (np.asarray, sparse.csr_array):
        for n_rows in (70, 4, 4):
            scores = np.zeros((n_rows, 1))
            predictor.add_scores(Matrix(layout(X[:n_rows, None])), scores, 1)
            np.testing.assert_array_equal(scores[:, 0], expected[:n_rows])


def test_the_row_scorer_gives_the_same_scores_or_none(case):
    score = RowScorer(case.predictor, case.base_score, 0.1).score
    for dtype in (np.float32, np.float64):
        X = case.rows(3, dtype)
        X[0, 0] = 0.1
        leaves = walk(case.trees, np.where(dtype(0.1) == X, np.nan, X))
        expected = add_leaves(case.trees, leaves, case.base_score)
        for name in ("rows", "columns", "strided", "reversed"):
            np.testing.assert_array_equal(score(LAYOUTS[name](X), None), expected)
    others = X[:0], X[0], np.tile(X, 2), np.tile(X, (16, 1)), X.astype(">f8"), np.ma.array(X)
    for other in (*others, X.tolist(), np.zeros(X.shape, int)):
        assert score(other, 1) is None
    assert score(X, "2") is None


@pytest.mark.parametrize("name", ["depth-six", "mixed-sizes", "classes", "vector-leaves"])
def test_a_part_predicts_with_its_own_trees(name):
    case = Case(*FORESTS[name])
    X, first, stop = case.rows(300), 2, len(case.trees) - 1
    with pytest.raises(ValueError, match="no trees from"):
        case.predictor.part(first, stop + 2)
    assert case.predictor.part(first, first) is None
    case.predictor, case.trees = case.predictor.part(first, stop), case.trees.slice(first, stop)
    for n_rows in (1, 100, 300):
        case.check(Matrix(X[:n_rows]), walk(case.trees, X[:n_rows]))


def test_a_code_that_no_split_lists_goes_right():
    case = Case([3, 200, 65535], [15] * 20 + [300], "random", 1, 1)
    X = case.rng.choice([0, 1, -1, 3, 255, 256, 65535, 2**31, 1e300, np.inf, -np.inf], (300, 3))
    leaves = walk(case.trees, X)
    case.check(Matrix(X), leaves)
    case.check(Matrix(X[:20]), leaves[:20])


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    counts=st.lists(st.sampled_from([0, 0, 0, 1, 9, 126, 129, 9000]), min_size=1, max_size=5),
    sizes=st.lists(st.integers(0, 20) | st.integers(0, 300), max_size=8),
    shape=st.sampled_from(list(SHAPES)),
    outputs=st.sampled_from([(1, 1), (3, 1), (3, 3)]),
    n_rows=st.integers(1, 600),
    dtype=st.sampled_from([np.float32, np.float64]),
    layout=st.sampled_from(list(LAYOUTS)),
    seed=st.integers(0, 2**32),
)
def test_any_forest_matches_the_walk(counts, sizes, shape, outputs, n_rows, dtype, layout, seed):
    case = Case(counts, sizes, shape, *outputs, seed)
    X = case.rows(n_rows, dtype)
    case.check(Matrix(LAYOUTS[layout](X)), walk(case.trees, X), threads=2)


def test_python_threads_share_a_new_predictor():
    case = Case(*FORESTS["classes"])
    X = case.rows(2000)
    leaves = walk(case.trees, X)
    sizes = [2000, 1, 300, 20] * 6
    with ThreadPoolExecutor(6) as pool:
        results = pool.map(lambda size: case.predictor.leaves(Matrix(X[:size]), 2), sizes)
        for size, result in zip(sizes, results, strict=True):
            np.testing.assert_array_equal(result, leaves[:size])


def test_arguments_that_do_not_fit_are_refused():
    case = Case(*FORESTS["classes"])
    matrix, read_only = Matrix(case.rows(4)), np.zeros((4, 3))
    read_only.flags.writeable = False
    for scores in (np.zeros((3, 3)), np.zeros((4, 3), "f4"), np.zeros((3, 4)).T, read_only):
        with pytest.raises(ValueError, match=r"contiguous|wrong size"):
            case.predictor.add_scores(matrix, scores, 1)
    with pytest.raises(ValueError, match="need 7 features, not 6"):
        case.predictor.leaves(Matrix(np.zeros((4, 6))), 1)
    with pytest.raises(ValueError, match="does not fit in 2 outputs"):
        Predictor(case.trees, 2, case.counts)
    for counts in (case.counts[:3], np.zeros(7, np.int32)):
        with pytest.raises(ValueError, match="does not suit feature"):
            Predictor(case.trees, 3, counts)
    assert Predictor(Trees.empty(), 1, case.counts).leaves(matrix, 1).shape == (4, 0)


@pytest.mark.parametrize("level", SIMD_LEVELS[: SIMD_LEVELS.index(SIMD_LEVEL)])
def test_lower_simd_levels_pass_too(level):
    here = Path(__file__)
    chosen = (
        "every_layout or every_size or stand_in or very_wide or goes_right or any_forest or pinned"
        " or in_heaps or their_digits"
    )
    files = [here, here.with_name("test_predict_links.py")]
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-qx", "-p", "no:cacheprovider", "-k", chosen, *files],
        env=capped_at(level),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
