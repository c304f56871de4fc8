"""SHAP trials. Both libraries explain the same trees: XGBoost trains them and boostcore imports."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from bench.contenders import XGBOOST, Contender, Settings
from bench.trials import Sample, Trial, fit_once, seconds_for
from bench.workloads import Data


def shap_time(
    contender: Contender,
    data: Data,
    settings: Settings,
    threads: int,
    *,
    rows: int,
    calls: int = 1,
    interactions: bool = False,
) -> Trial:
    """Mean seconds to explain ``rows`` held-out rows, other ones in each of ``calls`` calls."""
    estimator, loss = fit_once(XGBOOST, data, settings, threads)
    booster, X = estimator.get_booster(), data.X_test
    batches = [X[start : start + rows] for start in range(0, X.shape[0], rows)[:calls]]
    explain: Callable[[Any], object]
    if contender is XGBOOST:
        # Its input is prepared outside the reading, while ours is read within it.
        prepare = import_module("xgboost").DMatrix
        batches = [prepare(batch, enable_categorical=True) for batch in batches]
        kind = "pred_interactions" if interactions else "pred_contribs"
        explain = partial(booster.predict, **{kind: True})
    else:
        model = import_module("boostcore.interop").from_xgboost(booster)
        method = model.shap_interaction_values if interactions else model.shap_values
        explain = partial(method, n_jobs=threads)
    if calls > 1:
        explain(batches[0])  # a service has answered before

    def explain_each() -> None:
        for batch in batches:
            explain(batch)

    return lambda: Sample(seconds_for(explain_each) / len(batches), loss)
