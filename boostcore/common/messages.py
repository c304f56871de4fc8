"""Warnings that point at the user's code, and advice on arguments meant for XGBoost."""

import inspect
import warnings
from collections.abc import Mapping
from typing import Any


def warn(message: str) -> None:
    """Give a UserWarning that points at the line of the caller's own code."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("boostcore."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)


def refuse_keywords(function: str, given: Mapping[str, Any], advice: Mapping[str, str]) -> None:
    """Raise for a keyword that a signature does not list, with any advice that there is on it."""
    for name in given:
        fault = f"{function}() got an unexpected keyword argument {name!r}. {advice.get(name, '')}"
        raise TypeError(fault.rstrip())
