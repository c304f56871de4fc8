"""The libraries whose defaults are compared, and one measured fit of any of them."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bench.workloads import SEED, Data

COVERAGE = 0.9
WARM_UP_ROWS = 300

Reading = dict[str, float]
Results = dict[str, dict[str, Reading]]  # by table, and then by contender


class Run(NamedTuple):
    """What the command line asks of a suite. ``tables`` narrows it, if any are named."""

    folder: Path
    entrants: dict[str, "Entrant"]
    threads: int = 1
    clock: Callable[[], float] = time.perf_counter
    tables: tuple[str, ...] = ()
    rows: int | None = None
    splits: int | None = None

    def wants(self, table: str) -> bool:
        return table in self.tables or not self.tables


@dataclass(frozen=True)
class Entrant:
    """A library's estimators, by the start of their names, and what they must be told."""

    module: str
    prefix: str
    threads: str = "n_jobs"
    parameters: dict[str, Any] = field(default_factory=dict)
    # Whether categories are text without gaps, whose positions `fit` is given.
    lists_categories: bool = False

    def fit(self, data: Data, run: Run) -> tuple[Any, Data, float]:
        """Return a fitted estimator, the data as it reads them, and the seconds of the fit."""
        role = "Regressor" if data.task == "regression" else "Classifier"
        kind = getattr(import_module(self.module), self.prefix + role)
        estimator = kind(random_state=SEED, **{self.threads: run.threads}, **self.parameters)
        data, arguments = self._convert(data)
        if self.module == "chimeraboost":  # It compiles its kernels on first use.
            first = data.head(WARM_UP_ROWS)
            kind().fit(first.X_train, first.y_train, **arguments)
        start = run.clock()
        estimator.fit(data.X_train, data.y_train, **arguments)
        return estimator, data, run.clock() - start

    def measure(self, data: Data, run: Run) -> Reading:
        """Fit once, and return the seconds, the held-out loss and any intervals' coverage."""
        estimator, data, seconds = self.fit(data, run)
        reading = {"seconds": seconds, "loss": data.loss(estimator)}
        if self.module == "boostcore" and data.task == "regression":
            low, high = estimator.predict_interval(data.X_test, COVERAGE).T
            reading["coverage"] = float(np.mean((low <= data.y_test) & (data.y_test <= high)))
        return reading

    def _convert(self, data: Data) -> tuple[Data, dict[str, Any]]:
        """Give a peer the least that it needs: dates as numbers, and texts as categories."""
        if self.module == "boostcore" or isinstance(data.X_train, np.ndarray):
            return data, {}
        X_train, X_test, positions = data.X_train.copy(), data.X_test.copy(), []
        for name in X_train.select_dtypes(exclude=["number", "bool"]):
            kind = X_train[name].astype("category").dtype
            for X in (X_train, X_test):
                if X[name].dtype.kind == "M":
                    X[name] = X[name].astype("int64").where(X[name].notna())
                elif self.lists_categories:
                    X[name] = X[name].astype(object).fillna("missing")
                else:
                    X[name] = X[name].where(X[name].isin(kind.categories)).astype(kind)
            if X_train[name].dtype.kind == "O":
                positions.append(X_train.columns.get_loc(name))
        arguments = {"cat_features": positions} if self.lists_categories and positions else {}
        return replace(data, X_train=X_train, X_test=X_test), arguments


OURS = Entrant("boostcore", "Boost")
QUIET_CATBOOST = {"verbose": 0, "allow_writing_files": False}
ENTRANTS = {
    "catboost": Entrant("catboost", "CatBoost", "thread_count", QUIET_CATBOOST, True),
    "boostcore": OURS,
    "chimeraboost": Entrant("chimeraboost", "ChimeraBoost", "thread_count", {}, True),
    "lightgbm": Entrant("lightgbm", "LGBM", parameters={"verbose": -1}),
    "xgboost": Entrant("xgboost", "XGB", parameters={"enable_categorical": True}),
}
