"""Parameters that have no effect beside the others, such as max_depth for the linear booster.

`boostcore.train` refuses them. XGBoost runs without them, so the rest of the face does too.
"""

from collections.abc import Iterator, Mapping
from types import SimpleNamespace
from typing import NamedTuple

from boostcore.common.messages import show, warn
from boostcore.objectives.catalogue import OBJECTIVES
from boostcore.objectives.metrics.catalogue import get_metric
from boostcore.xgboost.parameters import BOOSTER_ONLY, NUM_CLASS, RANKING, REGRESSION
from boostcore.xgboost.translation import DEFAULTS, WEIGH_ONES, booster_of, own_defaults

OF_SOME_OBJECTIVES = ("scale_pos_weight", *(it.name for it in (NUM_CLASS, *REGRESSION, *RANKING)))


class Unused(NamedTuple):
    """A parameter without effect, the sentences that say why, and whether XGBoost warns of it."""

    name: str
    reason: str
    is_reported: bool = False


def refuse_unused(options: SimpleNamespace, has_custom_loss: bool) -> None:
    """Raise ValueError if a parameter has no effect."""
    for unused in _find_unused(options, has_custom_loss):
        raise ValueError(unused.reason)


def without_unused(
    options: SimpleNamespace, has_custom_loss: bool, warns: bool = True
) -> SimpleNamespace:
    """Put the parameters that have no effect back to their defaults, and warn as XGBoost does."""
    found = list(_find_unused(options, has_custom_loss))
    if warns and options.verbosity:
        warn_of_unused({it.name: f" {it.reason}" for it in found if it.is_reported})
    return SimpleNamespace(**vars(options) | {it.name: DEFAULTS[it.name] for it in found})


def warn_of_unused(hints: Mapping[str, str]) -> None:
    """Give XGBoost's warning about these names, followed by their hints."""
    if hints:
        names = ", ".join(f'"{name}"' for name in sorted(hints))
        advice = "".join(dict.fromkeys(hints[name] for name in sorted(hints)))
        warn(f"Parameters: {{ {names} }} are not used.{advice}")


def _find_unused(options: SimpleNamespace, has_custom_loss: bool) -> Iterator[Unused]:
    yield from _of_the_other_booster(options)
    yield from _of_other_methods(options)
    yield from _of_other_objectives(options)
    if has_custom_loss and options.scale_pos_weight != 1:
        yield Unused("scale_pos_weight", "scale_pos_weight has no effect on a custom objective")


def _of_the_other_booster(options: SimpleNamespace) -> Iterator[Unused]:
    chosen, defaults = booster_of(options), own_defaults(options)
    of_loss = OBJECTIVES[options.objective].defaults
    for booster, own in BOOSTER_ONLY.items():
        for parameter in own:
            name, value = parameter.name, getattr(options, parameter.name)
            is_given = value not in (parameter.default, defaults.get(name))
            if booster != chosen and is_given and name not in of_loss:
                reason = (
                    f"{name}={show(value)} has no effect on booster={options.booster!r}. Leave it "
                    f"out; it is for {booster!r}."
                )
                yield Unused(name, reason, is_reported=True)


def _of_other_methods(options: SimpleNamespace) -> Iterator[Unused]:
    drops = options.rate_drop or options.one_drop
    no_dropout = None if drops else "needs a rate_drop above 0, or one_drop=True"
    faults = {
        "top_k": options.feature_selector not in ("thrifty", "greedy")
        and "needs feature_selector='thrifty' or 'greedy'",
        "sampling_method": options.subsample == 1 and "needs a subsample below 1",
        **dict.fromkeys(("skip_drop", "sample_type", "normalize_type"), no_dropout),
        "proposal": options.tree_method != "approx" and "needs tree_method='approx'",
        "max_bin": options.tree_method == "exact"
        and "has no effect on tree_method='exact', which tries every threshold. Leave it out.",
    }
    for name, fault in faults.items():
        if fault and (value := getattr(options, name)) != DEFAULTS[name]:
            yield Unused(name, f"{name}={value!r} {fault}")


def _of_other_objectives(options: SimpleNamespace) -> Iterator[Unused]:
    scored = [name for metric in options.eval_metric or () for name in get_metric(metric).options]
    for name in OF_SOME_OBJECTIVES:
        takers = [other for other, kind in OBJECTIVES.items() if name in kind.options]
        takers += WEIGH_ONES if name == "scale_pos_weight" else ()
        value = getattr(options, name)
        # XGBoost writes num_class=0 where there are no classes.
        is_given = value != DEFAULTS[name] and (name, value) != ("num_class", 0)
        if is_given and options.objective not in takers and name not in scored:
            reason = (
                f"{name}={value} has no effect on {options.objective}. Leave it out; it is for "
                f"{', '.join(takers)}."
            )
            yield Unused(name, reason, is_reported=(name, value) != ("num_class", 1))
