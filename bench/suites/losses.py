"""Objectives beyond squared error and log loss: their data, estimators and held-out losses."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.contenders import BOOSTCORE, LEARNING_RATE, XGBOOST, Contender, Settings
from bench.trials import Sample, Trial, seconds_for
from bench.workloads import Data, read_frame, shuffle_and_split

QUANTILES = (0.05, 0.5, 0.95)
TWEEDIE_POWER = 1.5
FOLDS = 5
SHUFFLES = 5  # from one shuffle to the next, the gap between two equal rankers moves by over 1%
NDCG_DEPTH = 10
OPTIONS: dict[str, dict[str, Any]] = {
    "count:poisson": {},
    "reg:tweedie": {"tweedie_variance_power": TWEEDIE_POWER},
    "reg:quantileerror": {"quantile_alpha": np.array(QUANTILES)},
    "rank:ndcg": {},
}
# What a frame's index may hold, and the argument of `fit` that takes it.
ARGUMENTS = {"weight": "sample_weight", "qid": "qid"}


@dataclass(frozen=True, eq=False)
class Problem(Data):
    """Data whose ``task`` is an objective, and whose frames are indexed by weight or query."""

    def head(self, rows: int) -> "Problem":
        """Keep the first rows of each part."""
        train, test = self.X_train.head(rows), self.X_test.head(rows)
        return Problem(self.task, train, self.y_train[:rows], test, self.y_test[:rows])

    def splits(self) -> Iterator["Problem"]:
        """Yield itself or, since queries are few, each fold of several shuffles of them."""
        X, y = self.X_train, self.y_train
        if X.index.name != "qid" or X.index.nunique() < FOLDS:
            yield self
            return
        queries, numbers = np.unique(X.index, return_inverse=True)
        for shuffle in range(SHUFFLES):
            folds = np.random.default_rng(shuffle).permutation(len(queries))[numbers] % FOLDS
            for test in (folds == fold for fold in range(FOLDS)):
                yield Problem(self.task, X[~test], y[~test], X[test], y[test])

    def fitter(self, estimator: Any) -> Callable[[], Any]:
        """Return the call that trains an estimator."""
        return partial(estimator.fit, self.X_train, self.y_train, **_arguments(self.X_train))

    def loss(self, estimator: Any) -> float:
        """Return scikit-learn's mean deviance or pinball loss, or 1 - NDCG."""
        from sklearn import metrics

        X, arguments = self.X_test, _arguments(self.X_test)
        y, predictions = self.y_test, np.asarray(estimator.predict(X), np.float64)
        if self.task == "rank:ndcg":
            queries = (arguments["qid"] == query for query in np.unique(arguments["qid"]))
            scores = [metrics.ndcg_score([y[q]], [predictions[q]], k=NDCG_DEPTH) for q in queries]
            return 1 - float(np.mean(scores))
        if self.task == "reg:quantileerror":
            pairs = zip(predictions.T, QUANTILES, strict=True)
            return float(np.mean([metrics.mean_pinball_loss(y, p, alpha=a) for p, a in pairs]))
        power = OPTIONS[self.task].get("tweedie_variance_power", 1)
        return float(metrics.mean_tweedie_deviance(y, predictions, power=power, **arguments))


def claim_frequency(folder: Path | str) -> Data:
    """542,392 x 9; claims a year, weighted by exposure."""
    return _held_out("count:poisson", folder, "fremtpl2_freq")


def pure_premium(folder: Path | str) -> Data:
    """542,392 x 9; the amount claimed a year, weighted by exposure."""
    return _held_out("reg:tweedie", folder, "fremtpl2_premium")


def diamonds(folder: Path | str) -> Data:
    """43,152 x 9; prices."""
    return _held_out("reg:quantileerror", folder, "diamonds")


def cranfield(folder: Path | str) -> Data:
    """21,700 x 46; 217 queries of 100 documents, each of them relevant or not."""
    X, y = read_frame(folder, "cranfield")
    X = X.set_index("qid")
    return Problem("rank:ndcg", X, y, X, y)


def fit_time(contender: Contender, data: Data, settings: Settings, threads: int) -> Trial:
    """Seconds for ``fit`` and the held-out loss, both averaged over the splits."""
    assert isinstance(data, Problem)
    splits = list(data.splits())
    splits[0].fitter(contender.build(data, replace(settings, rounds=1), threads))()

    def sample(split: Problem) -> Sample:
        estimator = contender.build(split, settings, threads)
        return Sample(seconds_for(split.fitter(estimator)), split.loss(estimator))

    return lambda: Sample(*np.mean([sample(split) for split in splits], axis=0).tolist())


def _held_out(objective: str, folder: Path | str, name: str) -> Problem:
    data = shuffle_and_split(objective, *read_frame(folder, name))
    train, test = (
        X.set_index("weight") if "weight" in X else X for X in (data.X_train, data.X_test)
    )
    return Problem(objective, train, data.y_train, test, data.y_test)


def _arguments(frame: Any) -> dict[str, np.ndarray]:
    name = frame.index.name
    return {ARGUMENTS[name]: frame.index.to_numpy()} if name else {}


def _estimator(library: Any, data: Data, settings: Settings, threads: int) -> Any:
    estimator = library.XGBRanker if data.task.startswith("rank:") else library.XGBRegressor
    return estimator(
        objective=data.task,
        n_estimators=settings.rounds,
        max_depth=settings.depth,
        learning_rate=LEARNING_RATE,
        enable_categorical=True,
        n_jobs=threads,
        **OPTIONS[data.task],
    )


CONTENDERS = (replace(BOOSTCORE, builder=_estimator), replace(XGBOOST, builder=_estimator))
