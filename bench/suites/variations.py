"""One option at a time, to show that none of them makes a fit much slower."""

from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from bench import workloads
from bench.contenders import BOOSTCORE, XGBOOST, Contender, Settings
from bench.workloads import DENSE_FEATURES, SEED, Data

MISSING_SHARE = 0.1
OPTIONS: dict[str, dict[str, Any]] = {
    "weights": {"weighted": True},
    "subsample": {"subsample": 0.5},
    "colsample": {"colsample_bytree": 0.7, "colsample_bynode": 0.7},
    "monotone": {"monotone_constraints": (1, -1) + (0,) * (DENSE_FEATURES - 2)},
    "interaction": {"interaction_constraints": str([[*range(20)], [*range(8, DENSE_FEATURES)]])},
    "min_child_weight": {"min_child_weight": 100},
    "max_delta_step": {"max_delta_step": 0.5, "reg_alpha": 1},
}


def pair_with(options: dict[str, Any]) -> tuple[Contender, ...]:
    """Return boostcore and XGBoost with these further parameters."""
    return tuple(
        replace(each, builder=partial(_build, each, **options)) for each in (BOOSTCORE, XGBOOST)
    )


def _build(
    plain: Contender,
    library: Any,
    data: Data,
    settings: Settings,
    threads: int,
    weighted: bool = False,
    **options: Any,
) -> Any:
    estimator = plain.builder(library, data, settings, threads).set_params(**options)
    if weighted:
        weights = np.random.default_rng(SEED).exponential(size=len(data.y_train))
        return SimpleNamespace(
            fit=partial(estimator.fit, sample_weight=weights), predict_proba=estimator.predict_proba
        )
    return estimator


def dense_with_gaps(rows: int) -> Data:
    """The dense workload, with a tenth of its cells missing."""
    data, random = workloads.dense(rows), np.random.default_rng(SEED + 1)
    for X in (data.X_train, data.X_test):
        X[random.random(X.shape, dtype=np.float32) < MISSING_SHARE] = np.nan
    return data
