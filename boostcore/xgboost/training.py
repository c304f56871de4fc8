"""XGBoost's `train` and `cv`, which work on a `DMatrix` and with a `Booster`."""

from collections.abc import Callable, Iterable, MutableMapping, Sequence
from typing import Any

import numpy as np

from boostcore.common.handle import record_of
from boostcore.parameters.declarations import refuse_arguments
from boostcore.parameters.domains import Words
from boostcore.training.loop import Run, run_rounds
from boostcore.xgboost import refusals
from boostcore.xgboost.booster.booster import Booster, Params
from boostcore.xgboost.booster.driving import BoosterRounds, Relay, list_callbacks
from boostcore.xgboost.booster.evaluation import read_evals, rows_of
from boostcore.xgboost.booster.folds import CVPack, PackedBooster, split_rows
from boostcore.xgboost.checks.leniency import as_dict
from boostcore.xgboost.fitting import diagnose
from boostcore.xgboost.matrix.dmatrix import DMatrix
from boostcore.xgboost.plain.cross_validation import score_table
from boostcore.xgboost.plain.training import NUM_BOOST_ROUND

__all__ = ["CVPack", "cv", "train"]


def train(
    params: Params,
    dtrain: DMatrix,
    num_boost_round: int = 10,
    evals: Iterable[tuple[DMatrix, str]] | None = None,
    obj: Callable[..., Any] | None = None,
    *,
    maximize: bool | None = None,
    early_stopping_rounds: int | None = None,
    evals_result: MutableMapping[str, Any] | None = None,
    verbose_eval: bool | int | None = True,
    xgb_model: Any = None,
    callbacks: Sequence[Any] | None = None,
    custom_metric: Callable[..., Any] | None = None,
    **unsupported: Any,
) -> Booster:
    """Train a booster.

    Parameters
    ----------
    params : dict, or list of (name, value)
        XGBoost's parameters. A name that means nothing here gives a warning.
    dtrain : DMatrix
    num_boost_round : int, default=10
        The most rounds to add.
    evals : list of (DMatrix, name), optional
        Sets to score after each round.
    obj : callable, optional
        ``obj(raw_scores, dtrain)`` returns the gradients and hessians of a custom loss.
    maximize : bool, optional
        Whether early stopping seeks a high score. By default, the metric's name says.
    early_stopping_rounds : int, optional
        Stop once the last metric on the last set has not improved for this many rounds. The
        booster keeps all its rounds, and has ``best_iteration`` and ``best_score``.
    evals_result : dict, optional
        It receives each round's score, by set and then by metric.
    verbose_eval : bool or int, default=True
        True prints the scores of every round, and an integer n those of every n-th.
    xgb_model : Booster, path, bytearray, Model or fitted estimator, optional
        A model to add the rounds to. It is left as it is.
    callbacks : list of boostcore.xgboost.callback.TrainingCallback, optional
    custom_metric : callable, optional
        ``custom_metric(predictions, data)`` returns (name, score), or a list of them. With ``obj``
        it gets raw scores.
    **unsupported
        An argument that XGBoost has removed raises an error that says what to use instead.

    Returns
    -------
    Booster

    Examples
    --------
    >>> import boostcore.xgboost as xgb
    >>> rows = xgb.DMatrix([[0.0], [1.0], [2.0], [3.0]], [0.0, 0.0, 4.0, 4.0])
    >>> xgb.train({"eta": 1, "lambda": 0}, rows, 1).predict(rows)
    array([0., 0., 4., 4.])
    """
    refuse_arguments(train, unsupported, refusals.TRAIN_ARGUMENTS)
    n_rounds, pairs = NUM_BOOST_ROUND.read(num_boost_round), read_evals(evals)
    chosen = list_callbacks(callbacks, verbose_eval, early_stopping_rounds, maximize)
    booster = Booster(params, [dtrain, *(data for data, _ in pairs)], xgb_model)
    if n_rounds:  # What an earlier fit found best says nothing of the longer model.
        booster.set_attr(best_iteration=None, best_score=None)
    rounds = BoosterRounds(booster, dtrain, pairs, obj, custom_metric)
    rounds.begin()
    relay = Relay(chosen, booster, rounds)
    run = run_rounds(Run([rounds], n_rounds), [relay])
    fit = record_of(rounds.booster).fit
    if fit is not None and fit.n_rounds and obj is None:
        diagnose(fit.options, fit.learner, fit.learner.latest())
    if evals_result is not None:
        evals_result.update(run.history)
    rounds.booster.reset()
    return relay.model.reset()


def cv(
    params: Params,
    dtrain: DMatrix,
    num_boost_round: int = 10,
    nfold: int = 3,
    stratified: bool = False,
    folds: Any = None,
    metrics: str | Iterable[str] = (),
    obj: Callable[..., Any] | None = None,
    *,
    maximize: bool | None = None,
    early_stopping_rounds: int | None = None,
    fpreproc: Callable[..., Any] | None = None,
    as_pandas: bool = True,
    verbose_eval: bool | int | None = None,
    show_stdv: bool = True,
    seed: int = 0,
    callbacks: Sequence[Any] | None = None,
    shuffle: bool = True,
    custom_metric: Callable[..., Any] | None = None,
    **unsupported: Any,
) -> Any:
    """Cross-validate each round, on the folds that XGBoost would make.

    Parameters
    ----------
    params, dtrain, num_boost_round, obj, maximize, callbacks, custom_metric, **unsupported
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
        rounds. The result then ends at the best round.
    fpreproc : callable, optional
        ``fpreproc(dtrain, dtest, params)`` returns those three as one fold is to use them.
    as_pandas : bool, default=True
        Return a DataFrame, if pandas is installed.
    verbose_eval : bool or int, optional
        True prints the scores of every round, and an integer n those of every n-th.
    show_stdv : bool, default=True
        Whether printed scores include the standard deviation.
    seed : int, default=0
        The seed of the folds.
    shuffle : bool, default=True
        Whether the rows are shuffled before they are split.

    Returns
    -------
    DataFrame, or dict of lists
        A row for each round, and the columns ``train-rmse-mean``, ``train-rmse-std``,
        ``test-rmse-mean`` and ``test-rmse-std``, or the like for each metric.
    """
    refuse_arguments(cv, unsupported, refusals.TRAIN_ARGUMENTS)
    n_rounds, given = NUM_BOOST_ROUND.read(num_boost_round), dict(as_dict(params))
    if named := Words().read("metrics", metrics or ()):
        given["eval_metric"] = list(named)
    chosen = list_callbacks(callbacks, verbose_eval, early_stopping_rounds, maximize, show_stdv)
    packs = []
    for parts in split_rows(rows_of(dtrain, "dtrain"), nfold, stratified, folds, shuffle, seed):
        inside, outside = (dtrain.slice(np.asarray(it), allow_groups=True) for it in parts)
        fold = inside, outside, dict(given)
        packs.append(CVPack(*(fold if fpreproc is None else fpreproc(*fold))))
    learners = [BoosterRounds(it.bst, it.dtrain, it.watchlist, obj, custom_metric) for it in packs]
    for number, learner in enumerate(learners):
        record_of(learner.booster).is_reported = number > 0  # One warning serves all folds.
        learner.begin()
    relay = Relay(chosen, packed := PackedBooster(packs))
    run = run_rounds(Run(learners, n_rounds, is_cv=True), [relay])
    best = packed.attr("best_iteration") if relay.has_stopped else None
    fit = record_of(packs[0].bst).fit
    built_in = {metric.name for metric in fit.learner.settings.metrics} if fit else set()
    return score_table(run, None if best is None else int(best) + 1, built_in, bool(as_pandas))
