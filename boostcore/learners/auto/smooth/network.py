"""The member that learns its angles: a neural network of one hidden layer of sines.

Each fold trains a network of its own, and all stop when their joint held-out loss no longer falls.
Each then goes on for a while on all rows, and the member is their mean.
"""

import math
from collections.abc import Iterator
from functools import partial
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.engine.base.sampling import derive_key, uniform
from boostcore.engine.smooth.descent import Descent, line_width
from boostcore.learners.auto.folds import Numbers
from boostcore.learners.auto.smooth.basis import Basis, Style
from boostcore.learners.auto.smooth.fitted import Fitted, Weights
from boostcore.learners.auto.smooth.problem import Problem
from boostcore.learners.side_by_side import Job, Steps, map_on_threads
from boostcore.training.early_stopping import Plateau


class Build(NamedTuple):
    """A kind of network.

    Attributes
    ----------
    style : Style
    spline_bend : float
        In place of the style's bend, where a term goes straight to the outputs.
    spread : float
        That of the first angles.
    angle_rate, amplitude_rate : float
        Factors on `RATE`.
    decay_passes : float
        A weight that no gradient holds up fades in so many passes over the rows.
    """

    style: Style
    spline_bend: float
    spread: float
    angle_rate: float
    amplitude_rate: float
    decay_passes: float


# The units of the first learn a curve of each column. Those of the second read the columns almost
# as they are, which takes far fewer weights where the columns multiply or act along a slant.
CURVED = Build(Style(ranks=0.5, bend=0.3, emphasis=0.35), 0.7, 0.8, 2.0, 2.0, 30)
STRAIGHT = Build(Style(ranks=0.0, bend=0.05, emphasis=0.35, limit=10.0), 2.0, 0.4, 1.0, 8.0, 100)

# The units of each fold's network, and of that of a single fold, which has more rows.
UNITS, LONE_UNITS = 96, 64
MOST_NETWORKS = 5  # in the model
RATE = 0.01
MOST_DECAY = 1e-3  # in one step
# Many rows can pin the weights down finely, so there the rate halves within so many rounds.
SLOWING_ROUNDS = 25
# A round is so many steps, or on a small table one pass over the rows.
ROUND_STEPS, LEAST_BATCH, MOST_BATCH = 64, 64, 1024
MOST_ROUNDS, PATIENCE, PATIENCE_SHARE, LEAST_PROGRESS = 120, 6, 0.25, 3e-4
ROWS_PER_CHECK = 8  # the rows that are trained on for each held-out one that is scored
# A network gives up if so many times its progress in the later half of its rounds would still leave
# it with that many times the loss of the best trees.
HOPE, OUTCLASSED = 4.0, 1.25
REFIT_SHARE = 0.3  # the rounds on all rows, as a share of those in the folds


class _Run(NamedTuple):
    network: Descent
    rounds: Iterator[Numbers]
    held: Numbers


def fit_network(
    build: Build, problem: Problem, basis: Basis, seed: int, rival: float, job: Job[Fitted]
) -> Steps[Fitted]:
    """Train a network on each fold. ``rival`` is the held-out loss of the best trees."""
    splits, prior, n_outputs = problem.splits, basis.prior(build.style), problem.n_outputs
    width = line_width(UNITS if len(splits) > 1 else LONE_UNITS, n_outputs)
    n_units, n_knots = width - n_outputs, len(basis.usage)
    per_input = 1 / math.sqrt(basis.variance(prior))
    rates = [
        build.angle_rate * per_input,
        per_input,
        1,
        1,
        build.amplitude_rate / math.sqrt(n_units),
    ]
    splines = basis.prior(build.style._replace(bend=build.spline_bend))
    by_knot = prior.positions, np.square([prior.bends, splines.bends]), basis.usage
    n_rows = len(splits[0][0])
    batch = min(max(n_rows // ROUND_STEPS, min(LEAST_BATCH, n_rows // 4)), MOST_BATCH) or 1
    descent = partial(
        Descent,
        problem.family,
        (basis.places, problem.targets, problem.weights, problem.offsets),
        (basis.layout.starts, *(it.astype(np.float32) for it in by_knot)),
        rates=[RATE * it for it in rates],
        decay=min(batch / n_rows / build.decay_passes, MOST_DECAY),
        batch=batch,
    )
    runs = []
    for fold, (training, held) in enumerate(splits):
        key = derive_key(seed, fold)
        first = np.zeros((n_knots + 1 + n_outputs, width), np.float32)
        first[: n_knots + 1, :n_units] = basis.random_angles(prior, n_units, build.spread, key)
        runs.append(_Run(descent(first), _rounds(training, batch, derive_key(key, 0)), held))

    def advance(own: list[_Run], numbers: range, threads: int) -> Floats:
        """Take these rounds in each run, and return the scores of all held-out rows."""
        each = max(threads // len(own), 1)

        def advance_one(run: _Run) -> Floats:
            for number in numbers:
                pace = 1.0 if batch < MOST_BATCH else 1 / (1 + number / SLOWING_ROUNDS)
                run.network.train(next(run.rounds), pace, each)
            return run.network.predict(run.held, each)

        return np.vstack(map_on_threads(advance_one, own, threads))

    plateau, least = Plateau(PATIENCE, PATIENCE_SHARE, LEAST_PROGRESS), math.inf
    stride = min(max(ROWS_PER_CHECK * len(splits[0][1]) // (ROUND_STEPS * MOST_BATCH), 1), PATIENCE)
    losses: list[float] = []
    for number in range(stride, MOST_ROUNDS + 1, stride):
        scores = advance(runs, range(number + 1 - stride, number + 1), job.threads)
        if (loss := problem.loss(scores)) < least or not losses:
            least, held_out, n_rounds = loss, scores, number
            kept = [it.network.averages.copy() for it in runs[:MOST_NETWORKS]]
        losses.append(least)
        hoped = least - HOPE * (losses[(len(losses) - 1) // 2] - least)
        if plateau.is_reached(number, loss) or (number >= PATIENCE and hoped > OUTCLASSED * rival):
            break
        yield

    def finish(threads: int) -> Steps[Weights]:
        if not problem.refits:
            return _mean_of(kept[:1], n_knots, n_units)
        rows, none = np.arange(len(problem.targets)), np.zeros(0, np.intp)
        keys = (derive_key(seed, len(runs) + it) for it in count())
        again = [_Run(descent(it), _rounds(rows, batch, next(keys)), none) for it in kept]
        for number in range(n_rounds, n_rounds + math.ceil(REFIT_SHARE * n_rounds)):
            advance(again, range(number, number + 1), threads)
            yield
        return _mean_of([it.network.averages for it in again], n_knots, n_units)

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
