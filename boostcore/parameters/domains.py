"""The sets of values that a parameter can take. Each both checks a value and describes itself."""

import math
import numbers
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from boostcore.common.hints import CHOICES, suggest
from boostcore.common.messages import show

LARGEST_COUNT = 2**31 - 1


class Domain(ABC):
    """A set of values. ``str`` describes it, and ``annotation`` is its type in the stubs."""

    @property
    def annotation(self) -> str:
        return "Any"

    @abstractmethod
    def read(self, name: str, value: Any) -> Any:
        """Return the value in its plain Python form, or raise TypeError or ValueError."""

    @abstractmethod
    def __str__(self) -> str: ...

    def _fault(self, name: str, value: Any) -> str:
        return f"{name} is {show(value)}; it must be {self}."


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


@dataclass(frozen=True)
class Integer(Domain):
    """Whole numbers between two inclusive bounds. Tuners often pass them as floats."""

    least: int = -LARGEST_COUNT
    most: int = LARGEST_COUNT
    annotation = "int"

    def read(self, name: str, value: Any) -> int:
        if not _is_number(value):
            raise TypeError(self._fault(name, value))
        if value > self.most:
            raise ValueError(f"{name} is {show(value)}; it must be at most {self.most:,}.")
        if not value >= self.least or value != int(value):
            raise ValueError(self._fault(name, value))
        return int(value)

    def __str__(self) -> str:
        if self.most < LARGEST_COUNT:
            return f"an integer from {self.least} to {self.most:,}"
        return "an integer" if self.least == -LARGEST_COUNT else f"an integer >= {self.least}"


@dataclass(frozen=True)
class Interval(Domain):
    """Finite numbers between two bounds, of which ``closed`` says which belong to it.

    Without bounds it holds every float, NaN included. ``advice`` is for a value at the upper bound.
    """

    least: float = -math.inf
    most: float = math.inf
    closed: Literal["both", "left", "right", "neither"] = "both"
    advice: str = ""
    annotation = "float"

    def read(self, name: str, value: Any) -> float:
        if not _is_number(value):
            raise TypeError(self._fault(name, value))
        opening, closing = self._brackets()
        is_above = value >= self.least if opening == "[" else value > self.least
        is_below = value <= self.most if closing == "]" else value < self.most
        if not (is_above and is_below) and self.least > -math.inf:
            advice = f" {self.advice}" if self.advice and value == self.most else ""
            raise ValueError(self._fault(name, value) + advice)
        return float(value)

    def __str__(self) -> str:
        opening, closing = self._brackets()
        if self.most < math.inf:
            return f"a number in {opening}{self.least:g}, {self.most:g}{closing}"
        if self.least > -math.inf:
            return f"a finite number {'>=' if opening == '[' else '>'} {self.least:g}"
        return "a number or NaN"

    def _brackets(self) -> tuple[str, str]:
        has_most = self.closed in ("both", "right") and self.most < math.inf
        return "[" if self.closed in ("both", "left") else "(", "]" if has_most else ")"


NON_NEGATIVE = Interval(0)
POSITIVE = Interval(0, closed="neither")
SHARE = Interval(0, 1, "right")


@dataclass(frozen=True)
class CountOrShare(Domain):
    """A count or a share, told apart by type as scikit-learn does: 1 is one, and 1.0 is all."""

    least: int = 1
    words: tuple[str, ...] = ()

    def read(self, name: str, value: Any) -> int | float | str:
        if isinstance(value, str) and self.words:
            if value not in self.words:
                raise ValueError(self._fault(name, value) + suggest(value, self.words))
            return str(value)
        if not _is_number(value):
            raise TypeError(self._fault(name, value))
        is_count = isinstance(value, numbers.Integral)
        if not (self.least <= value <= LARGEST_COUNT if is_count else 0 < value <= 1):
            raise ValueError(self._fault(name, value))
        return int(value) if is_count else float(value)

    @property
    def annotation(self) -> str:
        return "int | float" + f" | Literal{list(self.words)}" * bool(self.words)

    def __str__(self) -> str:
        counts = ", ".join([*map(repr, self.words), f"an integer >= {self.least}"])
        return f"{counts} or a float in (0, 1]"


class CountOrPositive(Domain):
    """A count or a factor, told apart by type."""

    annotation = "int | float"

    def read(self, name: str, value: Any) -> int | float:
        if not _is_number(value):
            raise TypeError(self._fault(name, value))
        is_count = isinstance(value, numbers.Integral)
        if not 0 < value <= LARGEST_COUNT:
            raise ValueError(self._fault(name, value))
        return int(value) if is_count else float(value)

    def __str__(self) -> str:
        return "an integer >= 1 or a float > 0"


@dataclass(frozen=True)
class OrNone(Domain):
    """A domain in which None is a value of its own, and does not stand for the default."""

    others: Domain

    def read(self, name: str, value: Any) -> Any:
        return None if value is None else self.others.read(name, value)

    @property
    def annotation(self) -> str:
        return self.others.annotation

    def __str__(self) -> str:
        return f"None, or {self.others}"


class Numbers(Domain):
    """One finite number or several, read as a tuple."""

    annotation = "float | ArrayLike"

    def read(self, name: str, value: Any) -> tuple[float, ...]:
        entries = value.ravel().tolist() if isinstance(value, np.ndarray) else value
        entries = entries if isinstance(entries, list | tuple) else [entries]
        if not all(map(_is_number, entries)):
            raise TypeError(self._fault(name, value))
        if not entries or not all(map(math.isfinite, entries)):
            raise ValueError(self._fault(name, value))
        return tuple(map(float, entries))

    def __str__(self) -> str:
        return "a finite number or a list of them"


class Flag(Domain):
    """True or False."""

    annotation = "bool | Literal[0, 1]"

    def read(self, name: str, value: Any) -> bool:
        if not isinstance(value, numbers.Integral | np.bool_) or value not in (0, 1):
            raise TypeError(self._fault(name, value))
        return bool(value)

    def __str__(self) -> str:
        return "True or False"


class Level(Domain):
    """A degree of verbosity, for which True is 1."""

    annotation = "int"

    def read(self, name: str, value: Any) -> int:
        return int(value) if isinstance(value, bool | np.bool_) else Integer(0).read(name, value)

    def __str__(self) -> str:
        return "an integer >= 0, True or False"


class Trainable(Domain):
    """An estimator in scikit-learn's style."""

    def read(self, name: str, value: Any) -> Any:
        if isinstance(value, type) or not (hasattr(value, "fit") and hasattr(value, "predict")):
            raise TypeError(self._fault(name, value))
        return value

    def __str__(self) -> str:
        return "an estimator with fit and predict"


class Columns(Domain):
    """A choice among a table's columns, which is checked against the table later."""

    annotation = "Iterable[Any]"

    def read(self, name: str, value: Any) -> Any:
        if isinstance(value, str):
            return Choice("from_dtype").read(name, value)
        if not isinstance(value, Iterable):
            raise TypeError(self._fault(name, value))
        return list(value)

    def __str__(self) -> str:
        return "'from_dtype', a list of names or positions, or a mask"


class Choice(Domain):
    """One of a few words."""

    def __init__(self, *words: str) -> None:
        self.words = words

    def read(self, name: str, value: Any) -> str:
        if not isinstance(value, str):
            raise TypeError(self._fault(name, value))
        if value not in self.words:
            raise ValueError(self._fault(name, value) + suggest(value, self.words, CHOICES))
        return str(value)

    @property
    def annotation(self) -> str:
        return f"Literal{list(self.words)}"

    def __str__(self) -> str:
        return "one of " + ", ".join(map(repr, self.words))


def _ordered(value: Any) -> Any:
    """Return a set as a sorted list, so that its last entry is the same in every process."""
    return sorted(value, key=str) if isinstance(value, set | frozenset) else value


class Words(Domain):
    """One string or several, read as a tuple."""

    annotation = "str | Sequence[str]"

    def read(self, name: str, value: Any) -> tuple[str, ...]:
        entries = [value] if isinstance(value, str) else _ordered(value)
        if not isinstance(entries, list | tuple | np.ndarray):
            raise TypeError(self._fault(name, value))
        if not all(isinstance(entry, str) for entry in entries):
            raise TypeError(self._fault(name, value))
        return tuple(map(str, entries))

    def __str__(self) -> str:
        return "a string or a list of strings"


class Seed(Domain):
    """A source of randomness, read as the 64-bit key from which all of a fit's draws derive."""

    annotation = "int | RandomState | Generator"

    def read(self, name: str, value: Any) -> int:
        if isinstance(value, np.random.RandomState | np.random.Generator):
            return int.from_bytes(value.bytes(8), "little")
        if not isinstance(value, numbers.Integral):
            raise TypeError(self._fault(name, value))
        return int(value) % 2**64

    def __str__(self) -> str:
        return "an integer, a RandomState or a Generator"


@dataclass(frozen=True)
class OrFunction(Domain):
    """A domain that also takes the user's own function."""

    others: Domain

    def read(self, name: str, value: Any) -> Any:
        try:
            return value if callable(value) else self.others.read(name, value)
        except TypeError:
            raise TypeError(self._fault(name, value)) from None

    @property
    def annotation(self) -> str:
        return f"{self.others.annotation} | Function"

    def __str__(self) -> str:
        return f"{self.others}, or a function"


class WordsOrFunctions(Domain):
    """One string or function, or several, read as a tuple."""

    annotation = "str | Function | Sequence[str | Function]"

    def read(self, name: str, value: Any) -> tuple[Any, ...]:
        entries = _ordered(value)
        entries = entries if isinstance(entries, list | tuple | np.ndarray) else [entries]
        if not all(isinstance(entry, str) or callable(entry) for entry in entries):
            raise TypeError(self._fault(name, value))
        return tuple(entry if callable(entry) else str(entry) for entry in entries)

    def __str__(self) -> str:
        return "a string, a function or a list of them"


class Callbacks(Domain):
    """Objects with the methods of a training callback, whichever library's base they have."""

    METHODS = ("before_training", "before_iteration", "after_iteration", "after_training")
    NEED_A_BOOSTER = ("EarlyStopping", "TrainingCheckPoint")
    annotation = "Sequence[Any]"

    def read(self, name: str, value: Any) -> tuple[Any, ...]:
        if not isinstance(value, list | tuple) or not all(map(self._is_callback, value)):
            raise TypeError(self._fault(name, value))
        for kind in (base for entry in value for base in type(entry).__mro__):
            if kind.__module__ == "xgboost.callback" and kind.__name__ in self.NEED_A_BOOSTER:
                raise TypeError(
                    f"{name} holds XGBoost's {kind.__name__}, which needs its Booster; use "
                    f"boostcore.callback.{kind.__name__}"
                )
        return tuple(value)

    def __str__(self) -> str:
        return "a list of instances of boostcore.callback.TrainingCallback"

    def _is_callback(self, entry: Any) -> bool:
        return not isinstance(entry, type) and all(hasattr(entry, it) for it in self.METHODS)
