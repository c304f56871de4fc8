"""A fit that calls the user's functions, which could change its inputs in place between rounds.

Such a fit copies whatever it will read again. Other fits copy nothing.
"""

from dataclasses import replace

from boostcore.data.snapshots import copy_values
from boostcore.data.training_data import TrainingData
from boostcore.engine.base.matrix import private_copy
from boostcore.learners.newton.learner import NewtonLearner
from boostcore.learners.newton.settings import BoosterSettings, TreeBoosterSettings
from boostcore.learners.newton.tree_booster import TreeBooster
from boostcore.objectives.base import Targets
from boostcore.training.evaluation import ValidationSet


def isolate_targets(data: TrainingData, targets: Targets) -> Targets:
    """Return targets that are in memory of their own. This comes before the objective is made."""
    if not data.is_borrowed:
        return targets
    data.detach(table=False)
    values, weights = (copy_values(it, data.n_rows) for it in (targets.values, targets.weights))
    return replace(targets, values=values, weights=weights)


def isolate_validation_set(data: TrainingData, given: ValidationSet) -> ValidationSet:
    """Return a copy of a validation set."""
    features, n_rows = given.features, given.features.n_rows
    return replace(
        given,
        features=features if features is data.source else private_copy(features.by_rows()),
        labels=copy_values(given.labels, n_rows),
        weights=copy_values(given.weights, n_rows),
        base_margin=copy_values(given.base_margin, n_rows),
    )


def isolate_table(data: TrainingData, booster: BoosterSettings) -> None:
    """Copy the table, unless its bins can stand in for a copy. Then `bin_now` must follow."""
    if not isinstance(booster, TreeBoosterSettings) or booster.method != "hist" or booster.dropout:
        data.detach(table=True)


def bin_now(learner: NewtonLearner) -> None:
    """Read the table before the first callback, and not in the first round."""
    if isinstance(learner.booster, TreeBooster):
        _ = learner.booster.builder
