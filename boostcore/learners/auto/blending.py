"""How much each member counts, judged by its scores on held-out rows."""

from collections.abc import Callable

import numpy as np

from boostcore.common.types import Floats

STEPS = 12  # weights are multiples of one over this, before they are drawn together
# So many held-out rows earn half the way from equal weights to the best, and from no scaling too.
TRUSTED_ROWS = 200
LEAST_WEIGHT = 0.08  # a lighter member is not worth its trees
OUTCLASSED = 4.0  # so many times the best member's loss is no bad luck, and earns no equal share
SCALES = np.arange(14, 29) / 20


def blend(weights: Floats, scores: Floats) -> Floats:
    """Return the weighted sum of scores of shape (members, outputs, rows)."""
    blended: Floats = (weights[:, None, None] * scores).sum(axis=0)
    return blended


def choose_weights(scores: Floats, loss: Callable[[Floats], float]) -> Floats:
    """Return weights that sum to 1, by moving one step at a time between members."""
    n_members, _, n_rows = scores.shape
    alone = np.array([loss(member) for member in scores])
    contends = ~(alone > OUTCLASSED * abs(alone.min()))
    equal = contends / contends.sum()
    units = np.eye(n_members) / STEPS
    weights, least = equal, loss(blend(equal, scores))
    while True:
        moves = [
            weights + units[to] - units[away]
            for to in range(n_members)
            for away in range(n_members)
            if to != away and weights[away] > 0.99 / STEPS
        ]
        losses = [loss(blend(move, scores)) for move in moves]
        if not (moves and min(losses) < least):
            break
        weights, least = moves[int(np.argmin(losses))], min(losses)
    weights = equal + (weights - equal) * _trust(n_rows)
    weights[weights < LEAST_WEIGHT] = 0.0
    return weights / weights.sum()


def choose_scale(scores: Floats, start: Floats, loss: Callable[[Floats], float]) -> float:
    """Return the factor on the trees' values that calibrates the scores: one over a temperature."""
    steps = scores - start[:, None]
    # Nearest to 1 first, so that it wins a tie.
    scales = sorted(SCALES.tolist(), key=lambda scale: abs(scale - 1))
    best: float = min(scales, key=lambda scale: loss(start[:, None] + scale * steps))
    return 1 + (best - 1) * _trust(scores.shape[1])


def _trust(n_rows: int) -> float:
    return n_rows / (n_rows + TRUSTED_ROWS)
