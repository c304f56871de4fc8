"""How much each booster counts, as its scores on held-out rows decide, and the model of their sum.

Leaf values carry the weights and the calibration, so that the model is a plain sum of trees.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, permutations
from typing import NamedTuple

import numpy as np

from boostcore.common.types import Floats
from boostcore.data.schema import Schema
from boostcore.engine.base.trees import Trees
from boostcore.engine.predict.predictor import Predictor
from boostcore.learners.auto.features import Features
from boostcore.learners.auto.folds import Fold, Judge, join_targets, weights_of
from boostcore.learners.auto.settings import AutoSettings
from boostcore.learners.side_by_side import map_on_threads
from boostcore.model.ensemble import Ensemble
from boostcore.model.marginals.from_rows import summarise
from boostcore.objectives.base import Targets
from boostcore.objectives.kernels.gradients import exp, log

STEPS = 12  # The search moves weights by one over this.
# With so many held-out rows, weights and scale go half the way from neutral to the best found.
TRUSTED_ROWS = 200
LEAST_WEIGHT = 0.08  # a lighter booster is not worth its trees
OUTCLASSED = 4.0  # A booster with so many times the least loss starts without a share.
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


def choose_blend(boosters: Floats, folds: Sequence[Fold], settings: AutoSettings) -> Blend:
    """Blend by the scores on the folds' held-out rows, of shape (boosters, outputs, rows)."""
    judge = Judge(settings.make_objective, join_targets([it.held_out for it in folds]))
    threads = min(settings.threads, boosters[0].size // THREAD_SCORES)
    weights, scale = choose_weights(boosters, judge, threads), 1.0
    scores = _weighted_sum(weights, boosters)
    if judge.targets.classes is not None and settings.calibrates:
        start = settings.make_objective(folds[0].training).best_start()
        scale = choose_scale(scores, start, judge, threads)
        scores = start[:, None] + scale * (scores - start[:, None])
    shift = judge.shift(scores)
    return Blend(weights, scale, shift, (judge.targets, scores + shift), judge.mean(scores + shift))


def choose_weights(scores: Floats, loss: Callable[[Floats], float], threads: int = 1) -> Floats:
    """Return weights that sum to 1, by moving one step at a time between boosters."""
    n_boosters, _, n_rows = scores.shape
    alone = np.array(map_on_threads(loss, list(scores), threads))
    contends = ~(alone > OUTCLASSED * abs(alone.min()))
    equal = contends / contends.sum()
    units = np.eye(n_boosters) / STEPS
    weights, least = equal, loss(_weighted_sum(equal, scores))

    def loss_after(blended: Floats, move: tuple[int, int]) -> float:
        moved = scores[move[0]] - scores[move[1]]
        moved /= STEPS
        moved += blended
        return loss(moved)

    while True:
        moves = [it for it in permutations(range(n_boosters), 2) if weights[it[1]] > 0.99 / STEPS]
        losses = map_on_threads(partial(loss_after, _weighted_sum(weights, scores)), moves, threads)
        if not (moves and min(losses) < least):
            break
        to, away = moves[int(np.argmin(losses))]
        weights, least = weights + units[to] - units[away], min(losses)
    weights = equal + (weights - equal) * _trust(n_rows)
    weights[weights < LEAST_WEIGHT] = 0.0
    return weights / weights.sum()


def choose_scale(
    scores: Floats, start: Floats, loss: Callable[[Floats], float], threads: int = 1
) -> float:
    """Return the factor on the trees' values that calibrates the scores: one over a temperature."""
    steps = scores - start[:, None]
    # Nearest to 1 first, so that it wins a tie.
    scales = sorted(SCALES.tolist(), key=lambda scale: abs(scale - 1))
    losses = map_on_threads(lambda scale: loss(start[:, None] + scale * steps), scales, threads)
    best: float = scales[losses.index(min(losses))]
    return 1 + (best - 1) * _trust(scores.shape[1])


def _weighted_sum(weights: Floats, scores: Floats) -> Floats:
    blended: Floats = weights[0] * scores[0]
    for weight, own in zip(weights[1:], scores[1:], strict=True):
        blended += weight * own
    return blended


def _trust(n_rows: int) -> float:
    return n_rows / (n_rows + TRUSTED_ROWS)


def assemble(
    schema: Schema, features: Features, settings: AutoSettings, shift: float, boosters: Boosters
) -> Ensemble:
    """Return the model that adds the boosters and this shift to the best constant."""
    objective = settings.make_objective(features.rows.training)
    base_score, boosters = objective.best_start() + shift, [it for it in boosters if it[1]]
    if objective.link == "exp":
        base_score += _balancing_shift(features, base_score, boosters, settings.threads)
    joined, factors = _interleave(boosters, objective.n_outputs)
    joined.values[...] *= factors[:, None]
    joined.nodes["gain"] *= factors  # so that a booster is as important as its part in the sum
    derived, marginals, rows = None, None, features.rows
    if len(features.derived):
        derived, weights = features.derived, weights_of(rows.training)
        marginals = summarise(rows.matrix, weights, rows.category_counts, joined, derived)
    return Ensemble(
        schema=schema,
        trees=joined,
        base_score=base_score,
        link=objective.link,
        objective=objective.name,
        trees_per_round=1,
        classes=objective.classes,
        derived=derived,
        marginals=marginals,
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


def _balancing_shift(features: Features, start: Floats, boosters: Boosters, threads: int) -> float:
    """Return what to add to the scores, so that the training rows' weighted total is predicted.

    Trees under a logarithmic link do not keep the total. Shrinkage, and a blend that is a geometric
    mean, both lose some of it, the more so the more skewed the targets are.
    """
    rows, derived = features.rows, features.derived
    counts = np.pad(rows.category_counts, (0, len(derived)))
    predictors = [Predictor(Trees.join(list(trees)), 1, counts) for _, trees in boosters]
    sums = np.zeros((len(boosters), len(rows), 1))
    chunks = derived.chunks(rows.matrix, threads) if len(derived) else [(slice(None), rows.matrix)]
    for own, chunk in chunks:
        for predictor, scores in zip(predictors, sums, strict=True):
            predictor.add_scores(chunk, scores[own], threads)
    factors = np.array([factor for factor, _ in boosters])
    scores = start + (factors[:, None] * sums[:, : rows.n_training, 0]).sum(axis=0)
    real = np.average(rows.training.values, weights=weights_of(rows.training))
    predicted = np.average(exp(scores), weights=weights_of(rows.training))
    return float(log(np.array(real / predicted))) if real > 0 and 0 < predicted < np.inf else 0.0
