"""`train`, and the loop of rounds and callbacks that it shares with `cv`."""

import copy
import numbers
import os
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from boostcore.common.handle import record_of
from boostcore.lightgbm.booster.booster import Booster, read_file, start_training
from boostcore.lightgbm.booster.fitted import Fitted
from boostcore.lightgbm.callback import (
    PLAIN_CALLBACKS,
    CallbackEnv,
    EarlyStopException,
    EvalResult,
    early_stopping,
)
from boostcore.lightgbm.data.dataset import Dataset
from boostcore.lightgbm.data.rows import DATASET_PARAMETERS
from boostcore.lightgbm.log import log_warning
from boostcore.lightgbm.parameters.aliases import aliases_of, choose_value, overridden
from boostcore.lightgbm.parameters.reading import with_defaults
from boostcore.training.progress import warn_once_if_serial

Function = Callable[..., Any]


def train(
    params: dict[str, Any],
    train_set: Dataset,
    num_boost_round: int = 100,
    valid_sets: Dataset | Iterable[Dataset] | None = None,
    valid_names: str | list[str] | None = None,
    feval: Function | list[Function] | None = None,
    init_model: Any = None,
    keep_training_booster: bool = False,
    callbacks: Iterable[Function] | None = None,
) -> Booster:
    """Train a model.

    Parameters
    ----------
    params : dict
        Under LightGBM's names. They come before the other arguments. ``objective`` may be a
        function ``objective(raw_scores, train_set)`` that returns gradients and hessians.
    train_set : Dataset
    num_boost_round : int, default=100
        The most rounds.
    valid_sets : list of Dataset, optional
        The rows to score after each round.
    valid_names : list of str, optional
        Their names. By default the training rows are "training", and others "valid_0" and so on.
    feval : callable or list of callable, optional
        Further metrics, as for `Booster.eval`.
    init_model : Booster, fitted estimator or path, optional
        A model to add the rounds to. It is left as it is.
    keep_training_booster : bool, default=False
        Whether the result keeps its rows and all its rounds, so that it can train on. Otherwise it
        ends at the round that early stopping chose.
    callbacks : list of callable, optional
        See `boostcore.lightgbm.callback`.

    Returns
    -------
    Booster

    Examples
    --------
    >>> import boostcore.lightgbm as lgb
    >>> rows = lgb.Dataset([[0.0], [1.0]] * 20, [0.0, 4.0] * 20)
    >>> booster = lgb.train({"learning_rate": 1, "verbose": -1}, rows, 1)
    >>> booster.predict([[0.0], [1.0]])
    array([0., 4.])
    """
    params, objective = settle("train", params, train_set, num_boost_round)
    named = _name_sets(train_set, valid_sets, valid_names)
    earlier, callbacks = read_init_model(init_model), list(callbacks or ())
    is_exposed = keep_training_booster or _runs_users_code(callbacks, objective, feval)
    booster = start_training(Booster.__new__(Booster), params, train_set, earlier, is_exposed)
    scores_own_rows = False
    for data, name in named:
        if data is train_set:
            scores_own_rows = True
            booster.set_train_data_name(name)
        else:
            booster.add_valid(data.set_reference(train_set), name)
    booster.best_iteration = 0

    def take_round() -> list[EvalResult]:
        booster.update(fobj=objective)
        own = booster.eval_train(feval) if scores_own_rows else []
        return own + booster.eval_valid(feval) if booster.name_valid_sets else own

    first = booster.current_iteration()
    booster.best_iteration, results = run_callbacks(booster, params, first, callbacks, take_round)
    booster.best_score = defaultdict(OrderedDict)
    for data_name, metric_name, score, *_ in results:
        booster.best_score[data_name][metric_name] = score
    if not keep_training_booster:
        state = record_of(booster.free_dataset())
        state.hold(state.model.first_rounds(state.model.range_of(0, booster.best_iteration)[1]))
    return booster


def settle(
    caller: str, params: Mapping[str, Any], train_set: Any, num_boost_round: int
) -> tuple[dict[str, Any], Function | None]:
    """Return a copy of the parameters that has the number of rounds, and any custom loss apart.

    The Dataset takes over those of them that it keeps.
    """
    if not isinstance(train_set, Dataset):
        kind = type(train_set).__name__
        raise TypeError(f"{caller}() only accepts Dataset object, train_set has type '{kind}'.")
    if not isinstance(params, Mapping):
        raise TypeError(f"params is a {type(params).__name__}; pass a dict")
    chosen = choose_value("objective", params, None)
    objective = chosen["objective"] if callable(chosen["objective"]) else None
    chosen = copy.deepcopy(chosen if objective is None else chosen | {"objective": "none"})
    counts = {name: params[name] for name in aliases_of("num_iterations") if name in params}
    chosen = choose_value("num_iterations", chosen, num_boost_round)
    n_rounds = chosen["num_iterations"]
    if len(set(counts.values())) > 1:
        listed = ", ".join(f"{name}={count}" for name, count in counts.items())
        log_warning(
            f"Found conflicting values for num_iterations provided via 'params': {listed}. "
            f"LightGBM will perform up to {n_rounds} boosting rounds. Give only one of them."
        )
    if isinstance(n_rounds, numbers.Real) and n_rounds <= 0:
        raise ValueError(f"Number of boosting rounds must be greater than 0. Got {n_rounds}.")
    chosen = choose_value("early_stopping_round", chosen, None)
    if chosen["early_stopping_round"] is None:
        del chosen["early_stopping_round"]
    else:
        early_stopping(chosen["early_stopping_round"])  # This checks the type before any work.
    with_defaults(chosen)  # A faulty value must not stay behind in the Dataset.
    kept = {
        name: it for name, it in chosen.items() if name in DATASET_PARAMETERS and it is not None
    }
    train_set.params = overridden(train_set.params or {}, kept)
    return chosen, objective


def read_init_model(source: Any) -> Fitted | None:
    """Return the model that ``init_model`` stands for."""
    if source is None:
        return None
    if isinstance(source, str | os.PathLike):
        return read_file(source)
    booster = source.booster_ if hasattr(type(source), "booster_") else source
    if not isinstance(booster, Booster):
        if not hasattr(booster, "model_to_string") or hasattr(booster, "boosters"):
            kind = type(source).__name__
            raise TypeError(f"init_model is a {kind}; pass a Booster, a fitted estimator or a path")
        booster = Booster(model_str=booster.model_to_string(num_iteration=-1))
    return record_of(booster).model


def _runs_users_code(callbacks: list[Function], *functions: Any) -> bool:
    """Tell whether the user's own code runs between the rounds."""
    return any(functions) or not all(isinstance(it, PLAIN_CALLBACKS) for it in callbacks)


def run_callbacks(
    model: Any,
    params: dict[str, Any],
    first: int,
    callbacks: list[Function],
    take_round: Callable[[], list[EvalResult]],
) -> tuple[int, list[EvalResult]]:
    """Take the rounds, and return how many early stopping keeps, or else 0, with their scores."""
    options = with_defaults(params)
    if options.verbosity >= 0 and options.num_threads != 1:
        warn_once_if_serial()
    if options.early_stopping_round > 0:
        limits = options.early_stopping_round, options.first_metric_only
        stopping = early_stopping(*limits, options.verbosity > 0, options.early_stopping_min_delta)
        callbacks = [*callbacks, stopping]
    distinct = list({id(it): it for it in callbacks}.values())
    ranks = {id(it): getattr(it, "order", at - len(distinct)) for at, it in enumerate(distinct)}
    distinct.sort(key=lambda it: ranks[id(it)])
    before = [it for it in distinct if getattr(it, "before_iteration", False)]
    after = [it for it in distinct if not getattr(it, "before_iteration", False)]
    results: list[EvalResult] = []
    stop = first + options.num_iterations
    try:
        for number in range(first, stop):
            for callback in before:
                callback(CallbackEnv(model, params, number, first, stop, None))
            results = take_round()
            for callback in after:
                callback(CallbackEnv(model, params, number, first, stop, results))
    except EarlyStopException as stopped:
        return stopped.best_iteration + 1, stopped.best_score
    return 0, results


def _name_sets(train_set: Dataset, sets: Any, names: Any) -> list[tuple[Dataset, str]]:
    sets = [sets] if isinstance(sets, Dataset) else [] if sets is None else list(sets)
    names = [names] if isinstance(names, str) else [] if names is None else list(names)
    for number, data in enumerate(sets):
        if not isinstance(data, Dataset):
            raise TypeError(
                "Every item in valid_sets must be a Dataset object. "
                f"Item {number} has type '{type(data).__name__}'."
            )
        if number == len(names):
            names.append("training" if data is train_set else f"valid_{number}")
    return list(zip(sets, names, strict=False))
