"""Which rows are held out to choose the rounds and the blend."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.engine.sampling import uniform
from boostcore.objectives.objective import Targets

Numbers = NDArray[np.intp]
Split = tuple[Numbers, Numbers]

SHARE = 0.2
MOST_ROWS = 50_000  # more would not change a choice
ENOUGH_ROWS = 300  # further folds are held out in turn until they hold so many
MOST_FOLDS = 10  # each is a whole fit
NEVER = -1.0  # the place of rows that no fold holds out


def hold_out(
    targets: Targets, share: float | None, groups: NDArray[Any] | None, by_time: bool, seed: int
) -> list[Split]:
    """Return the training and held-out rows of each fold; none if no rows could judge a fit."""
    n_rows = len(targets.values)
    share = max(share or min(SHARE, MOST_ROWS / n_rows), min(1 / n_rows, SHARE))
    if groups is not None:
        places = _places_of_groups(groups, by_time, seed)
    elif by_time:
        places = (np.arange(n_rows)[::-1] + 0.5) / n_rows
    else:
        places = _stratified_places(targets, seed)
    folds = (places / share).astype(np.intp)
    splits: list[Split] = []
    most = 1 if by_time else min(max(1, int(1 / share)), MOST_FOLDS)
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


def _can_judge(targets: Targets, held: NDArray[np.bool_]) -> bool:
    """On rows of one class, the best model is the one that is surest of that class."""
    return targets.classes is None or len(np.unique(targets.values[held])) > 1


def _stratified_places(targets: Targets, seed: int) -> NDArray[np.float64]:
    """Spread the rows over [0, 1) so that any interval has its share of each class or range."""
    n_rows = len(targets.values)
    places = np.empty(n_rows)
    # Steps of the golden ratio fill the interval evenly, however few neighbours are taken.
    steps = uniform(1, seed + 1 & 2**64 - 1) + np.arange(n_rows) * 0.6180339887498949
    places[np.lexsort((uniform(n_rows, seed), targets.values))] = steps % 1
    return places


def _places_of_groups(groups: Numbers, by_time: bool, seed: int) -> NDArray[np.float64]:
    """Lay the groups, numbered from 0, end to end: the latest first, or at random."""
    sizes = np.bincount(groups)
    if np.count_nonzero(sizes) < 2:
        raise ValueError("groups needs at least two distinct values, so that one can be held out")
    if by_time:
        ranks = np.zeros(len(sizes))
        np.minimum.at(ranks, groups, -np.arange(len(groups)))
    else:
        # Without a group that has most of the rows, too little would be left to train on.
        ranks = np.where(sizes > len(groups) / 2, np.inf, uniform(len(sizes), seed))
    order = np.argsort(ranks, kind="stable")
    starts = np.empty(len(sizes))
    starts[order] = np.cumsum(sizes[order]) - sizes[order]
    return np.where(np.isinf(ranks), NEVER, starts / len(groups))[groups]
