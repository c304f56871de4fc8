"""The way from checked parameters to a model, which `train`, `cv` and the estimators share.

The options here have been through `with_defaults`.
"""

import functools
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, NamedTuple, Protocol

from boostcore.callback import saved_states
from boostcore.common.handle import record_of
from boostcore.common.messages import rewording, warn
from boostcore.common.types import Floats
from boostcore.data.row_sample import RowSample
from boostcore.data.source import MemorySource
from boostcore.data.training_data import TrainingData
from boostcore.engine.base.trees import Trees
from boostcore.engine.grow.settings import TreeSettings
from boostcore.interop import from_xgboost
from boostcore.learners.newton import checkpoints, isolation, warm_start
from boostcore.learners.newton.learner import NewtonLearner
from boostcore.model import container, storage
from boostcore.model.card.card import Card, card_of_fit
from boostcore.model.card.values import recorded
from boostcore.model.ensemble import Ensemble
from boostcore.model.model import find_ensemble
from boostcore.objectives.base import Targets
from boostcore.training.custom import LossFunction, MetricFunction, calls_user
from boostcore.training.evaluation import ValidationSet
from boostcore.training.loop import Learner, Run, run_rounds
from boostcore.training.progress import warn_once_if_serial
from boostcore.xgboost.checks import diagnosis
from boostcore.xgboost.translation import WORDING, translate, tree_settings


class BoostingLearner(Learner, Protocol):
    """A `NewtonLearner`, or the client of one that runs on a cluster."""

    best: Callable[[], Ensemble]

    @property
    def start_response(self) -> Floats: ...

    @property
    def total_weight(self) -> float: ...

    def can_split(self, tree: TreeSettings) -> bool: ...


class Outcome(NamedTuple):
    """A model and the record of its training.

    ``intercept`` is the ``base_score`` that trees start from, or a linear model's raw score at 0.
    """

    model: Ensemble
    intercept: Floats
    run: Run


def read_model(source: Any) -> Ensemble | None:
    """Return the model that ``xgb_model`` stands for."""
    if source is None:
        return None
    if (model := find_ensemble(source)) is not None:
        return model
    library = type(source).__module__.partition(".")[0]
    if isinstance(source, str | os.PathLike):
        with open(source, "rb") as file:
            if file.read(len(container.MAGIC)) == container.MAGIC:
                return storage.read_file(source)
    elif (
        not isinstance(source, bytes | bytearray)
        and not hasattr(source, "save_raw")
        and library != "xgboost"
    ):
        raise TypeError(
            f"xgb_model is a {type(source).__name__}; pass a Model, a fitted estimator or a path"
        )
    return record_of(from_xgboost(source))


@rewording(WORDING)
def as_read_before(
    data: TrainingData, previous: Ensemble | None, callbacks: Sequence[Any]
) -> tuple[TrainingData, Ensemble | None]:
    """Return the rows and the model to go on from, as a checkpoint or that model reads them."""
    for state in saved_states(callbacks):
        if read := checkpoints.as_read_by(state, data, previous):
            return read
    return data if previous is None else warm_start.as_read_by(previous, data), previous


def is_revision(options: SimpleNamespace) -> bool:
    """Tell whether a fit refreshes or prunes old trees, and grows none."""
    return hasattr(options, "revision")


@rewording(WORDING)
def make_learner(
    options: SimpleNamespace,
    data: TrainingData,
    targets: Targets,
    callbacks: Sequence[Any],
    *,
    validation_sets: Sequence[ValidationSet] = (),
    test_rows: Targets | None = None,
    previous: Ensemble | None = None,
    loss: LossFunction | None = None,
    metrics: Sequence[MetricFunction] = (),
    revised: Ensemble | None = None,
    trained_with: str | None = None,
) -> NewtonLearner:
    """Set a fit up. With ``test_rows``, it is a fold of cross-validation that scores both parts.

    Under ``process_type="update"``, it takes over the trees of ``previous``. If some rounds of that
    are done, ``previous`` has those, and ``revised`` is the model that they came from. The models
    have a card if ``trained_with`` names the caller.
    """
    if not is_revision(options):
        revised = None
    elif revised is None:
        if previous is None or not previous.n_trees:
            raise ValueError("process_type='update' needs a model with trees; pass it as xgb_model")
        revised, previous = previous, replace(previous, trees=Trees.empty())
    if is_exposed := calls_user(callbacks, loss, *metrics):
        targets = isolation.isolate_targets(data, targets)
        validation_sets = [isolation.isolate_validation_set(data, it) for it in validation_sets]
    settings, objective = translate(options, data, targets, previous, loss, metrics, revised)
    if is_exposed:
        isolation.isolate_table(data, settings.booster)
    learner = NewtonLearner(settings, objective, data, targets, previous, test_rows is not None)
    for validation in validation_sets:
        learner.watch(validation)
    if test_rows is not None:
        learner.watch_own_rows("train", targets)
        learner.watch_own_rows("test", test_rows)
    # Batches give their sample in the passes that bin them.
    if is_exposed or not isinstance(data.source, MemorySource):
        isolation.bin_now(learner)
    if trained_with is not None:
        learner.attach(card_of(trained_with, options, data.sample(), loss))
    return learner


def card_of(
    trained_with: str,
    options: SimpleNamespace,
    sample: RowSample | None,
    loss: LossFunction | None = None,
) -> Card:
    """Return the card of a fit."""
    return card_of_fit(trained_with, vars(options) | ({"obj": "custom"} if loss else {}), sample)


def announce_hardware(options: SimpleNamespace) -> None:
    """Say, once in a process, if a fit does not get the processors that it asks for."""
    if options.verbosity and options.n_jobs != 1:
        warn_once_if_serial()
    if options.verbosity and options.device != "cpu":
        _warn_once_of_device()


@functools.cache
def _warn_once_of_device() -> None:
    warn("A GPU was asked for, but boostcore runs on the CPU. Set its threads with n_jobs.")


def start_run(
    options: SimpleNamespace, learners: Sequence[Learner], n_rounds: int, is_cv: bool = False
) -> Run:
    """Return the record of a fit that is about to begin."""
    announce_hardware(options)
    return Run(learners, n_rounds, options.learning_rate, is_cv)


def boost(
    options: SimpleNamespace, learner: BoostingLearner, n_rounds: int, callbacks: Sequence[Any]
) -> Outcome:
    """Train to the end, and warn if the parameters kept the trees from learning."""
    run = run_rounds(start_run(options, [learner], n_rounds), callbacks)
    model = learner.latest()
    if run.best_round is not None:
        chosen = {"best_iteration": run.best_iteration, "best_score": recorded(run.best_score)}
        model = learner.best().with_card(replace(model.card, chosen=chosen))
    if model.coefficients is not None:
        return Outcome(model, model.base_score.copy(), run)
    if run.n_rounds and not run.was_interrupted:
        diagnose(options, learner, model)
    return Outcome(model, learner.start_response, run)


def diagnose(options: SimpleNamespace, learner: BoostingLearner, model: Ensemble) -> None:
    """Warn if the parameters kept the trees of a finished fit from learning."""

    def can_split(other: SimpleNamespace) -> bool:
        return learner.can_split(tree_settings(other, model.schema, model.n_outputs))

    if not options.verbosity or model.coefficients is not None or is_revision(options):
        return
    if _has_split(model) or _has_split(learner.latest()):
        diagnosis.warn_if_smothered(options.reg_lambda, learner.total_weight)
    else:
        diagnosis.warn_if_blocked(options, can_split, learner.total_weight)


def _has_split(model: Ensemble) -> bool:
    return len(model.trees.nodes) > model.n_trees
