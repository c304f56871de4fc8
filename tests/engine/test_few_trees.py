"""A round's trees, walked over the cells in place, against the predictor."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from boostcore.engine.base.matrix import Matrix
from boostcore.engine.base.trees import LEAF, NODE_DTYPE, Trees
from boostcore.engine.predict.few_trees import add_few_trees
from boostcore.engine.predict.predictor import Predictor

FEATURES, ROWS = 12, 9001
NUMBERS = [-np.inf, -1.0, -0.0, 0.0, 5e-324, 0.1, float(np.float32(0.1)), 2.0, 1e30, np.inf]
LAYOUTS = {
    "rows": lambda cells: cells,
    "fortran": np.asfortranarray,
    "backwards": lambda cells: cells[::-1, ::-1],
    "columns": lambda cells: list(cells.T.copy()),
}


def random_tree(random, n_splits, width, output):
    nodes, leaves = np.zeros(2 * n_splits + 1, NODE_DTYPE), [0]
    nodes["feature"] = LEAF
    for split in range(n_splits):
        # Splitting a recent leaf makes a tall tree.
        node = leaves.pop(-1 - random.integers(min(3, len(leaves))))
        nodes["feature"][node], nodes["left"][node] = random.integers(FEATURES), 2 * split + 1
        nodes["threshold"][node] = random.choice(NUMBERS)
        nodes["missing_goes_left"][node] = random.integers(2)
        leaves += 2 * split + 1, 2 * split + 2
    values, outputs = random.normal(size=(len(nodes), width)), np.array([output], np.int32)
    return Trees(nodes, values, np.array([0, len(nodes)]), outputs, np.empty(0, np.int32))


@pytest.mark.parametrize("width", [1, 2])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_scores_are_those_of_the_predictor(layout, dtype, width):
    random = np.random.default_rng(0)
    cells = random.choice([*NUMBERS, np.nan], (ROWS, FEATURES)).astype(dtype)
    matrix = Matrix(LAYOUTS[layout](cells))
    sizes = (0, 5, 60, 200)
    trees = Trees.join([random_tree(random, size, width, at % 2) for at, size in enumerate(sizes)])
    expected = random.normal(size=(ROWS, 3))
    scores = expected.copy()
    Predictor(trees, 3, np.zeros(FEATURES, np.int32)).add_scores(matrix, expected, 1)
    assert add_few_trees(trees, matrix, scores, 3)
    assert_array_equal(scores, expected)


def test_other_work_is_left_to_the_predictor():
    tree = random_tree(np.random.default_rng(0), 30, 1, 0)
    cells, scores = np.ones((5, FEATURES)), np.zeros((5, 1))
    mixed = [np.ones(5, np.float32 if at % 2 else np.float64) for at in range(FEATURES)]
    for matrix in (Matrix(sparse.csr_matrix(cells)), Matrix(cells, 1.0), Matrix(mixed)):
        assert not add_few_trees(tree, matrix, scores, 1)
    for trees in (Trees.join([tree] * 20), replace(tree, categories=np.zeros(1, np.int32))):
        assert not add_few_trees(trees, Matrix(cells), scores, 1)
    assert not scores.any()
