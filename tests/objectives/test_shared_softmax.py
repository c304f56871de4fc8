"""Trees that all classes share, against the softmax of float64 scores in NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import log_softmax, softmax

from boostcore.engine.grow.builder import TreeBuilder
from boostcore.engine.grow.settings import TreeSettings
from boostcore.objectives.kernels.shared_softmax import SharedSoftmax
from tests.engine.reference import binned

STUMP = TreeBuilder(binned(np.array([[0.0], [1.0]])), TreeSettings(max_depth=1), 1)


def boost(n_rows, n_classes, threads):
    """Check four rounds, and return the last tree's values."""
    rng, n_training = np.random.default_rng(n_rows), n_rows * 4 // 5
    labels, weights = rng.integers(n_classes, size=n_training), rng.uniform(size=n_training)
    scores = rng.normal(size=(n_classes, n_rows))
    rows = SharedSoftmax(scores, labels.astype(np.int32), weights, n_rows, 0.5, 2, 0.3)
    builder = TreeBuilder(binned(rng.normal(size=(n_rows, 3))), TreeSettings(max_depth=3), 1)
    for key in range(4):
        shares = softmax(scores[:, :n_training], axis=0)
        gradients = (shares - np.eye(n_classes)[:, labels]) * weights
        hessians = shares * (1 - shares) * weights
        mixed, summed = rows.mix(key, threads)
        factors = rows.factors[:n_classes]
        assert_allclose([factors.mean(), factors.std()], [0, 1], atol=1e-6)
        expected = np.pad([factors @ gradients, hessians.sum(0)], [(0, 0), (0, n_rows // 5)])
        assert_allclose([mixed, summed], expected, atol=2e-6)

        active = (rng.random(n_rows) < 0.7) & (np.arange(n_rows) < n_training)
        nodes = builder.grow(mixed, summed, active=active, leaves=rows.leaves).nodes
        values = rows.step(nodes, active, threads)
        leaves = [(it, active & (rows.leaves == it)) for it in set(rows.leaves)]
        for node, own in [(0, active), *leaves]:
            own = own[:n_training]
            steps = -gradients[:, own].sum(axis=1) / (hessians[:, own].sum(axis=1) + 2)
            assert_allclose(values[node], 0.5 * steps.clip(-0.3, 0.3), atol=1e-6)
        scores = scores + values[rows.leaves].T
        assert_array_equal(rows.held_out_scores, scores[:, n_training:])
    logs = [log_softmax(it, axis=0) for it in (rows.training_scores(), scores[:, :n_training])]
    assert_allclose(*logs, atol=2e-6)
    return values


@pytest.mark.parametrize(("n_rows", "n_classes"), [(50, 3), (25_000, 8), (3000, 75), (500, 300)])
def test_each_class_takes_its_own_step_on_any_number_of_threads(n_rows, n_classes):
    assert_array_equal(boost(n_rows, n_classes, 1), boost(n_rows, n_classes, 3))


def test_a_row_that_is_nearly_sure_keeps_the_digits_of_its_error():
    start = np.array([[25.0], [0.0], [0.0]])
    rows = SharedSoftmax(start, np.zeros(1, np.int32), np.ones(1), 1, 1, 0, 4)
    gradients, hessians = rows.mix(0, 1)
    assert_allclose([gradients[0] / rows.factors[0], hessians[0]], np.exp(-25) * np.r_[-3, 4], 1e-5)


def test_a_row_recovers_from_odds_that_float32_cannot_hold():
    start = np.array([[0.0, -900], [-900, 0], [-900, -900]])
    rows = SharedSoftmax(start, np.array([2, 2], np.int32), np.ones(2), 2, 1, 0, 4)
    for key in range(200):
        nodes = STUMP.grow(*rows.mix(key, 1), leaves=rows.leaves).nodes
        assert np.isfinite(rows.step(nodes, np.ones(2, bool), 1)).all()
    assert_allclose(softmax(rows.training_scores(), axis=0)[2], 1)


def test_a_label_must_be_a_class():
    with pytest.raises(ValueError, match="not one of the classes"):
        SharedSoftmax(np.zeros((3, 1)), np.array([3], np.int32), np.ones(1), 1, 1, 0, 4)
