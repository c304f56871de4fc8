"""The parameters of the estimators, and their translation into those of `train`."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from boostcore.common.hints import suggest
from boostcore.engine.base.trees import Trees
from boostcore.engine.runtime.thread_count import resolve_threads
from boostcore.estimators.base import declare
from boostcore.lightgbm.log import log_warning, native_warning
from boostcore.lightgbm.objectives import metric_names
from boostcore.lightgbm.parameters.aliases import (
    MAIN_NAMES,
    aliases_of,
    canonical_name,
    choose_value,
    overridden,
)
from boostcore.lightgbm.parameters.declarations import PARAMETERS, PREDICTION
from boostcore.lightgbm.parameters.reading import read_values, with_defaults
from boostcore.lightgbm.sklearn.functions import ObjectiveFunction, ScoreFunction
from boostcore.parameters.declarations import Parameter, ParameterTable
from boostcore.parameters.domains import Choice, OrFunction, OrNone, Seed
from boostcore.parameters.shared import N_JOBS, ClassWeights


class _OneClassWeight(ClassWeights):
    """The class weights of an estimator that has one column of labels and no bootstrap."""

    rules = Choice("balanced")
    annotation = "Literal['balanced'] | Mapping[Any, float]"

    def __str__(self) -> str:
        return "'balanced', or a dict by label"


def _of_train(name: str, **changes: Any) -> Parameter:
    """Return one of `train`'s parameters under the alias by which the estimators know it."""
    return replace(PARAMETERS[canonical_name(name)], name=name, aliases=(), **changes)


TABLE = ParameterTable(
    (
        *map(_of_train, ("boosting_type", "num_leaves", "max_depth", "learning_rate")),
        *map(_of_train, ("n_estimators", "subsample_for_bin")),
        _of_train(
            "objective",
            domain=OrNone(OrFunction(PARAMETERS["objective"].domain)),
            default=None,
            summary="The loss, by name or as a function from y_true and y_pred to gradients and "
            "hessians. None chooses regression, binary, multiclass or lambdarank.",
        ),
        Parameter(
            "class_weight",
            OrNone(_OneClassWeight()),
            None,
            "A factor on the weights of each class. balanced is inverse to its number of rows.",
        ),
        *map(_of_train, ("min_split_gain", "min_child_weight", "min_child_samples", "subsample")),
        _of_train("subsample_freq"),
        *map(_of_train, ("colsample_bytree", "reg_alpha", "reg_lambda")),
        _of_train("random_state", domain=OrNone(Seed()), default=None),
        replace(N_JOBS, aliases=()),
        Parameter(
            "importance_type",
            Choice("split", "gain"),
            "split",
            "Whether feature_importances_ counts a feature's splits or adds up their gains.",
        ),
    )
)
NAMES = frozenset(parameter.name for parameter in TABLE)
# The estimator itself acts on these.
_OWN = ("importance_type", "n_estimators", "class_weight")
# Those of an estimator's further parameters that bear on prediction.
THREAD_NAMES = frozenset(aliases_of("num_threads"))
PREDICTION_NAMES = THREAD_NAMES | {parameter.name for parameter in PREDICTION}

Declared = TypeVar("Declared", bound=type)


def declare_with_others(cls: Declared) -> Declared:
    """Give a class the declared parameters, and ``**kwargs`` for all the others of `train`."""
    kind: Any = cls
    declared = inspect.signature(declare(TABLE)(kind).__init__)

    def __init__(self: Any, **parameters: Any) -> None:
        for parameter in TABLE:
            setattr(self, parameter.name, parameters.pop(parameter.name, parameter.default))
        self._other_params = {}
        self.set_params(**parameters)

    others = inspect.Parameter("kwargs", inspect.Parameter.VAR_KEYWORD)
    vars(__init__)["__signature__"] = declared.replace(
        parameters=[*declared.parameters.values(), others]
    )
    __init__.__qualname__ = kind.__init__.__qualname__
    kind.__init__ = __init__
    return cls


def prefer_params(name: str, params: dict[str, Any], argument: Any) -> Any:
    """Remove a parameter's names, and return the value of one of them or else the argument."""
    for alias in reversed(aliases_of(name)):
        if alias in params:
            log_warning(f"Found '{alias}' in params. Will use it instead of '{name}' argument")
            argument = params.pop(alias)
    return argument


def given_threads(params: Mapping[str, Any]) -> int | None:
    """Return the value of ``n_jobs``, under whichever name it has one."""
    for name in aliases_of("num_threads"):
        if (value := params.get(name)) is not None:
            return value if type(value) is int else read_values({name: value})["num_threads"]
    return None


def split_metrics(eval_metric: Any) -> tuple[list[str], list[ScoreFunction]]:
    """Return the names and the functions in ``eval_metric``."""
    if isinstance(eval_metric, set | frozenset):
        eval_metric = sorted(eval_metric, key=str)
    entries = eval_metric if isinstance(eval_metric, list | tuple) else [eval_metric]
    for entry in entries:
        if not (entry is None or isinstance(entry, str) or callable(entry)):
            raise TypeError(f"eval_metric holds {entry!r}; give names and functions")
    names = [entry for entry in entries if isinstance(entry, str)]
    return names, [ScoreFunction(entry) for entry in entries if callable(entry)]


def training_params(
    given: Mapping[str, Any],
    objective: str | Callable[..., Any],
    usual: str | None,
    further_metrics: Sequence[str],
) -> dict[str, Any]:
    """Return what `train` takes. The metric of the ``usual`` objective scores a custom one."""
    params = {name: value for name, value in given.items() if name not in _OWN}
    _drop_misspelt(params)
    params["objective"] = ObjectiveFunction(objective) if callable(objective) else objective
    source = params["random_state"]
    if isinstance(source, np.random.RandomState | np.random.Generator):
        draw = source.integers if isinstance(source, np.random.Generator) else source.randint
        params["random_state"] = int(draw(np.iinfo(np.int32).max))
    usual_metric = None if usual is None else metric_names(None, usual)[0]
    params = choose_value("metric", params, usual_metric if callable(objective) else objective)
    own = params["metric"]
    if isinstance(own, set | frozenset):
        own = sorted(own)
    own = [own] if isinstance(own, str) or not isinstance(own, Iterable) else list(own)
    # Those of `fit` come first, which decides what first_metric_only watches.
    metrics = [name for name in further_metrics if name not in own] + own
    params["metric"] = [name for name in metrics if name is not None]
    return overridden(params, {"num_threads": resolve_threads(given_threads(params))})


def _drop_misspelt(params: dict[str, Any]) -> None:
    """Warn of slips in the names that only the estimators have, which `train` cannot correct."""
    for name in sorted(params.keys() - MAIN_NAMES.keys()):
        if hint := suggest(name, NAMES.difference(MAIN_NAMES)):
            # Reading the verbosity puts it into effect.
            read_values({it: params[it] for it in aliases_of("verbosity") if it in params})
            native_warning(f"Unknown parameter: {name}.{hint}")
            del params[name]


def warn_if_too_light(trees: Trees, params: dict[str, Any]) -> None:
    """Say so if the weights are so small that no two leaves could reach the least hessian sum."""
    if len(trees.nodes) > len(trees) or not len(trees):
        return
    least = with_defaults(params | {"objective": None}).min_sum_hessian_in_leaf
    if (total := trees.nodes["cover"].max()) < 2 * least:
        log_warning(
            f"min_child_weight={least:g} blocked every split, so the model predicts a constant. "
            f"The hessians of all rows sum to {total:.3g}; lower it, or scale the weights up."
        )
