"""The early stopping of histogram boosting: the rows that it watches, their scores and its rule."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import check_scoring
from sklearn.model_selection import train_test_split
from sklearn.utils import _safe_indexing, resample

from boostcore.common.types import Floats
from boostcore.data.readers.arrays import to_array
from boostcore.data.readers.sparse import is_sparse
from boostcore.data.readers.tables import is_frame
from boostcore.data.source import Source
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.leaves.line_search import LineSearch
from boostcore.learners.newton.learner import NewtonLearner
from boostcore.objectives.base import Targets
from boostcore.objectives.losses.histogram import HistogramObjective
from boostcore.training.loop import Log, Training, TrainingCallback

Rows = NDArray[np.intp]

# Above this many rows "auto" stops early, and a scorer sees only a sample of the training rows.
MANY_ROWS = 10_000


class Split(NamedTuple):
    """The rows that train and those that are held out, each in scikit-learn's order."""

    training: Rows
    held_out: Rows


class KnownScores(NamedTuple):
    """Stands for a table whose raw scores, rows by outputs, need not be computed again."""

    scores: Floats


@dataclass(frozen=True)
class WatchedTable:
    """A table with its loss, its true weights, and scores that the learner keeps up to date.

    ``scores`` has the shape (outputs, rows). ``parts`` lists the rows of each watched part.
    """

    table: Any
    loss: HistogramObjective
    weights: Floats | None
    scores: Floats
    parts: tuple[Rows, ...]


# It returns the current score of each part of a table. Higher is better.
Measure = Callable[[], list[float]]


def split_rows(targets: Targets, size: float | None, seed: int) -> Split:
    """Hold out so many of the rows in use, or none, as scikit-learn does from the same seed."""
    weights = targets.weights
    rows = np.arange(len(targets.values)) if weights is None else np.flatnonzero(weights)
    if size is None:
        return Split(rows, rows[:0])
    strata = None if targets.classes is None else targets.values[rows]
    return Split(*train_test_split(rows, test_size=size, stratify=strata, random_state=seed))


def without_rows(targets: Targets, rows: Rows) -> Targets:
    """Return the targets with a weight of 0 on these rows."""
    if not len(rows):
        return targets
    weights = np.ones(len(targets.values)) if targets.weights is None else targets.weights.copy()
    weights[rows] = 0.0
    return replace(targets, weights=weights)


def measure_loss(watched: WatchedTable, threads: int) -> Measure:
    """Return what gives each part's negated mean loss, from one pass over the table."""
    n_rows, n_parts = watched.scores.shape[1], len(watched.parts)
    numbers = np.full(n_rows, n_parts, np.int32)
    for number, rows in enumerate(watched.parts):
        numbers[rows] = number
    by_part = LineSearch(n_rows, threads)  # It sums by part as it would by leaf, and exactly.
    by_part.assign(numbers, n_parts + 1, numbers < n_parts)
    masses = by_part.sums(np.ones(n_rows) if watched.weights is None else watched.weights)[:n_parts]

    def measure() -> list[float]:
        losses = watched.loss.row_losses(np.ascontiguousarray(watched.scores), watched.weights)
        means: list[float] = (by_part.sums(losses)[:n_parts] / masses).tolist()
        return [-watched.loss.loss_factor * mean for mean in means]

    return measure


def measure_by_scorer(watched: WatchedTable, scoring: Any, estimator: Callable[[], Any]) -> Measure:
    """Return what applies a scorer to each part. ``estimator`` returns the one to be scored.

    A named scorer only predicts, so it gets the scores that are at hand. A function gets the rows.
    """
    scorer, loss = check_scoring(estimator(), scoring), watched.loss
    y = loss.values if loss.classes is None else loss.classes[loss.values.astype(np.intp)]
    tables = (
        None if isinstance(scoring, str) else [_take(watched.table, it) for it in watched.parts]
    )

    def measure() -> list[float]:
        fitted, scores = estimator(), []
        for number, rows in enumerate(watched.parts):
            X = KnownScores(watched.scores.T[rows]) if tables is None else tables[number]
            weights = {} if watched.weights is None else {"sample_weight": watched.weights[rows]}
            scores.append(float(scorer(fitted, X, y[rows], **weights)))
        return scores

    return measure


def sample_for_scorer(targets: Targets, rows: Rows, seed: int) -> Rows:
    """Return the training rows that a scorer sees."""
    if len(rows) <= MANY_ROWS:
        return rows
    strata = None if targets.classes is None else targets.values[rows]
    chosen = resample(rows, n_samples=MANY_ROWS, replace=False, random_state=seed, stratify=strata)
    return np.asarray(chosen)


def watch_table(
    learner: NewtonLearner, table: Any, features: Matrix | Source, loss: HistogramObjective
) -> WatchedTable:
    """Make the learner keep the scores of a validation table up to date."""
    matrix = features.by_rows()
    scores = learner.latest().scores(matrix, learner.settings.threads)
    learner.others.append((matrix, None, scores))
    return WatchedTable(table, loss, loss.weights, scores.T, (np.flatnonzero(loss.masses),))


def has_stalled(scores: list[float], patience: int, tolerance: float) -> bool:
    """Tell whether none of the last scores beats the one before them by more than the tolerance."""
    if len(scores) <= patience:
        return False
    return not any(it > scores[-patience - 1] + tolerance for it in scores[-patience:])


@dataclass
class StopOnStall(TrainingCallback):
    """Records the scores before the first round and after each, and stops when they stall.

    The measures give the score of the training rows and then any of validation rows, which decides.
    """

    options: SimpleNamespace
    training: list[float] = field(default_factory=list)
    validation: list[float] = field(default_factory=list)
    measures: list[Measure] = field(default_factory=list)
    latest: list[float] = field(default_factory=list)

    def before_training(self, model: Training) -> Training:
        if self.measures and not model.num_boosted_rounds():
            self._record()
        return model

    def after_iteration(self, model: Training, epoch: int, evals_log: Log) -> bool:
        if not self.measures:
            return False
        self._record()
        watched = self.validation if len(self.latest) > 1 else self.training
        return has_stalled(watched, self.options.n_iter_no_change, self.options.tol)

    def _record(self) -> None:
        self.latest = [score for measure in self.measures for score in measure()]
        self.training.append(self.latest[0])
        self.validation.extend(self.latest[1:])


def _take(table: Any, rows: Rows) -> Any:
    if is_sparse(table):
        table = table.tocsr()
    elif not is_frame(table) and not isinstance(table, list):
        table = to_array(table)
    return _safe_indexing(table, rows)
