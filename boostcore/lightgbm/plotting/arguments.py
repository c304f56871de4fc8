"""The arguments that LightGBM's plots have in common."""

from typing import Any

from boostcore.lightgbm.basic import Booster

Pair = tuple[float, float] | None


def is_estimator(source: Any) -> bool:
    """Tell an estimator, fitted or not, without loading scikit-learn."""
    return hasattr(type(source), "booster_")


def booster_of(source: Any) -> Booster:
    """Return a booster, or that of a fitted estimator."""
    booster = source.booster_ if is_estimator(source) else source
    if not isinstance(booster, Booster):
        raise TypeError("booster must be Booster or LGBMModel.")
    return booster


def check_pairs(**pairs: Any) -> None:
    """Check sizes and limits, before a figure is opened for them."""
    for name, pair in pairs.items():
        if pair is not None and not (isinstance(pair, tuple) and len(pair) == 2):
            raise TypeError(f"{name} must be a tuple of 2 elements.")


def spell(value: float, precision: int | None) -> str:
    """Format a number with so many decimals, or with all that it needs."""
    return str(value) if precision is None else f"{value:.{precision}f}"
