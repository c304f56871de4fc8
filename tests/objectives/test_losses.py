import numpy as np
import pytest
from scipy.special import expit, logsumexp

from boostcore.objectives.base import Targets
from boostcore.objectives.catalogue import OBJECTIVES
from boostcore.objectives.losses.logistic import Logistic
from boostcore.objectives.losses.softmax import Softmax
from boostcore.objectives.losses.squared_error import SquaredError
from boostcore.objectives.metrics.catalogue import get_metric

ROWS = 300
LOSSES = {
    "regression": lambda scores, y: (scores[0] - y) ** 2 / 2,
    "binary": lambda scores, y: np.logaddexp(0, scores[0]) - y * scores[0],
    "multiclass": lambda scores, y: logsumexp(scores, axis=0) - scores[y, np.arange(len(y))],
}


# test_derivatives.py has the others.
NAMES = [name for name, kind in OBJECTIVES.items() if kind in (SquaredError, Logistic, Softmax)]


@pytest.fixture(params=NAMES)
def objective(request):
    rng = np.random.default_rng(0)
    kind, weights = OBJECTIVES[request.param], rng.uniform(0, 3, ROWS)
    if kind.task == "multiclass":
        targets = Targets(rng.choice(3, ROWS, p=[0.6, 0.3, 0.1]), weights, np.arange(3))
    else:
        targets = Targets(rng.beta(1, 3, ROWS), weights)
    return kind(request.param, targets)


def test_derivatives_agree_with_finite_differences(objective):
    scores = np.random.default_rng(1).normal(size=(objective.n_outputs, ROWS))
    gradients, hessians = objective.derivatives(scores, 1)
    hessians = np.broadcast_to(hessians, scores.shape)
    # XGBoost doubles the softmax hessian.
    factor, step = 2 if objective.task == "multiclass" else 1, 1e-3
    for output, nudge in enumerate(np.eye(objective.n_outputs)[:, :, None] * step):
        low, middle, high = (
            objective.weights * LOSSES[objective.task](scores + sign * nudge, objective.values)
            for sign in (-1, 0, 1)
        )
        np.testing.assert_allclose(gradients[output], (high - low) / (2 * step), atol=1e-6)
        curvature = (high - 2 * middle + low) / step**2
        np.testing.assert_allclose(hessians[output], factor * curvature, atol=1e-6)


def test_the_start_minimises_the_loss(objective):
    scores = objective.best_start()[:, None].repeat(ROWS, axis=1)
    np.testing.assert_allclose(objective.derivatives(scores, 1)[0].mean(axis=1), 0, atol=1e-5)


def test_base_score_round_trips(objective):
    start = objective.best_start()
    np.testing.assert_allclose(objective.to_start(objective.to_base_score(start)), start)


def test_the_default_metric_suits_the_task(objective):
    assert objective.task in get_metric(objective.default_metric).tasks


def test_scale_pos_weight_multiplies_the_weights_of_positive_rows_alone():
    weights = np.array([1.0, 2.0, 3.0])
    loss = Logistic("binary:logistic", Targets(np.array([0, 1, 1]), weights), scale_pos_weight=10)
    np.testing.assert_allclose(loss.derivatives(np.zeros((1, 3)), 1)[0], [[0.5, -10, -15]])
    np.testing.assert_array_equal(weights, [1, 2, 3])


def test_a_single_class_gives_a_finite_start():
    start = Logistic("binary:logistic", Targets(np.zeros(5))).best_start()
    np.testing.assert_allclose(expit(start), 1e-6)
