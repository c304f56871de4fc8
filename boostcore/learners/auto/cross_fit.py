"""A quick score for every row, from a model that did not train on it."""

from itertools import islice

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.engine.base.sampling import sample_rows
from boostcore.learners.auto.booster import Member, Problem
from boostcore.learners.auto.features import Features, Recipe
from boostcore.learners.auto.folds import Rows
from boostcore.learners.auto.presets import quick_shape

SAMPLE_ROWS, ROUNDS = 30_000, 30
SEED = 0  # what is found in the rows does not depend on `random_state`


def cross_fit(
    rows: Rows,
    sides: NDArray[np.bool_],
    may_train: NDArray[np.bool_],
    recipe: Recipe,
    problem: Problem,
    threads: int,
) -> Floats:
    """Return scores, outputs by rows. Those of each side are learnt from the other side."""
    trains = may_train & sample_rows(len(rows), SAMPLE_ROWS / len(rows), SEED)
    scores = np.empty((problem.loss.objective(rows.targets).n_outputs, len(rows)))
    for side in (sides, ~sides):
        half = rows.take(np.flatnonzero(trains & ~side), np.flatnonzero(side))
        shape = quick_shape(half.n_training, 1.0)
        member = Member(Features(half, recipe), problem, shape, SEED, threads)
        for _ in islice(member.rounds(), ROUNDS):
            pass
        scores[:, side] = member.held_out_scores()
    return scores
