"""Cross-validation on one set of bins: a fold gives the other rows a weight of 0."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from boostcore.callback import EvaluationMonitor
from boostcore.common.handle import record_of
from boostcore.common.types import Floats
from boostcore.data.dataset import Dataset
from boostcore.data.training_data import TrainingData
from boostcore.objectives.base import Targets
from boostcore.parameters.declarations import refuse_arguments
from boostcore.parameters.domains import Flag, Integer, Level, Words
from boostcore.training.loop import Run, run_rounds
from boostcore.training.progress import progress_bars
from boostcore.xgboost import parameters, refusals
from boostcore.xgboost.checks.labels import read_targets
from boostcore.xgboost.fitting import make_learner, start_run
from boostcore.xgboost.plain import training


def cv(
    params: Mapping[str, Any] | Iterable[tuple[str, Any]],
    dtrain: Dataset,
    num_boost_round: int = 10,
    nfold: int = 3,
    stratified: bool = False,
    folds: Any = None,
    metrics: str | Sequence[str] = (),
    obj: Callable[..., Any] | None = None,
    *,
    maximize: bool | None = None,
    early_stopping_rounds: int | None = None,
    as_pandas: bool = True,
    verbose_eval: bool | int | None = None,
    show_stdv: bool = True,
    seed: int = 0,
    callbacks: Sequence[Any] | None = None,
    shuffle: bool = True,
    custom_metric: Callable[..., Any] | None = None,
    groups: Any = None,
    **unsupported: Any,
) -> Any:
    """Cross-validate each round. All folds advance together, and the rows are binned once.

    Parameters
    ----------
    params, dtrain, num_boost_round, obj, maximize, callbacks, custom_metric
        As for `train`.
    nfold : int, default=3
        The number of folds. Queries are kept whole.
    stratified : bool, default=False
        Whether each fold has the same shares of the labels.
    folds : scikit-learn splitter, or iterable of (training rows, test rows), optional
        Takes the place of ``nfold``, ``stratified``, ``seed`` and ``shuffle``.
    metrics : str or list of str
        Takes the place of ``params["eval_metric"]``.
    early_stopping_rounds : int, optional
        Stop once the mean of the last metric on the test rows has not improved for this many
        rounds. The result ends at the best round.
    as_pandas : bool, default=True
        Return a DataFrame, if pandas is installed.
    verbose_eval : bool or int, optional
        An integer n prints the scores of every n-th round, True those of all, and False nothing. By
        default a bar appears in a terminal or a notebook after two seconds.
    show_stdv : bool, default=True
        Whether printed scores include the standard deviation.
    seed : int, default=0
        The seed of the folds.
    shuffle : bool, default=True
        Whether the rows are shuffled before they are split.
    groups : array-like of shape (rows,), optional
        For a splitter such as ``GroupKFold``; by default, the Dataset's queries.
    **unsupported
        XGBoost's other arguments raise an error that says what to use instead.

    Returns
    -------
    DataFrame, or dict of lists
        A row for each round, and the columns ``train-rmse-mean``, ``train-rmse-std``,
        ``test-rmse-mean`` and ``test-rmse-std``, or the like for each metric.
    """
    refuse_arguments(cv, unsupported, refusals.CV_ARGUMENTS)
    options = training.read_options(params, dtrain, obj, custom_metric)
    options.eval_metric = Words().read("metrics", metrics or ()) or options.eval_metric
    n_rounds = training.NUM_BOOST_ROUND.read(num_boost_round)
    patience = parameters.EARLY_STOPPING_ROUNDS.read(early_stopping_rounds)
    chosen = training.read_callbacks(callbacks, patience, maximize)
    if verbose_eval is None:
        chosen += progress_bars(None)
    elif period := Level().read("verbose_eval", verbose_eval):
        chosen.append(EvaluationMonitor(period=period, show_stdv=show_stdv))
    data = record_of(dtrain)
    targets = read_targets(data, options)
    if groups is None and data.queries is not None:
        groups = data.queries.numbers
    if folds is None:
        splits = _own_splits(targets, groups, nfold, stratified, shuffle, seed)
    elif hasattr(folds, "split") and not isinstance(folds, str):
        splits = folds.split(np.empty((dtrain.n_rows, 0)), targets.values, groups)
    else:
        splits = folds

    learners, custom = [], [] if custom_metric is None else [custom_metric]
    for number, parts in enumerate(read_folds(splits)):
        inside, outside = (replace(targets, weights=_weights(it, data, number)) for it in parts)
        learners.append(
            make_learner(options, data, inside, chosen, test_rows=outside, loss=obj, metrics=custom)
        )
    run = run_rounds(start_run(options, learners, n_rounds, is_cv=True), chosen)
    built_in = {metric.name for metric in learners[0].settings.metrics}
    stop = None if run.best_round is None else run.best_round + 1
    return score_table(run, stop, built_in, Flag().read("as_pandas", as_pandas))


def _own_splits(
    targets: Targets, groups: Any, nfold: Any, stratified: Any, shuffle: Any, seed: Any
) -> Any:
    from sklearn import model_selection

    nfold, seed = Integer(2).read("nfold", nfold), Integer(0, 2**32 - 1).read("seed", seed)
    kinds = {
        (False, False): model_selection.KFold,
        (True, False): model_selection.StratifiedKFold,
        (False, True): model_selection.GroupKFold,
        (True, True): model_selection.StratifiedGroupKFold,
    }
    shuffle = Flag().read("shuffle", shuffle)
    kind = kinds[Flag().read("stratified", stratified), groups is not None]
    splitter = kind(nfold, shuffle=shuffle, random_state=seed if shuffle else None)
    return splitter.split(np.empty((len(targets.values), 0)), targets.values, groups)


def read_folds(splits: Any) -> list[tuple[Any, Any]]:
    """Return the training rows and the test rows of each fold."""
    pairs = list(splits) if isinstance(splits, Iterable) else []
    if not pairs or not all(isinstance(it, tuple | list) and len(it) == 2 for it in pairs):
        raise TypeError("folds must be a splitter, or a list of (training rows, test rows) pairs")
    return pairs


def _weights(rows: Any, data: TrainingData, fold: int) -> Floats:
    """Weigh each row by how often a fold lists it."""
    positions, n_rows = np.asarray(rows), data.n_rows
    if positions.dtype == bool and positions.shape == (n_rows,):
        positions = np.flatnonzero(positions)
    are_positions = positions.ndim == 1 and positions.dtype.kind in "iu" and len(positions)
    if not are_positions or not 0 <= positions.min() <= positions.max() < n_rows:
        raise ValueError(f"both parts of fold {fold} must list rows from 0 to {n_rows - 1}")
    weights = np.bincount(positions.astype(np.intp), minlength=n_rows).astype(np.float64)
    queries = data.queries
    if queries is not None and (weights != queries.firsts(weights)[queries.numbers]).any():
        raise ValueError(f"fold {fold} cuts a query in two; use a splitter such as GroupKFold")
    if data.weights is not None:
        weights *= data.weights
    if not weights.any():
        raise ValueError(f"a part of fold {fold} has only rows of weight 0")
    return weights


def score_table(run: Run, stop: int | None, built_in: set[str], as_pandas: bool) -> Any:
    """Return the means and deviations of the rounds before ``stop``."""
    log = run.log
    # As in XGBoost, custom metrics follow the built-in ones of both parts.
    keys = [(name, metric) for name in log for metric in log[name]]
    columns = {
        f"{name}-{metric}-{statistic}": [pair[place] for pair in log[name][metric][:stop]]
        for name, metric in sorted(keys, key=lambda key: key[1] not in built_in)
        for place, statistic in enumerate(("mean", "std"))
    }
    if not as_pandas:
        return columns
    try:
        import pandas as pd
    except ImportError:
        return columns
    return pd.DataFrame(columns)
