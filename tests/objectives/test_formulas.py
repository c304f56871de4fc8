import numpy as np
import pytest
from scipy.special import huber, logsumexp

from boostcore.objectives.kernels.row_losses import Formula, evaluate

REFERENCES = {
    Formula.RESIDUAL: lambda f, y: y - f,
    Formula.SQUARED_ERROR: lambda f, y: (y - f) ** 2,
    Formula.ABSOLUTE_ERROR: lambda f, y: abs(y - f),
    Formula.ABSOLUTE_GRADIENT: lambda f, y: np.where(f > y, 1, -1),
    Formula.PINBALL_LOSS: lambda f, y: np.maximum(0.3 * (y - f), 0.7 * (f - y)),
    Formula.PINBALL_GRADIENT: lambda f, y: (f > y) - 0.3,
    Formula.HUBER_LOSS: lambda f, y: huber(0.3, y - f),
    Formula.HUBER_GRADIENT: lambda f, y: np.clip(f - y, -0.3, 0.3),
    Formula.EXPONENTIAL_LOSS: lambda f, y: np.exp(np.where(y, -f, f)),
    Formula.EXPONENTIAL_GRADIENT: lambda f, y: np.where(y, -np.exp(-f), np.exp(f)),
    Formula.BINOMIAL_DEVIANCE: lambda f, y: 2 * np.logaddexp(0, np.where(y, -f, f)),
}


@pytest.mark.parametrize("formula", REFERENCES)
def test_formulas_match_numpy(formula):
    rng = np.random.default_rng(0)
    scores, targets = rng.normal(0, 20, (1, 9001)), rng.integers(2, size=9001).astype(float)
    scores[0, :5] = targets[:5]
    weights, results = rng.integers(3, size=9001) / 2, np.empty(9001)
    expected = REFERENCES[formula](scores[0], targets) * weights
    scores[0, weights == 0] = np.inf
    evaluate(formula, 0.3, scores, targets, weights, results, 2)
    np.testing.assert_allclose(results, expected, rtol=1e-14)


def test_the_multinomial_loss_matches_scipy():
    rng = np.random.default_rng(0)
    scores, labels = rng.normal(1000, 3, (4, 2500)), rng.integers(4, size=2500)
    results = np.empty(2500)
    evaluate(Formula.MULTINOMIAL_LOSS, 0.0, scores, labels.astype(float), None, results, 2)
    own = scores[labels, np.arange(2500)]
    np.testing.assert_allclose(results, logsumexp(scores - own, axis=0), atol=1e-14)
