"""Parameters, read as forgivingly as XGBoost reads them.

XGBoost passes every value through text, takes two spellings of one parameter, and only warns of a
name that it does not know.
"""

import ast
from collections.abc import Mapping
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

import numpy as np

from boostcore.parameters.declarations import Parameter, ParameterTable
from boostcore.parameters.domains import SHARE, Flag, Integer, Interval, Numbers, Seed, Words
from boostcore.xgboost import parameters, refusals
from boostcore.xgboost.checks.unused import warn_of_unused
from boostcore.xgboost.checks.updaters import is_set, take_updaters
from boostcore.xgboost.config import get_config

TABLE = ParameterTable(parameters.TRAINING, (*refusals.PARAMETERS, *refusals.MISPLACED_IN_TRAIN))
LEAST_SHARE = 1e-30
_IDLE = {"boost_from_average", *(name for refusal in refusals.IDLE for name in refusal.names)}
_LACKING = {name: refusal for refusal in refusals.LACKING for name in refusal.names}
_UNUSED = {name: refusal for refusal in refusals.UNUSED for name in refusal.names}


def as_dict(params: Any) -> Mapping[str, Any]:
    """Return a dict, or a list of pairs in which ``eval_metric`` may repeat, as a dict."""
    if isinstance(params, Mapping):
        return params
    try:
        pairs = [(name, value) for name, value in params]
    except (TypeError, ValueError):
        raise TypeError("params must be a dict, or a list of (name, value) pairs") from None
    metrics = [
        metric
        for name, value in pairs
        if name == "eval_metric" and value is not None
        for metric in Words().read(name, value)
    ]
    return dict(pairs) | ({"eval_metric": metrics} if metrics else {})


def by_main_name(given: Mapping[str, Any], table: ParameterTable = TABLE) -> dict[str, Any]:
    """Replace aliases, and keep undeclared names as they are.

    Of two spellings that both have a value, the later in the alphabet wins, as in XGBoost. Only a
    ``reg_alpha`` of 0 gives way: an estimator's parameters hold that where XGBoost's hold None.
    """
    values: dict[str, Any] = {}
    for name in sorted(given, key=str):
        main = table.main_name(name) or name
        value = given[name]
        is_unset = value is None or (name == "reg_alpha" and np.array_equal(value, 0))
        if not is_unset or values.get(main) is None:
            values[main] = value
    return values


def read_options(
    given: Mapping[str, Any], table: ParameterTable = TABLE, warns: bool = True
) -> SimpleNamespace:
    """Return the checked value of every parameter, and warn of the names that mean nothing.

    Under ``process_type="update"``, the result also has a ``revision``.
    """
    values = {name: it for name, it in by_main_name(given, table).items() if it is not None}
    config = get_config()
    values.setdefault("verbosity", config["verbosity"])
    if config["nthread"]:
        values.setdefault("n_jobs", config["nthread"])
    revision = take_updaters(values)
    declared = {
        name: from_text(table[name], it) for name, it in values.items() if table.main_name(name)
    }
    # A search may reach a share of 0, which in XGBoost draws one feature, or no row.
    shares = (name for name in declared if table[name].domain is SHARE)
    declared |= {name: LEAST_SHARE for name in shares if np.array_equal(declared[name], 0)}
    if not is_set(values.get("boost_from_average", True)):
        declared.setdefault("base_score", 0.5)
    options = SimpleNamespace(**table.read(declared))
    if revision is not None:
        options.revision = revision
    hints = {}
    for name in values.keys() - declared.keys() - _IDLE:
        value = values[name]
        if name in _LACKING:
            _LACKING[name].check(name, value if is_set(value) else False)
        elif not (name in _UNUSED and np.isscalar(value) and value in _UNUSED[name].harmless):
            hints[str(name)] = table.hint(name)
    if warns and options.verbosity and is_set(values.get("validate_parameters", True)):
        warn_of_unused(hints)
    return options


def from_text(parameter: Parameter, value: Any) -> Any:
    """Return a number that is spelt as text, or as True or False, as that number."""
    domain = parameter.domain
    if isinstance(value, str) and isinstance(domain, Flag | Integer | Interval | Numbers | Seed):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            value = ast.literal_eval(value.strip().capitalize())
    if isinstance(domain, Integer | Interval) and isinstance(value, bool | np.bool_):
        return int(value)
    if isinstance(value, np.ndarray) and value.ndim == 0:
        return value.item()
    return value
