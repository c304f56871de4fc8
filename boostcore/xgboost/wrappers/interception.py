"""Lets a tool watch an estimator's fit by wrapping ``xgboost.sklearn.train``, as MLflow does.

XGBoost's estimators call that function, and ours have no need to. So a fit passes through it only
while something else stands in its place.
"""

import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from boostcore.xgboost import training
from boostcore.xgboost.booster.booster import Booster, Params
from boostcore.xgboost.matrix.dmatrix import DMatrix

# It fits the estimator with these callbacks as well as its own.
Perform = Callable[[Sequence[Any]], Any]


class Request(DMatrix):
    """An estimator's rows as the tool sees them, and the fit that is waiting for them."""

    perform: Perform


def train(
    params: Params,
    dtrain: DMatrix,
    num_boost_round: int = 10,
    *others: Any,
    early_stopping_rounds: int | None = None,
    callbacks: Sequence[Any] | None = None,
    **options: Any,
) -> Booster:
    """Do what `boostcore.xgboost.train` does, or carry out an estimator's fit."""
    if isinstance(dtrain, Request):
        booster: Booster = dtrain.perform(callbacks or ()).get_booster()
        return booster
    options |= {"early_stopping_rounds": early_stopping_rounds, "callbacks": callbacks}
    return training.train(params, dtrain, num_boost_round, *others, **options)


def perform_in_view(estimator: Any, X: Any, y: Any, perform: Perform) -> None:
    """Fit an estimator, by way of the tool's function if there is one."""
    wrapped = getattr(sys.modules.get("boostcore.xgboost.sklearn"), "train", train)
    request = None
    if wrapped is not train:
        # An estimator takes tables and labels that no DMatrix does.
        with suppress(TypeError, ValueError):
            request = Request(X)
            request.set_label(y)
    if request is None:
        perform(())
        return
    request.perform = perform
    params, n_rounds = estimator.get_xgb_params(), estimator.get_num_boosting_rounds()
    patience = estimator.early_stopping_rounds
    wrapped(params, request, n_rounds, early_stopping_rounds=patience, callbacks=None)
