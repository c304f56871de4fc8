"""The parameters of an XGB estimator, which like XGBoost's keeps names that it does not declare."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, Self

import numpy as np

from boostcore.estimators.base import Declared, Estimator, declare
from boostcore.objectives.catalogue import OBJECTIVES
from boostcore.parameters.declarations import Parameter, ParameterTable
from boostcore.parameters.domains import OrFunction, WordsOrFunctions
from boostcore.xgboost import parameters, refusals
from boostcore.xgboost.checks import leniency
from boostcore.xgboost.checks.errors import as_xgboost_error

# XGBoost's estimators have these only if they are given, so `get_xgb_params` leaves defaults out.
OPTIONAL = {
    "proposal",
    "num_class",
    "disable_default_eval_metric",
    *(it.name for it in (*parameters.REGRESSION, *parameters.RANKING)),
    *(it.name for it in (*parameters.DROPOUT, *parameters.LINEAR)),
}
NOT_FOR_TRAIN = {"feature_weights", *(it.name for it in parameters.ESTIMATOR_ONLY)} - {
    "validate_parameters"
}


def declare_parameters(
    objective: str, *own: Parameter, **defaults: Any
) -> Callable[[Declared], Declared]:
    """Give a class the parameters of boosting, its ``own`` ones, and these other defaults."""
    is_ranker = OBJECTIVES[objective].task == "ranking"
    names = [name for name, it in OBJECTIVES.items() if it.task == "ranking" or not is_ranker]
    domain = OrFunction(parameters.ObjectiveName(*names))
    declared = [
        replace(it, domain=WordsOrFunctions()) if it.name == "eval_metric" else it
        for it in (*own, *parameters.BOOSTING, *parameters.ESTIMATOR_ONLY)
    ]
    table = ParameterTable(
        [
            replace(parameters.OBJECTIVE, domain=domain, default=objective),
            *(
                _with_default(it, defaults[it.name]) if it.name in defaults else it
                for it in declared
            ),
        ],
        refusals.PARAMETERS,
    )

    def decorate(cls: Any) -> Any:
        strict = declare(table, positional=1)(cls).__init__

        @functools.wraps(strict)
        def __init__(self: Keywords, *values: Any, **given: Any) -> None:
            known, others = _sort_out(given, table)
            strict(self, *values, **known)
            self._stated = tuple(known)
            if others:
                self.kwargs = others

        cls.__init__ = __init__
        return cls

    return decorate


def _with_default(parameter: Parameter, default: Any) -> Parameter:
    summary = parameter.summary.partition("; by default")[0].removesuffix(".")
    return replace(parameter, default=default, summary=f"{summary}.")


def _sort_out(
    given: Mapping[str, Any], table: ParameterTable
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the declared parameters by their main names, and the others."""
    values = leniency.by_main_name(given, table)
    others = {name: values.pop(name) for name in given if table.main_name(name) is None}
    return values, others


@functools.cache
def _with_all_objectives(table: ParameterTable) -> ParameterTable:
    """Return a table that also reads the parameters of the other estimators' objectives."""
    others = [it for it in parameters.TRAINING if table.main_name(it.name) is None]
    return ParameterTable([*table, *others], refusals.PARAMETERS)


class Keywords(Estimator):
    """An estimator that takes any parameter, and whose ``fit`` warns of those that it cannot use.

    Attributes
    ----------
    kwargs : dict
        The undeclared parameters. It is absent if there are none.
    """

    kwargs: dict[str, Any]
    # The names that were given. Where XGBoost's attributes hold None, ours hold the default.
    _stated: tuple[str, ...] = ()

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters, with any that were given though they are not declared."""
        return {**super().get_params(deep), **vars(self).get("kwargs", {})}

    def set_params(self, **params: Any) -> Self:
        """Change parameters. Their names and values are checked by the next ``fit``.

        Parameters
        ----------
        **params
            New values, by name or by alias.

        Returns
        -------
        self
        """
        known, others = _sort_out(params, self._parameters)
        own = self._get_param_names()  # A subclass may have added some.
        known |= {name: others.pop(name) for name in list(others) if name.partition("__")[0] in own}
        super().set_params(**known)
        self._stated = tuple(dict.fromkeys([*self._stated, *known]))
        if others:
            self.kwargs = vars(self).get("kwargs", {}) | others
        return self

    def get_xgb_params(self) -> dict[str, Any]:
        """Return the parameters in the form that `boostcore.xgboost.train` and `cv` take."""
        given, source = self._booster_params(), self._given()["random_state"]
        if isinstance(source, np.random.RandomState | np.random.Generator):
            given["random_state"] = int.from_bytes(source.bytes(4), "little") // 2
        return given

    def get_num_boosting_rounds(self) -> int:
        """Return the number of rounds that ``fit`` plans."""
        return int(self._parameters["n_estimators"].read(self._given()["n_estimators"]))

    def __sklearn_clone__(self) -> Self:
        twin: Self = super().__sklearn_clone__()
        twin.__dict__.update(_stated=self._stated)
        return twin

    def _is_left_open(self, name: str) -> bool:
        """Tell whether a parameter of `train` has no value from the user or from this class."""
        value = self._given().get(name)
        is_default = repr(value) == repr(leniency.TABLE[name].default)
        return value is None or (is_default and name not in self._stated)

    def _given(self) -> dict[str, Any]:
        declared = {it.name: getattr(self, it.name) for it in self._parameters}
        return declared | vars(self).get("kwargs", {})

    def _booster_params(self) -> dict[str, Any]:
        """Return what `get_xgb_params` does, but without drawing a seed from a generator."""
        given = {name: it for name, it in self._given().items() if name not in NOT_FOR_TRAIN}
        for name in OPTIONAL.intersection(given):
            if given[name] is None or repr(given[name]) == repr(leniency.TABLE[name].default):
                del given[name]
        if isinstance(metrics := given["eval_metric"], list | tuple):
            given["eval_metric"] = [it for it in metrics if not callable(it)]
        if isinstance(given["random_state"], np.random.RandomState | np.random.Generator):
            del given["random_state"]
        return {name: value for name, value in given.items() if not callable(value)}

    def _read_parameters(self, warns: bool = False) -> SimpleNamespace:
        given = self._given()
        if given["verbosity"] is self._parameters["verbosity"].default:
            del given["verbosity"]  # It follows `set_config`.
        with as_xgboost_error():
            return leniency.read_options(given, _with_all_objectives(self._parameters), warns)
