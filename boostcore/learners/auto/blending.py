"""How much each booster counts, as its scores on held-out rows decide, and the model of their sum.

Leaf values carry the weights and the calibration, so that the model is a plain sum of trees.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from boostcore.common.types import Floats
from boostcore.engine.base.trees import Trees
from boostcore.learners.auto.extraction.columns import Columns
from boostcore.learners.auto.features import Features
from boostcore.learners.auto.folds import (
    Fold,
    Judge,
    intercept_of,
    join_targets,
    starting_scores,
    weights_of,
)
from boostcore.learners.auto.settings import AutoSettings
from boostcore.learners.side_by_side import map_on_threads
from boostcore.model.ensemble import Ensemble
from boostcore.model.marginals.from_rows import summarise
from boostcore.model.smooth import Smooth
from boostcore.objectives.base import Targets
from boostcore.objectives.kernels.gradients import exp, log

# The search moves these shares of the blend to or from one member, the largest first.
STEPS = 1 / 6, 1 / 16, 1 / 40
# The price of the weights' squared distance from equal ones, in rows of the least mean loss.
PULL = 100.0
TRUSTED_ROWS = 200  # With so many held-out rows, a scale goes half the way to the best found.
LEAST_PROGRESS = 1e-6  # the share of the loss that a move must save
LEAST_WEIGHT = 0.05  # a lighter member is not worth its time
OUTCLASSED = 4.0  # A member with so many times the least loss starts without a share.
SCALES = np.arange(14, 29) / 20
THREAD_SCORES = 1 << 12  # the held-out scores of one booster that are worth a thread

Boosters = Sequence[tuple[float, Sequence[Trees]]]  # the factor of each, and its trees in pieces


class Blend(NamedTuple):
    """The boosters' weights, and a factor and a term for their weighted sum.

    ``held_out`` has the targets of the held-out rows and the blend's scores for them, and ``loss``
    their mean loss.
    """

    weights: Floats
    scale: float = 1.0
    shift: float = 0.0
    held_out: tuple[Targets, Floats] | None = None
    loss: float | None = None


def choose_blend(
    boosters: Floats, n_shapes: int, folds: Sequence[Fold], settings: AutoSettings
) -> Blend:
    """Blend by the scores on the folds' held-out rows, of shape (boosters, outputs, rows).

    The first ``n_shapes`` are trees. One of them always has a share, since programs expect a model
    to have leaves and rounds.
    """
    judge = Judge(settings.make_objective, join_targets([it.held_out for it in folds]))
    threads = min(settings.threads, boosters[0].size // THREAD_SCORES)
    # Smooth members aim at a mean. Under another aim they are biased, and must earn their share.
    n_trusted = n_shapes if settings.is_robust else len(boosters)
    weights, scale = choose_weights(boosters, judge, threads, n_trusted), 1.0
    if not weights[:n_shapes].any():
        weights *= 1 - LEAST_WEIGHT
        weights[np.argmin([judge(it) for it in boosters[:n_shapes]])] = LEAST_WEIGHT
    scores = _weighted_sum(weights, boosters)
    if judge.targets.classes is not None and settings.calibrates:
        starts = (starting_scores(it, settings.make_objective) for it in folds)
        start = np.hstack(
            [
                np.broadcast_to(own, (len(own), len(it)))[:, it.n_training :]
                for it, own in zip(folds, starts, strict=True)
            ]
        )
        scale = choose_scale(scores, start, judge, threads)
        scores = start + scale * (scores - start)
    shift = judge.shift(scores)
    return Blend(weights, scale, shift, (judge.targets, scores + shift), judge.mean(scores + shift))


def choose_weights(
    scores: Floats, loss: Callable[[Floats], float], threads: int = 1, n_trusted: int | None = None
) -> Floats:
    """Return weights that sum to 1. The fewer the rows, the nearer they stay to equal ones.

    Members after the first ``n_trusted`` start without a share.
    """
    alone = np.array(map_on_threads(loss, list(scores), threads))
    trusted = alone[:n_trusted]
    contends = np.pad(~(trusted > OUTCLASSED * abs(trusted.min())), (0, len(alone) - len(trusted)))
    weights = equal = contends / contends.sum()
    price, corners = PULL * abs(alone.min()) / scores.shape[2], np.eye(len(scores))

    def after(weights: Floats, member: int, step: float) -> Floats:
        moved: Floats = weights + step * (corners[member] - weights)
        return moved.clip(min=0)

    def cost(weights: Floats, blended: Floats, move: tuple[int, float]) -> float:
        moved = scores[move[0]] - blended
        moved *= move[1]
        moved += blended
        return loss(moved) + price * float(np.square(after(weights, *move) - equal).sum())

    least = loss(_weighted_sum(weights, scores))
    for step in STEPS:
        while True:
            shares = [(at, it) for at, it in enumerate(weights.tolist()) if it < 1 - 1e-9]
            moves = [(at, step) for at, _ in shares]
            moves += [(at, -min(step, it / (1 - it))) for at, it in shares if it > 1e-9]
            blended = _weighted_sum(weights, scores)
            costs = map_on_threads(partial(cost, weights, blended), moves, threads)
            if not (moves and min(costs) < least - LEAST_PROGRESS * abs(least)):
                break
            weights, least = after(weights, *moves[int(np.argmin(costs))]), min(costs)
    weights = np.where(weights < LEAST_WEIGHT, 0.0, weights)
    return weights / weights.sum()


def choose_scale(
    scores: Floats, start: Floats, loss: Callable[[Floats], float], threads: int = 1
) -> float:
    """Return the factor on the trees' values that calibrates the scores: one over a temperature."""
    steps = scores - start
    # Nearest to 1 first, so that it wins a tie.
    scales = sorted(SCALES.tolist(), key=lambda scale: abs(scale - 1))
    losses = map_on_threads(lambda scale: loss(start + scale * steps), scales, threads)
    best: float = scales[losses.index(min(losses))]
    return 1 + (best - 1) * _trust(scores.shape[1])


def _weighted_sum(weights: Floats, scores: Floats) -> Floats:
    """Add departures from the first, so that equal scores stay exactly what they are."""
    blended: Floats = scores[0].copy()
    for weight, own in zip(weights[1:], scores[1:], strict=True):
        blended += weight * (own - scores[0])
    return blended


def _trust(n_rows: int) -> float:
    return n_rows / (n_rows + TRUSTED_ROWS)


def assemble(
    columns: Columns,
    features: Features,
    settings: AutoSettings,
    shift: Floats | float,
    boosters: Boosters,
    smooth: Sequence[Smooth] = (),
    trend: Smooth | None = None,
) -> Ensemble:
    """Return the model that adds the boosters, the smooth terms and the shift to the intercept.

    A trend is part of the rows' offsets. The model adds it too, but no other offsets.
    """
    rows, derived = features.rows, features.derived
    objective = settings.make_objective(rows.training)
    joined, factors = _interleave([it for it in boosters if it[1]], objective.n_outputs)
    joined.values[...] *= factors[:, None]
    joined.nodes["gain"] *= factors  # so that a booster is as important as its part in the sum
    blocks, marginals = (*smooth, *([trend] if trend else [])), None
    if len(derived) or blocks or columns.extracted:
        weights = weights_of(rows.training)
        marginals = summarise(rows.matrix, weights, rows.category_counts, joined, derived, blocks)
    model = Ensemble(
        schema=columns.schema,
        trees=joined,
        base_score=intercept_of(rows, settings.make_objective) + shift,
        link=objective.link,
        objective=objective.name,
        trees_per_round=1,
        classes=objective.classes,
        extracted=columns.extracted,
        derived=derived if len(derived) else None,
        smooth=blocks,
        marginals=marginals,
        card=settings.card,
    )
    if objective.link != "exp":
        return model
    return replace(
        model, base_score=model.base_score + _balancing_shift(model, rows, trend, settings)
    )


def _interleave(boosters: Boosters, width: int) -> tuple[Trees, Floats]:
    """Return the trees, of which the first are an earlier state of the whole blend.

    Each node's factor is returned too.
    """
    placed = []
    for number, (_, pieces) in enumerate(boosters):
        ends = list(accumulate(map(len, pieces)))
        for end, piece in zip(ends, pieces, strict=True):
            places = [(it + 1) / ends[-1] for it in range(end - len(piece), end)]
            placed.append((places, number, piece))
    # Single trees are thus joined in their final order, which spares large models a second copy.
    placed.sort(key=lambda it: it[0])
    joined = Trees.join([Trees.empty(width), *(piece for _, _, piece in placed)])
    owners = np.array([number for places, number, _ in placed for _ in places], np.intp)
    order = np.lexsort((owners, np.array([it for places, _, _ in placed for it in places])))
    if (np.diff(order) < 0).any():
        joined = joined.take(order)
    factors = np.array([factor for factor, _ in boosters])
    return joined, factors[owners[order]].repeat(np.diff(joined.starts))


def _balancing_shift(
    model: Ensemble, rows: Fold, trend: Smooth | None, settings: AutoSettings
) -> float:
    """Return what to add to the scores, so that the training rows' weighted total is predicted.

    Trees under a logarithmic link do not keep the total. Shrinkage, and a blend that is a geometric
    mean, both lose some of it, the more so the more skewed the targets are.
    """
    scores = model.scores(rows.matrix, settings.threads)
    if trend is not None:
        trend.scaled(-1.0).kernel.add_scores(rows.matrix, scores, 0, settings.threads)
    scores = (scores[:, 0] + (0 if rows.offsets is None else rows.offsets[0]))[: rows.n_training]
    real = np.average(rows.training.values, weights=weights_of(rows.training))
    predicted = np.average(exp(scores), weights=weights_of(rows.training))
    return float(log(np.array(real / predicted))) if real > 0 and 0 < predicted < np.inf else 0.0
