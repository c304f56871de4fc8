"""Which rows are held out to choose the rounds and the blend. They stand in for new rows."""

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.engine.base.sampling import uniform
from boostcore.learners.auto.folds import Rows
from boostcore.objectives.base import Targets

Numbers = NDArray[np.intp]
Split = tuple[Numbers, Numbers]

SHARE = 0.2
MOST_ROWS = 50_000  # more would not change a choice
ENOUGH_ROWS = 300  # further folds are held out in turn until they hold so many
MOST_FOLDS = 10  # each is a whole fit
NEVER = -1.0  # the place of rows that no fold holds out


def hold_out(rows: Rows, share: float | None, seed: int) -> list[Split]:
    """Return the training and held-out rows of each fold; none if no rows could judge a fit."""
    targets, n_rows = rows.targets, len(rows)
    share = max(share or min(SHARE, MOST_ROWS / n_rows), min(1 / n_rows, SHARE))
    places = _places(rows, seed)
    folds = (places / share).astype(np.intp)
    splits: list[Split] = []
    most = min(max(1, int(1 / share)), MOST_FOLDS) if rows.ages is None else 1
    judges = np.zeros(n_rows, bool)
    for fold in np.unique(folds[places != NEVER])[:most]:
        held = folds == fold
        if targets.classes is not None:
            # A class that training would lack could only be predicted badly.
            left = np.bincount(targets.values[~held], minlength=len(targets.classes))
            held &= left[targets.values] > 0
        if held.any() and not held.all():
            splits.append((np.flatnonzero(~held), np.flatnonzero(held)))
            judges |= held
        if np.count_nonzero(judges) >= ENOUGH_ROWS and _can_judge(targets, judges):
            break
    return splits if _can_judge(targets, judges) else []


def describe(rows: Rows) -> str:
    """Say which of these rows `hold_out` takes."""
    if rows.groups is not None:
        return "random groups" if rows.ages is None else "the latest groups"
    return "random rows" if rows.ages is None else "the latest rows"


def _can_judge(targets: Targets, held: NDArray[np.bool_]) -> bool:
    """On rows of one class, the best model is the one that is surest of that class."""
    return targets.classes is None or len(np.unique(targets.values[held])) > 1


def _places(rows: Rows, seed: int) -> Floats:
    """Return each row's place in [0, 1), whose start is held out first."""
    if rows.groups is not None:
        return _places_of_groups(rows.groups, rows.ages, seed)
    places = _stratified_places(rows.targets, seed) if rows.ages is None else rows.ages
    if rows.twins is None:
        return places
    is_most = np.bincount(rows.twins)[rows.twins] > len(rows) / 2
    return np.where(is_most, NEVER, places[rows.twins])


def _stratified_places(targets: Targets, seed: int) -> Floats:
    """Spread the rows over [0, 1) so that any interval has its share of each class or range."""
    n_rows = len(targets.values)
    places = np.empty(n_rows)
    # Steps of the golden ratio fill the interval evenly, however few neighbours are taken.
    steps = uniform(1, seed + 1 & 2**64 - 1) + np.arange(n_rows) * 0.6180339887498949
    places[np.lexsort((uniform(n_rows, seed), targets.values))] = steps % 1
    return places


def _places_of_groups(groups: Numbers, ages: Floats | None, seed: int) -> Floats:
    """Lay the groups, numbered from 0, end to end: the latest first, or at random."""
    sizes = np.bincount(groups)
    if np.count_nonzero(sizes) < 2:
        raise ValueError("groups needs at least two distinct values, so that one can be held out")
    if ages is None:
        ranks = uniform(len(sizes), seed)
    else:
        ranks = np.ones(len(sizes))
        np.minimum.at(ranks, groups, ages)
    # Without a group that has most of the rows, too little would be left to train on.
    ranks[sizes > len(groups) / 2] = np.inf
    order = np.argsort(ranks, kind="stable")
    starts = np.empty(len(sizes))
    starts[order] = np.cumsum(sizes[order]) - sizes[order]
    return np.where(np.isinf(ranks), NEVER, starts / len(groups))[groups]
