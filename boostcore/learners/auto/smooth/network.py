"""The member that learns its angles: a neural network of one hidden layer of sines.

Each fold trains a network of its own, and all stop when their joint held-out loss no longer falls.
Each then goes on for a while on all rows, and the member is their mean.
"""

import math
from collections.abc import Iterator
from functools import partial
from itertools import count

import numpy as np
from numpy.typing import NDArray

from boostcore.engine.base.sampling import derive_key, uniform
from boostcore.engine.smooth.descent import Descent, line_width
from boostcore.learners.auto.folds import Numbers
from boostcore.learners.auto.smooth.basis import Basis, Style
from boostcore.learners.auto.smooth.fitted import Fitted, Weights
from boostcore.learners.auto.smooth.problem import Problem
from boostcore.learners.side_by_side import Job, Steps, map_on_threads
from boostcore.training.early_stopping import Plateau

STYLE = Style(ranks=0.5, bend=0.3, emphasis=0.35)
SPLINE_BEND = 0.7  # in place of that, where a term goes straight to the outputs
UNITS = 48  # of each network
LONE_NETWORKS, LONE_UNITS = 2, 64  # A single fold trains so many, side by side.
MOST_NETWORKS = 5  # in the model
SPREAD = 0.8  # of the first angles
RATE = 0.01
DECAY_PASSES = 30  # A weight that no gradient holds up fades in so many passes over the rows.
MOST_DECAY = 1e-3  # in one step
ANGLE_RATE, AMPLITUDE_RATE = 2.0, 2.0  # factors on that rate
# A round is so many steps, or on a small table one pass over the rows.
ROUND_STEPS, LEAST_BATCH, MOST_BATCH = 64, 64, 1024
MOST_ROUNDS, PATIENCE, PATIENCE_SHARE, LEAST_PROGRESS = 120, 6, 0.25, 3e-4
# A network gives up if so many times its progress in the later half of its rounds would still leave
# it with that many times the loss of the best trees.
HOPE, OUTCLASSED = 4.0, 1.25
REFIT_SHARE = 0.3  # the rounds on all rows, as a share of those in the folds


def fit_network(
    problem: Problem, basis: Basis, seed: int, rival: float, job: Job[Fitted]
) -> Steps[Fitted]:
    """Train a network on each fold. ``rival`` is the held-out loss of the best trees."""
    splits, prior, n_outputs = problem.splits, basis.prior(STYLE), problem.n_outputs
    width = line_width(UNITS if len(splits) > 1 else LONE_UNITS, n_outputs)
    n_units, n_knots = width - n_outputs, len(basis.usage)
    per_input = 1 / math.sqrt(basis.variance(prior))
    rates = [ANGLE_RATE * per_input, per_input, 1, 1, AMPLITUDE_RATE / math.sqrt(n_units)]
    bends = np.square([prior.bends, basis.prior(STYLE._replace(bend=SPLINE_BEND)).bends])
    by_knot = prior.positions, bends, basis.usage
    n_rows = len(splits[0][0])
    batch = min(max(n_rows // ROUND_STEPS, min(LEAST_BATCH, n_rows // 4)), MOST_BATCH) or 1
    slowing = 1.0 if batch < MOST_BATCH else 0.5  # Many rows can pin the weights down finely.
    descent = partial(
        Descent,
        problem.family,
        (basis.places, problem.targets, problem.weights, problem.offsets),
        (basis.layout.starts, *(it.astype(np.float32) for it in by_knot)),
        rates=[RATE * slowing * it for it in rates],
        decay=min(batch / n_rows / DECAY_PASSES, MOST_DECAY),
    )
    runs, copies = [], 1 if len(splits) > 1 else LONE_NETWORKS
    for fold, (training, held) in enumerate([*splits] * copies):
        key = derive_key(seed, fold)
        first = np.zeros((n_knots + 1 + n_outputs, width), np.float32)
        first[: n_knots + 1, :n_units] = basis.random_angles(prior, n_units, SPREAD, key)
        runs.append((descent(first), _rounds(training, batch, derive_key(key, 0)), held))

    def advance(run: tuple[Descent, Iterator[Numbers], Numbers]) -> NDArray[np.float64]:
        network, rounds, held = run
        network.train(next(rounds), batch)
        return network.predict(held)

    plateau, least = Plateau(PATIENCE, PATIENCE_SHARE, LEAST_PROGRESS), math.inf
    losses = []
    for number in range(1, MOST_ROUNDS + 1):
        found = map_on_threads(advance, runs, job.threads)
        scores = np.vstack(found) if copies == 1 else np.mean(found, axis=0)
        if (loss := problem.loss(scores)) < least or number == 1:
            least, held_out, n_rounds = loss, scores, number
            kept = [network.averages.copy() for network, _, _ in runs[:MOST_NETWORKS]]
        losses.append(least)
        hoped = least - HOPE * (losses[(number - 1) // 2] - least)
        if plateau.is_reached(number, loss) or (number >= PATIENCE and hoped > OUTCLASSED * rival):
            break
        yield

    def finish(threads: int) -> Steps[Weights]:
        if not problem.refits:
            return _mean_of(kept[:copies], n_knots, n_units)
        rows, none = np.arange(len(problem.targets)), np.zeros(0, np.intp)
        keys = (derive_key(seed, len(runs) + it) for it in count())
        again = [(descent(it), _rounds(rows, batch, next(keys)), none) for it in kept]
        for _ in range(math.ceil(REFIT_SHARE * n_rounds)):
            map_on_threads(advance, again, threads)
            yield
        return _mean_of([network.averages for network, _, _ in again], n_knots, n_units)

    return Fitted(held_out, finish)


def _rounds(rows: Numbers, batch: int, seed: int) -> Iterator[Numbers]:
    """Yield the rows of each round, from passes in ever new orders."""
    n_rounds, bits = max(len(rows) // (ROUND_STEPS * batch), 1), len(rows).bit_length()
    for number in count():
        draws = (uniform(len(rows), derive_key(seed, number)) * 2.0 ** (63 - bits)).astype(np.int64)
        order = np.sort(draws << bits | np.arange(len(rows))) & (1 << bits) - 1
        yield from np.array_split(rows[order], n_rounds)


def _mean_of(networks: list[NDArray[np.float32]], n_knots: int, n_units: int) -> Weights:
    stacked = np.array(networks, np.float64)
    n_outputs = stacked.shape[1] - n_knots - 1
    direct = stacked[:, : n_knots + 1, n_units : n_units + n_outputs].mean(axis=0)
    units = np.hstack(list(stacked[..., :n_units]))
    return Weights(
        direct[-1], direct[:-1], units[: n_knots + 1], units[n_knots + 1 :] / len(stacked)
    )
