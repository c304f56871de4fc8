"""Warnings and errors: how they quote a value, say where it is from, and name a parameter."""

import decimal
import inspect
import re
import reprlib
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

_SHORT = reprlib.Repr()
_SHORT.maxstring = _SHORT.maxother = 60


def show(value: object) -> str:
    """Quote a value in a message."""
    if isinstance(value, int) and value.bit_length() > 1000:  # Python may refuse to spell it out
        return f"{decimal.Decimal(value):.3e}"
    return _SHORT.repr(value.item() if isinstance(value, np.number | np.str_ | np.bool_) else value)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Give a warning that points at the line of the caller's own code."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("boostcore."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


@contextmanager
def naming(part: str) -> Iterator[None]:
    """Make an error about a table or its labels say which table or part it is about."""
    try:
        yield
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"in {part}: {error}") from error


class SettingError(ValueError):
    """A fault that a learner finds. Its message names each setting in backticks."""


@contextmanager
def rewording(parameters: Mapping[str, str]) -> Iterator[None]:
    """Make a `SettingError` speak of a face's parameters, which are given by setting."""
    try:
        yield
    except SettingError as error:
        message = re.sub(r"`(\w+)`", lambda it: parameters.get(it[1], it[0]), str(error))
        raise ValueError(message) from None


@dataclass(frozen=True)
class Refusal:
    """Names that a peer library takes and boostcore does not, and what to do instead.

    Attributes
    ----------
    names : tuple of str
    advice : str
        One or more sentences.
    harmless : tuple
        Values, besides None, that ask for what boostcore does anyway, and so are let through.
    """

    names: tuple[str, ...]
    advice: str
    harmless: tuple[Any, ...] = ()

    def check(self, name: str, value: Any) -> None:
        """Raise ValueError unless the value is harmless."""
        is_plain = isinstance(value, str | int | float | np.generic)
        is_empty = isinstance(value, list | tuple | dict) and not value
        if not (value is None or is_empty or (is_plain and value in self.harmless)):
            raise ValueError(f"{name}={show(value)} is not supported here. {self.advice}")
