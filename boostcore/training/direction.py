"""Whether a higher score of the user's metric is better, found by experiment.

The metric scores the truth, and then several predictions that are worse in different ways. It has a
direction if some of them score differently from the truth, and all of those on the same side.
"""

import copy
import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np

from boostcore.common.types import Floats
from boostcore.objectives.base import Task
from boostcore.training.custom import CustomData, MetricFunction, call_metric

Link = Callable[[Floats], Floats]

LEAST = 1e-6  # in place of a probability or a mean of 0, of which a metric may take the logarithm
DRIFT = 0.75  # how far the skewed predictions move to one end: past any threshold in the middle
# Scores count as equal within this share of the widest gap, or of their own size.
GAP_TOLERANCE, SIZE_TOLERANCE = 1e-6, 1e-12


def find_direction(
    function: MetricFunction,
    name: str,
    rows: CustomData,
    task: Task,
    link: str,
    n_outputs: int,
    raw: bool = False,
) -> bool | None:
    """Tell whether the function's score of this name rises as predictions improve, if it shows.

    Parameters
    ----------
    function, name, rows
        The metric, which of its scores to look at, and the rows that it scores.
    task, link, n_outputs
        Those of the objective.
    raw : bool
        Whether the metric reads raw scores, as it does under a custom loss.
    """
    # An object that keeps records is spared these calls, unless it cannot be copied.
    with suppress(Exception):
        function = copy.deepcopy(function)

    def score(predictions: Floats) -> float:
        try:
            return call_metric(function, predictions.copy(), rows)[name]
        except Exception:  # the metric need not be defined on predictions that no model made
            return math.nan

    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        links: list[Link] = _links(task, link) if raw else [np.asarray]
        for to_scores in links:
            predictions = map(to_scores, _ladder(rows.get_label(), task, link, n_outputs))
            truth = next(predictions)
            # With the truth scored first and last, a metric that drifts by itself shows no side.
            first, *worse, last = score(truth), *map(score, predictions), score(truth)
            if (direction := _side(first, last, worse)) is not None:
                return direction
    return None


def _side(first: float, last: float, worse: list[float]) -> bool | None:
    gaps = np.subtract.outer([first, last], worse)
    size = abs(first) if math.isfinite(first) else 0.0
    widest = np.abs(gaps[np.isfinite(gaps)]).max(initial=0.0)
    tolerance = GAP_TOLERANCE * widest + SIZE_TOLERANCE * size
    rises, falls = (gaps > tolerance).any(), (gaps < -tolerance).any()
    return None if rises == falls else bool(rises)


def _ladder(labels: Floats, task: Task, link: str, n_outputs: int) -> Iterator[Floats]:
    """Yield perfect predictions, rows by outputs, and then worse ones in the same range."""
    values = _survival_truth(labels, task) if task in ("cox", "aft") else labels
    values = values.reshape(len(values), -1)

    def predicting(values: Floats) -> Floats:
        if task == "multiclass":
            return np.where(values == np.arange(n_outputs), 1 - LEAST, LEAST / (n_outputs - 1))
        if task == "binary":
            values = values.clip(LEAST, 1 - LEAST)
        elif link == "exp":
            values = np.where(values > 0, values, LEAST * values[values > 0].min(initial=1.0))
        return np.broadcast_to(values, (len(values), n_outputs))

    yield (truth := predicting(values))
    yield predicting(np.random.default_rng(0).permutation(values))
    order, upside_down = values.argsort(axis=0), np.empty_like(values)
    np.put_along_axis(upside_down, order, np.take_along_axis(values, order[::-1], 0), 0)
    yield predicting(upside_down)
    low, high = values.min(axis=0), values.max(axis=0)
    if task in ("binary", "multiclass"):
        low, high = np.zeros(1), np.full(1, 1.0 if task == "binary" else n_outputs - 1)
    elif (low == high).all():  # such as in a single row
        low, high = low / 2, np.where(high == 0, 1.0, 2 * high)
    for end in (low, high):
        yield truth + DRIFT * (predicting(end[None]) - truth)


def _survival_truth(labels: Floats, task: Task) -> Floats:
    """Return hazards or times that agree with what is known of each row."""
    if task == "cox":
        return np.where(labels > 0, 1 / labels, 1 / (2 * np.abs(labels).max()))
    lower, upper = labels.T
    known = labels[(labels > 0) & (labels < math.inf)]
    earliest, latest = known.min(initial=1.0) / 2, 2 * known.max(initial=1.0)
    return np.select([upper == math.inf, lower == 0], [latest, earliest], (lower + upper) / 2)


def _links(task: Task, link: str) -> list[Link]:
    """Return the ways in which a custom loss may turn predictions into raw scores."""
    if task == "multiclass" or link == "exp":
        return [np.log]
    if task == "binary":
        return [_logit]
    # The default objective is often left in place under a loss that has a link of its own.
    return [np.asarray, lambda means: np.log(np.maximum(means, LEAST))]


def _logit(probabilities: Floats) -> Floats:
    return np.log(probabilities / (1 - probabilities))
