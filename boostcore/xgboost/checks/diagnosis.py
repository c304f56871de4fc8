"""Warnings about a fit that ran but cannot be what the user wanted."""

from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any

from boostcore.common.messages import warn

# The parameters that can keep a root from splitting, and the values at which they cannot.
UNRESTRICTED = {
    "colsample_bytree": 1.0,
    "colsample_bylevel": 1.0,
    "colsample_bynode": 1.0,
    "max_delta_step": 0.0,
    "reg_lambda": 0.0,
    "reg_alpha": 0.0,
    "gamma": 0.0,
    "max_leaves": 0,
    "min_child_weight": 0.0,
}
# With reg_lambda this many times the total weight, a tree takes under 1% of its Newton step.
SMOTHERING_RATIO = 100


def warn_if_blocked(
    options: SimpleNamespace, can_split: Callable[[SimpleNamespace], bool], total_weight: float
) -> None:
    """Name the parameters that kept every tree from splitting, unless the data itself did.

    They are found by experiment: all are lifted, then each is put back if a root still splits.
    """

    def splits_without(lifted: Mapping[str, Any]) -> bool:
        return can_split(SimpleNamespace(**{**vars(options), **lifted}))

    lifted = {name: free for name, free in UNRESTRICTED.items() if getattr(options, name) != free}
    if not splits_without(lifted):
        return
    for name in list(lifted):
        rest = {other: free for other, free in lifted.items() if other != name}
        if splits_without(rest):
            lifted = rest
    culprits = list(lifted) or (["subsample"] if options.subsample < 1 else [])
    if culprits:
        named = " and ".join(f"{name}={getattr(options, name):g}" for name in culprits)
        warn(
            f"{named} blocked every split, so the model predicts a constant. The rows have a total "
            f"weight of {total_weight:.3g}; loosen the limit, or scale the weights up."
        )


def warn_if_smothered(reg_lambda: float, total_weight: float) -> None:
    """Say so if the L2 penalty shrinks every leaf to almost nothing."""
    if reg_lambda > SMOTHERING_RATIO * total_weight:
        warn(
            f"reg_lambda={reg_lambda:g} dwarfs the total weight of the rows, {total_weight:.3g}, "
            "so the model barely learns. Lower it, or scale the weights up."
        )
