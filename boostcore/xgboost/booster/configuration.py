"""A Booster's parameters as the nested JSON of XGBoost's ``save_config``."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from boostcore.interop.xgboost import objectives as formats
from boostcore.interop.xgboost.document import Document, Section
from boostcore.objectives.catalogue import OBJECTIVES
from boostcore.objectives.metrics.catalogue import get_metric
from boostcore.xgboost import __version__, parameters
from boostcore.xgboost.booster.state import State
from boostcore.xgboost.checks import leniency

# What XGBoost writes for a lambdarank_num_pair_per_sample that was not given.
UNSET_COUNT = "4294967295"
_UPDATERS = {"exact": "grow_colmaker,prune", "approx": "grow_histmaker"}
_APART = ("tree_method", "num_parallel_tree", "multi_strategy", "proposal", "feature_weights")
_OF_TREES = [
    it.name
    for it in (*parameters.TREES, *parameters.PENALTIES, *parameters.SAMPLING)
    if it.name not in (*_APART, "random_state")
]
_OF_LINEAR = ("reg_alpha", "reg_lambda", "feature_selector", "top_k")
_FORMER_NAMES = {"eta": "learning_rate", "alpha": "reg_alpha", "lambda": "reg_lambda"}


def stated(state: State) -> dict[str, Any]:
    """Return the parameters that were given, with numbers that are spelt as text read."""
    table = leniency.TABLE
    return {
        name: leniency.from_text(table[name], value)
        for name, value in state.params.items()
        if table.main_name(name)
    }


def describe(state: State) -> str:
    """Return the configuration."""
    options = state.options(warns=False)
    # A value that this booster does not use is still the one that was given.
    values = vars(options) | {
        name: it for name, it in stated(state).items() if name not in ("tree_method", "objective")
    }
    model = state.model if state.has_model else None
    threads, seed = _text(options.n_jobs or 0), _text(values["random_state"])
    is_softmax = OBJECTIVES[options.objective].task == "multiclass"
    n_outputs = model.n_outputs if model else options.num_class or 1
    learner = {
        "generic_param": {
            "device": "cpu",
            **dict.fromkeys(("n_jobs", "nthread"), threads),
            **dict.fromkeys(("random_state", "seed"), seed),
            "seed_per_iteration": "0",
            "validate_parameters": "1",
        },
        "gradient_booster": _describe_booster(values, model.n_trees if model else 0),
        "learner_model_param": {
            "base_score": _text([float(str(np.float32(it))) for it in _base_score(state)]),
            "boost_from_average": _text(options.base_score is None),
            "num_class": _text(n_outputs if is_softmax else 0),
            "num_feature": _text(model.n_features if model else 0),
            "num_target": _text(1 if is_softmax else n_outputs),
        },
        "learner_train_param": _texts(
            values, "booster", "disable_default_eval_metric", "multi_strategy", "objective"
        ),
        "metrics": _describe_metrics(values),
        "objective": _describe_objective(options.objective, values),
    }
    version = [int(part) for part in __version__.split(".")]
    return json.dumps({"learner": learner, "version": version}, separators=(",", ":"))


def apply(state: State, configuration: Section) -> None:
    """Set the parameters of a configuration. Those that a model fixes stay as they are."""
    learner = configuration.section("learner")
    given = flattened({key: it for key, it in learner.entries.items() if key != "objective"})
    given |= flattened(learner.section("objective", {}).entries)  # It may have a max_delta_step.
    metrics = learner.get("metrics", list, [])
    given["eval_metric"] = [it.get("name") if isinstance(it, dict) else it for it in metrics]
    given.pop("updater", None)
    given.pop("device", None)
    if state.has_model or learner.section("learner_model_param", {}).entries.get(
        "boost_from_average"
    ) in ("1", None):
        given.pop("base_score", None)
    state.set_params(given, adds_metrics=False)


def flattened(entries: Mapping[str, Any]) -> dict[str, Any]:
    """Return the declared parameters among the texts of nested sections."""
    found: dict[str, Any] = {}
    for name, value in entries.items():
        if isinstance(value, dict):
            found |= flattened(value)
        elif isinstance(value, str) and leniency.TABLE.main_name(name) == name:
            parameter = leniency.TABLE[name]
            with suppress(ValueError, TypeError):  # such as XGBoost's marks for "not given"
                parameter.read(read := leniency.from_text(parameter, value))
                found[name] = read
    return found


def _base_score(state: State) -> Any:
    """Return the start on the scale on which a user would give it."""
    if not state.has_model:
        return state.options(warns=False).base_score or [0.5]
    model = state.model
    start = model.base_score if model.coefficients is None else model.replaced_by_offsets()
    is_raw = model.link not in ("logistic", "exp") or model.objective == "binary:logitraw"
    return start if is_raw else model.response(start[None].copy())[0]


def _text(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return str(int(value))
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value.tolist() if isinstance(value, np.ndarray) else value)


def _texts(values: Mapping[str, Any], *names: str) -> dict[str, str]:
    absent = {"monotone_constraints": "()", "lambdarank_num_pair_per_sample": UNSET_COUNT}
    return {
        name: absent.get(name, "") if values.get(name) is None else _text(values[name])
        for name in names
    }


def _describe_booster(values: Mapping[str, Any], n_trees: int) -> Document:
    former = {name: _text(values[main]) for name, main in _FORMER_NAMES.items()}
    if values["booster"] == "gblinear":
        own = _texts(values, "learning_rate", *_OF_LINEAR) | former
        return {
            "gblinear_train_param": {
                "tolerance": _text(values.get("tolerance", 0)),
                "updater": values["updater"] or "shotgun",
            },
            "name": "gblinear",
            "updater": {"linear_train_param": own},
        }
    updater = _UPDATERS.get(values["tree_method"], "grow_quantile_histmaker")
    if revision := values.get("revision"):
        updater = ",".join(revision.stages)
    trees = {
        "gbtree_model_param": _texts(values, "num_parallel_tree") | {"num_trees": str(n_trees)},
        "gbtree_train_param": {
            "process_type": "update" if revision else "default",
            "tree_method": values["tree_method"],
            **dict.fromkeys(("updater", "updater_seq"), updater),
        },
        "name": "gbtree",
        "specified_updater": False,
        "tree_train_param": _texts(values, "learning_rate", *_OF_TREES)
        | former
        | {"min_split_loss": _text(values["gamma"])},
        "updater": [{"name": name} for name in updater.split(",")],
    }
    dropout = {"dart_train_param": _texts(values, *(it.name for it in parameters.DROPOUT))}
    if values["booster"] == "dart":
        return dropout | {"gbtree": trees, "name": "dart"}
    return trees | dropout if values["rate_drop"] or values["one_drop"] else trees


def _describe_objective(name: str, values: Mapping[str, Any]) -> Document:
    if (group := getattr(formats.OBJECTIVES.get(name), "group", None)) is None:
        return {"name": name}
    names = [*dict(formats.OBJECTIVES[name].defaults), *OBJECTIVES[name].options]
    return {"name": name, group: _texts(values, *names)}


def _describe_metrics(values: Mapping[str, Any]) -> list[Document]:
    names = values["eval_metric"]
    if not names and not values["disable_default_eval_metric"]:
        objective = values["objective"]
        names = [OBJECTIVES[objective].names[objective]]
        if objective.startswith("rank:") and values["lambdarank_pair_method"] == "topk":
            names = [f"{names[0]}@{values['lambdarank_num_pair_per_sample'] or 32}"]
    groups = {"aft-nloglik": "aft_loss_param", "quantile": "quantile_loss_param"}
    return [
        {"name": name}
        | ({groups[name]: _texts(values, *get_metric(name).options)} if name in groups else {})
        for name in names or ()
    ]
