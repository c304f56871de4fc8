"""A learner that a Booster advances one round at a time, and the scores of the sets it watches."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from boostcore.common.messages import naming, rewording
from boostcore.common.types import Floats
from boostcore.data.targets.tables import read_offsets
from boostcore.data.training_data import TrainingData
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.runtime.thread_count import resolve_threads
from boostcore.learners.newton import isolation
from boostcore.learners.newton.kept_scores import KeptScores
from boostcore.model.ensemble import Ensemble
from boostcore.objectives.base import Objective, Targets
from boostcore.objectives.catalogue import OBJECTIVES
from boostcore.training.evaluation import Scorer
from boostcore.xgboost.checks.labels import read_numbers
from boostcore.xgboost.fitting import announce_hardware, as_read_before, make_learner
from boostcore.xgboost.matrix.rows import Rows
from boostcore.xgboost.translation import WORDING, choose_metrics, make_objective

# From raw scores to gradients and hessians.
Loss = Callable[[Floats], Any]
# XGBoost estimates no start for a loss that it cannot see.
START_OF_CUSTOM_LOSS = (0.5,)


@dataclass
class Watched:
    """Rows whose raw scores, rows by outputs, follow the rounds. The fit's own have no matrix."""

    version: int
    matrix: Matrix | None
    offsets: Floats | None
    scores: Floats
    scorer: Scorer | None = None


class Fit:
    """Rounds on one DMatrix with one set of parameters, of which only the rate may change.

    Parameters
    ----------
    options : SimpleNamespace
        They must have been through `with_defaults`.
    rows : Rows
    previous : Ensemble or None
        The model so far.
    is_custom : bool
        Whether each `step` brings its own loss.
    revised : Ensemble or None
        As for `make_learner`.
    """

    def __init__(
        self,
        options: SimpleNamespace,
        rows: Rows,
        previous: Ensemble | None,
        is_custom: bool,
        revised: Ensemble | None,
    ) -> None:
        self.rows, self.is_custom, self.n_rounds = rows, is_custom, 0
        self._version, self._previous = rows.version, previous
        options = self.options = SimpleNamespace(**vars(options))
        if "feature_weights" in rows.values:
            options.feature_weights = tuple(rows.values["feature_weights"].tolist())
        if (
            is_custom
            and previous is None
            and not (options.base_score or "base_margin" in rows.values)
        ):
            options.base_score = START_OF_CUSTOM_LOSS
        announce_hardware(options)
        data = rows.training_data(OBJECTIVES[options.objective].task == "ranking")
        # A DMatrix numbers its classes, whatever labels an estimator has given them.
        unlabelled = previous
        if previous is not None and previous.classes is not None:
            unlabelled = replace(previous, classes=None)
        data, unlabelled = as_read_before(data, unlabelled, ())
        self.schema = data.schema
        # The learner must not refer to this object, or its bins would wait for the collector.
        pending = self._pending = list[Loss]()
        loss = (lambda scores, _: pending[0](scores)) if is_custom else None
        self.learner = make_learner(
            options,
            data,
            self._targets(data),
            (),
            previous=unlabelled,
            loss=loss,
            revised=revised,
            trained_with="boostcore.xgboost",
        )
        isolation.bin_now(self.learner)
        own = Watched(rows.version, None, self.learner.offsets, self.learner.scores.T)
        self._watched = WeakKeyDictionary({rows: own})
        self._labelled: tuple[Ensemble, Ensemble] | None = None

    def suits(self, rows: Rows, is_custom: bool) -> bool:
        """Tell whether this fit can take the next round."""
        return rows is self.rows and rows.version == self._version and is_custom == self.is_custom

    def step(self, rate: float, loss: Loss | None) -> None:
        """Add a round."""
        self._pending[:] = [] if loss is None else [loss]
        try:
            self.learner.step(self.n_rounds, rate)
        finally:
            self._pending.clear()
        for watched in self._watched.values():
            if watched.matrix is not None:
                self.learner.booster.rescore(watched.matrix, watched.offsets, watched.scores)
        self.learner.finish_round()
        self.n_rounds += 1

    def model(self) -> Ensemble:
        """Return the model of the finished rounds, with the classes of the one it continues."""
        latest, previous = self.learner.latest(), self._previous
        if previous is None or previous.classes is None:
            return latest
        if self._labelled is None or self._labelled[0] is not latest:
            self._labelled = latest, replace(latest, classes=previous.classes, link=previous.link)
        return self._labelled[1]

    def find(self, rows: Rows) -> Watched | None:
        """Return the running scores of these rows, if there are any."""
        watched = self._watched.get(rows)
        return watched if watched is not None and watched.version == rows.version else None

    def watch(self, rows: Rows, kept: KeptScores) -> Watched:
        """Return the running scores of these rows, and keep them up to date from now on."""
        if (watched := self.find(rows)) is None:
            watched = self._watched[rows] = score_anew(
                self.model(), rows, self.options.n_jobs, kept
            )
        return watched

    def _targets(self, data: TrainingData) -> Targets:
        options = self.options
        try:
            targets = read_labels(data, options.objective)
            if self.is_custom:
                make_objective(options, targets)
        except ValueError:
            if not self.is_custom:
                raise
            # A custom loss may have labels that the named objective cannot read, or none.
            targets = Targets(np.zeros(data.n_rows), data.weights, queries=data.queries)
        width = options.num_target or 1
        if width > 1 and targets.values.shape[1:] != (width,):
            if not self.is_custom:
                raise ValueError(
                    f"num_target is {width}, but the labels do not have so many columns"
                )
            return replace(targets, values=np.zeros((data.n_rows, width)))
        return targets


def read_labels(data: TrainingData, objective: str) -> Targets:
    """Read a DMatrix's labels. It may hold bounds that only survival:aft reads."""
    if OBJECTIVES[objective].task != "aft":
        data = replace(data, bounds=None)
    if data.label is None and data.bounds is None:
        raise ValueError("the DMatrix has no labels; pass label, or call set_label")
    return read_numbers(data, objective)


def score_anew(model: Ensemble, rows: Rows, n_jobs: int | None, kept: KeptScores) -> Watched:
    """Return the raw scores that a model gives to some rows."""
    matrix = rows.encode(model.schema).by_rows()
    offsets = read_offsets(rows.base_margin, rows.n_rows, model.n_outputs)
    scores = kept.scores(model, matrix, resolve_threads(n_jobs), offsets, model.schema)
    return Watched(rows.version, matrix, offsets, scores)


@rewording(WORDING)
def make_scorer(
    options: SimpleNamespace, objective: Objective | None, rows: Rows, name: str, scores: Floats
) -> Scorer:
    """Return the built-in metrics of some rows. Without an ``objective``, one is made for them."""
    kind = OBJECTIVES[options.objective]
    with naming(f"the set {name!r}"):
        queries = rows.queries_for(kind.task == "ranking")
        bounds = rows.bounds() if kind.task == "aft" else None
        if (labels := rows.values.get("label") if bounds is None else bounds) is None:
            raise ValueError("it has no labels")
        values = kind.read_labels(labels, rows.n_rows)
        targets = Targets(values, rows.row_weights(queries), queries=queries)
        objective = objective or make_objective(options, targets)
        if objective.n_outputs != scores.shape[1]:
            raise ValueError(f"its labels do not suit a model of {scores.shape[1]} output(s)")
        targets = replace(targets, values=objective.checked_values(values, "y"))
    metrics = choose_metrics(options, objective)
    return Scorer(name, targets, scores, objective, metrics, resolve_threads(options.n_jobs))
