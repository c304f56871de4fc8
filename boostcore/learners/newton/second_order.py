"""Second-order boosting: each round takes a regularised Newton step on the loss.

Chen and Guestrin, "XGBoost: A Scalable Tree Boosting System", 2016.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from boostcore.callback import EarlyStopping, TrainingCheckPoint
from boostcore.data.dataset import Dataset
from boostcore.learners.newton import checkpoints, isolation, warm_start
from boostcore.learners.newton.learner import Fit
from boostcore.learners.newton.tree_booster import NewtonBooster
from boostcore.model.model import Model
from boostcore.objectives.base import Floats, Targets
from boostcore.training.custom import LossFunction, MetricFunction
from boostcore.training.driver import Training
from boostcore.training.evaluation import ValidationSet
from boostcore.training.loop import History, Monitor
from boostcore.xgboost.parameters import CALLBACKS


@dataclass(frozen=True)
class Outcome:
    """A model, and what its training recorded.

    ``intercept`` is the ``base_score`` that trees start from, or a linear model's raw score at 0.
    `Run` describes the last three fields.
    """

    model: Model
    intercept: Floats
    history: History
    best_round: int | None
    best_score: float | None


def boost(
    options: SimpleNamespace,
    dataset: Dataset,
    targets: Targets,
    n_rounds: int,
    *,
    validation_sets: Sequence[ValidationSet] = (),
    patience: int | None = None,
    maximize: bool | None = None,
    monitors: Sequence[Monitor] = (),
    callbacks: Sequence[Any] | None = None,
    previous: Model | None = None,
    loss: LossFunction | None = None,
    metrics: Sequence[MetricFunction] = (),
) -> Outcome:
    """Train a model.

    Parameters
    ----------
    options : namespace
        The checked value of each parameter.
    dataset : Dataset
    targets : Targets
        The dataset's labels, as the caller reads them.
    n_rounds : int
    validation_sets : sequence of ValidationSet
    patience : int, optional
        Turns on early stopping, by the last metric on the last validation set.
    maximize : bool, optional
        Overrides that metric's own direction.
    monitors : sequence of Monitor
        They see each round after its scores are recorded.
    callbacks : sequence of TrainingCallback, optional
    previous, loss, metrics
        As for `Fit`.
    """
    chosen = gather_callbacks(callbacks, patience, maximize)
    if is_exposed := isolation.calls_user(chosen, loss, *metrics):
        targets, validation_sets = isolation.isolate(options, dataset, targets, validation_sets)
    fit = Fit(options, dataset, targets, previous=previous, loss=loss, metrics=metrics)
    for validation in validation_sets:
        fit.watch(validation)
    if is_exposed:
        isolation.bin_now(fit)
    training = Training([fit], n_rounds)
    training._drive(chosen, monitors)
    model = fit.latest() if training.best_iteration is None else fit.best()
    intercept = model._base_score.copy()
    if isinstance(fit.booster, NewtonBooster):
        intercept = fit.objective.to_base_score(intercept)
        if options.verbosity and training._run.rounds and not training._was_interrupted:
            fit.booster.diagnose()
    history = training._run.history
    return Outcome(model, intercept, history, training.best_iteration, training.best_score)


def as_read_before(
    dataset: Dataset, previous: Model | None, callbacks: Any
) -> tuple[Dataset, Model | None]:
    """Return the rows and the model to go on from, as a checkpoint or that model reads them."""
    for callback in CALLBACKS.read(callbacks) or ():
        saved = callback._saved_state() if isinstance(callback, TrainingCheckPoint) else None
        if saved and (read := checkpoints.as_read_by(saved, dataset, previous)):
            return read
    return dataset if previous is None else warm_start.as_read_by(previous, dataset), previous


def gather_callbacks(callbacks: Any, patience: int | None, maximize: bool | None) -> list[Any]:
    """Check the user's callbacks, and put the early stopping that arguments ask for before them."""
    given = list(CALLBACKS.read(callbacks) or ())
    return [EarlyStopping(patience, maximize=maximize), *given] if patience else given
