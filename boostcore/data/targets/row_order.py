"""The warning about pandas labels or weights whose index is in another order than that of X."""

from typing import Any

from boostcore.common.messages import warn


def warn_if_reordered(X: Any, **values: Any) -> None:
    """Warn about each argument whose index is that of X in another order."""
    for name, given in values.items():
        if is_reordered(X, given):
            warn(describe_reordering(name))


def describe_reordering(name: str) -> str:
    """Return the warning about an argument for which `is_reordered` holds."""
    return (
        f"{name} has the index of X in another order, but rows are matched by position. Pass "
        f"{name}.loc[X.index] to match them by index, or {name}.to_numpy() if the order is right."
    )


def is_reordered(X: Any, values: Any) -> bool:
    """Tell whether both are pandas objects whose rows have the same labels in different orders."""
    if not (hasattr(type(X), "iat") and hasattr(type(values), "iat")):
        return False
    ours, theirs = X.index, values.index
    if len(ours) != len(theirs) or ours.equals(theirs):
        return False
    ours, theirs = ours.to_flat_index(), theirs.to_flat_index()
    return bool(ours.isin(theirs).all() and theirs.isin(ours).all())
