"""Warnings that point at the user's code."""

import inspect
import warnings


def warn(message: str) -> None:
    """Give a UserWarning that points at the line of the caller's own code."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("boostcore."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)
