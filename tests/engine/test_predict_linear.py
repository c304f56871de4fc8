"""The linear term equals a product with the one-hot table, in every layout."""

import numpy as np
import pytest
from scipy import sparse

from boostcore.engine.base.matrix import Matrix
from boostcore.engine.predict.linear import LinearPredictor

COUNTS = np.array([0, 3, 0, 0, 40, 0], np.int32)


def score(predictor, matrix, n_outputs, threads=1):
    scores = np.ones((matrix.n_rows, n_outputs))
    predictor.add_scores(matrix, scores, threads)
    return scores


@pytest.mark.parametrize("n_outputs", [1, 3])
@pytest.mark.parametrize("missing", [np.nan, 0.0, 2.0])
def test_every_layout_and_thread_count_gives_the_same_product(n_outputs, missing):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30_000, len(COUNTS))).astype(np.float32)
    X[:, COUNTS > 0] = rng.integers(-1, COUNTS[COUNTS > 0] + 2, size=(len(X), 2))
    X[rng.random(X.shape) < 0.3] = 0
    X[rng.random(X.shape) < 0.1] = np.nan
    known = np.where(missing == X, np.nan, X)
    terms = np.column_stack(
        [
            column[:, None] == np.arange(count) if count else np.nan_to_num(column)
            for column, count in zip(known.T, COUNTS, strict=True)
        ]
    )
    coefficients = rng.normal(size=(terms.shape[1], n_outputs))
    predictor = LinearPredictor(coefficients, COUNTS)

    expected = score(predictor, Matrix(list(known.T)), n_outputs)
    np.testing.assert_allclose(expected, 1 + terms @ coefficients, atol=1e-13)
    for source in (X, X.astype(float, order="F"), sparse.csr_array(X), sparse.csc_array(X)):
        for threads in (1, 3):
            scores = score(predictor, Matrix(source, missing), n_outputs, threads)
            np.testing.assert_array_equal(scores, expected)


def test_infinity_in_an_unused_feature_is_harmless():
    predictor = LinearPredictor(np.array([[0.0], [2.0]]), np.zeros(2, np.int32))
    matrix = Matrix(np.array([[np.inf, 3.0], [1.0, -np.inf]]))
    assert score(predictor, matrix, 1).ravel().tolist() == [7.0, -np.inf]


def test_arguments_that_do_not_fit_are_refused():
    predictor = LinearPredictor(np.ones((2, 1)), np.zeros(2, np.int32))
    read_only = np.zeros((4, 1))
    read_only.flags.writeable = False
    with pytest.raises(ValueError, match="writable"):
        predictor.add_scores(Matrix(np.zeros((4, 2))), read_only, 1)
    with pytest.raises(ValueError, match="need 2 features"):
        score(predictor, Matrix(np.zeros((4, 3))), 1)
