"""From checked parameters to what a fit starts with: its defaults, loss, metrics and scores."""

import sys
from types import SimpleNamespace
from typing import Any

import numpy as np

from boostcore.data.readers.values import show
from boostcore.model.model import Model
from boostcore.objectives.base import Floats, Objective, Targets
from boostcore.objectives.catalogue import OBJECTIVES, OPTIONS
from boostcore.objectives.metrics.catalogue import Metric, get_metric
from boostcore.xgboost.objective_parameters import RANKING, REGRESSION
from boostcore.xgboost.parameters import (
    BOOSTER_DEFAULTS,
    BOOSTER_ONLY,
    BOOSTING,
    ESTIMATOR_ONLY,
    NUM_CLASS,
)

_DEFAULTS = {
    it.name: it.default for it in (*BOOSTING, NUM_CLASS, *REGRESSION, *RANKING, *ESTIMATOR_ONLY)
}


def make_objective(options: SimpleNamespace, targets: Targets) -> Objective:
    """Set up the chosen loss, and refuse parameters that only other losses would read."""
    kind = OBJECTIVES[options.objective]
    # XGBoost writes num_class=0 where there are no classes.
    given = {name: getattr(options, name, _DEFAULTS[name]) for name in OPTIONS}
    given["num_class"] = given["num_class"] or None
    scored = [name for metric in options.eval_metric or () for name in get_metric(metric).options]
    for name, value in given.items():
        if name not in (*kind.options, *scored) and value != _DEFAULTS[name]:
            takers = ", ".join(other for other in OBJECTIVES if name in OBJECTIVES[other].options)
            raise ValueError(
                f"{name}={value} has no effect on {options.objective}. Leave it out; it is for "
                f"{takers}."
            )
    own = {name: given[name] for name in kind.options}
    shared = {name: getattr(options, name) for name in kind.defaults}
    return kind(options.objective, targets, **own, **shared)


def choose_metrics(options: SimpleNamespace, objective: Objective) -> list[Metric]:
    """Return the built-in metrics that were asked for, or else the loss's own."""
    if not options.eval_metric:
        if options.disable_default_eval_metric:
            return []
        # As in XGBoost, NDCG covers whole queries for a ranker that pairs rows at any depth.
        name = objective.default_metric
        return [get_metric(name, vars(options), sys.maxsize if name == "ndcg" else None)]
    metrics = [get_metric(name, vars(options)) for name in dict.fromkeys(options.eval_metric)]
    if len(getattr(options, "quantile_alpha", None) or ()) > 1:
        if objective.link != "sorted":
            raise ValueError(f"{objective.name} predicts one number, so give one quantile_alpha")
        if others := [metric.name for metric in metrics if metric.name != "quantile"]:
            raise ValueError(
                f"eval_metric {others[0]!r} cannot score several quantiles; use 'quantile'"
            )
    return metrics


def settle_booster(options: SimpleNamespace) -> SimpleNamespace:
    """Refuse what the chosen booster would not read, and fill in its and the loss's defaults."""
    chosen, defaults = _booster_of(options), _settled_defaults(options)
    of_loss = OBJECTIVES[options.objective].defaults
    for booster, own in BOOSTER_ONLY.items():
        for parameter in own:
            value = getattr(options, parameter.name)
            is_given = value not in (parameter.default, defaults.get(parameter.name))
            if booster != chosen and is_given and parameter.name not in of_loss:
                raise ValueError(
                    f"{parameter.name}={show(value)} has no effect on booster={options.booster!r}. "
                    f"Leave it out; it is for {booster!r}."
                )
    _check_method(options)
    unset = {name: defaults[name] for name in defaults if getattr(options, name) is None}
    return SimpleNamespace(**vars(options) | unset)


def has_default(options: SimpleNamespace, name: str) -> bool:
    """Tell whether a parameter of settled options is as if it had been left out."""
    defaults, value = _DEFAULTS | _settled_defaults(options), getattr(options, name)
    # No metric is none or an empty tuple, and only the text of NaN equals itself.
    return name in defaults and repr(None if value == () else value) == repr(defaults[name])


def _booster_of(options: SimpleNamespace) -> str:
    return "gbtree" if options.booster == "dart" else str(options.booster)


def _settled_defaults(options: SimpleNamespace) -> dict[str, Any]:
    return BOOSTER_DEFAULTS[_booster_of(options)] | OBJECTIVES[options.objective].defaults


def _check_method(options: SimpleNamespace) -> None:
    if options.top_k and options.feature_selector not in ("thrifty", "greedy"):
        raise ValueError(f"top_k={options.top_k} needs feature_selector='thrifty' or 'greedy'")
    if options.sampling_method != "uniform" and options.subsample == 1:
        raise ValueError(f"sampling_method={options.sampling_method!r} needs a subsample below 1")
    for name in ("skip_drop", "sample_type", "normalize_type"):
        value = getattr(options, name)
        if value != _DEFAULTS[name] and not (options.rate_drop or options.one_drop):
            raise ValueError(f"{name}={value!r} needs a rate_drop above 0, or one_drop=True")
    if options.proposal != _DEFAULTS["proposal"] and options.tree_method != "approx":
        raise ValueError(f"proposal={options.proposal!r} needs tree_method='approx'")
    if options.max_bin != _DEFAULTS["max_bin"] and options.tree_method == "exact":
        raise ValueError(
            f"max_bin={options.max_bin} has no effect on tree_method='exact', which tries every "
            "threshold. Leave it out."
        )


def start_scores(
    options: SimpleNamespace, objective: Objective, previous: Model | None, has_offsets: bool
) -> Floats:
    """Return the model's raw score before the first round."""
    is_linear = options.booster == "gblinear"
    given = None if options.base_score is None else _given_start(objective, options.base_score)
    if previous is not None and previous.n_outputs == objective.n_outputs:
        start = previous._base_score
        if given is not None and not is_linear and not np.allclose(given, start):
            raise ValueError(
                "base_score differs from that of xgb_model, which stays. Leave it out."
            )
        return start
    if is_linear and has_offsets:
        # The bias is a coefficient like the others, and is learnt on top of the offsets.
        if given is not None:
            raise ValueError("base_score has no effect on a linear model that has a base_margin")
        return np.zeros(objective.n_outputs)
    if given is not None:
        return given
    start = objective.best_start()
    # XGBoost's linear booster starts all classes from the first one's score, so equally likely.
    return np.full_like(start, start[0]) if is_linear and objective.task == "multiclass" else start


def _given_start(objective: Objective, base_score: tuple[float, ...]) -> Floats:
    if len(base_score) not in (1, objective.n_outputs):
        raise ValueError(
            f"base_score has {len(base_score)} values, but the model has {objective.n_outputs} "
            "output(s)"
        )
    return objective.to_start(np.full(objective.n_outputs, base_score))
