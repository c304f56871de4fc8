"""A fit that calls the user's functions, which could change its inputs in place between rounds.

Such a fit copies whatever it will read again. Other fits copy nothing.
"""

from collections.abc import Sequence
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

from boostcore.data.dataset import BorrowedDataset, Dataset
from boostcore.data.snapshots import copy_values
from boostcore.engine.base.matrix import private_copy
from boostcore.learners.newton.learner import Fit
from boostcore.learners.newton.tree_booster import NewtonBooster
from boostcore.objectives.base import Targets
from boostcore.training.evaluation import ValidationSet


def calls_user(callbacks: Sequence[Any], *functions: Any) -> bool:
    """Tell whether any of these callbacks, or a function that is not None, is the user's own."""
    return any(it is not None for it in functions) or any(map(_is_users, callbacks))


def isolate(
    options: SimpleNamespace,
    dataset: Dataset,
    targets: Targets,
    validation_sets: Sequence[ValidationSet] = (),
) -> tuple[Targets, list[ValidationSet]]:
    """Detach the dataset from its inputs, and return the like of the other arguments.

    The bins stand in for a copy of the table where they can, so `bin_now` must follow.
    """
    given = dataset._matrix
    dataset._detach(table=not _reads_only_bins(options))
    sets = [
        replace(
            it,
            matrix=dataset._matrix if it.matrix is given else private_copy(it.matrix.by_rows()),
            labels=copy_values(it.labels, it.matrix.n_rows),
            weights=copy_values(it.weights, it.matrix.n_rows),
            base_margin=copy_values(it.base_margin, it.matrix.n_rows),
        )
        for it in validation_sets
    ]
    if isinstance(dataset, BorrowedDataset):
        values, weights = (
            copy_values(it, dataset.n_rows) for it in (targets.values, targets.weights)
        )
        targets = replace(targets, values=values, weights=weights)
    return targets, sets


def bin_now(fit: Fit) -> None:
    """Read the table before the first callback, and not in the first round."""
    if isinstance(fit.booster, NewtonBooster):
        _ = fit.booster._main_builder


def _reads_only_bins(options: SimpleNamespace) -> bool:
    drops_trees = options.rate_drop or options.one_drop
    is_binned = options.booster != "gblinear" and options.tree_method in ("auto", "hist")
    return is_binned and not drops_trees


def _is_users(callback: Any) -> bool:
    if not type(callback).__module__.startswith("boostcore."):
        return True
    return any(callable(it) and it is not print for it in vars(callback).values())
