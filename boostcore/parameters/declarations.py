"""Parameters, each declared once: the source of checks, signatures, docstrings and docs."""

import inspect
import textwrap
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from boostcore.common import hints
from boostcore.common.messages import Refusal, show
from boostcore.parameters.domains import Domain, OrNone


@dataclass(frozen=True)
class Parameter:
    """A name, the values that it takes, its default and one sentence on what it does."""

    name: str
    domain: Domain
    default: Any
    summary: str
    aliases: tuple[str, ...] = ()

    def read(self, value: Any) -> Any:
        """Check a value and return its plain form. None is the default, unless it is a value."""
        if value is None and not isinstance(self.domain, OrNone):
            return self.default
        return self.domain.read(self.name, value)

    def docstring(self) -> str:
        """Return this parameter's entry in a NumPy-style docstring."""
        text = textwrap.fill(self.summary, 92, initial_indent=" " * 4, subsequent_indent=" " * 4)
        return f"{self.name} : {self.domain}, default={self.default!r}\n{text}"


class ParameterTable:
    """All the names that one estimator or function knows."""

    def __init__(self, parameters: Iterable[Parameter], refusals: Iterable[Refusal] = ()) -> None:
        self._parameters = {parameter.name: parameter for parameter in parameters}
        self._main_names = {
            name: parameter.name
            for parameter in self
            for name in (parameter.name, *parameter.aliases)
        }
        self._refusals = {name: refusal for refusal in refusals for name in refusal.names}

    def __iter__(self) -> Iterator[Parameter]:
        return iter(self._parameters.values())

    def __getitem__(self, name: str) -> Parameter:
        return self._parameters[name]

    @property
    def refusals(self) -> list[Refusal]:
        """The groups of names that are refused."""
        return list(dict.fromkeys(self._refusals.values()))

    def main_name(self, name: str) -> str | None:
        """Return the parameter that a name or an alias stands for, or None if it is undeclared."""
        return self._main_names.get(name)

    def hint(self, name: str) -> str:
        """Return a sentence on what an undeclared name may mean, after a space, or else nothing."""
        if name in self._refusals:
            return f" {self._refusals[name].advice}"
        return _hint(str(name), self._main_names, self._refusals)

    def by_main_name(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Replace aliases and refuse unknown or unsupported names. Values stay unchecked."""
        values: dict[str, Any] = {}
        spellings: dict[str, str] = {}
        for name, value in given.items():
            main = self._main_names.get(name)
            if main is None:
                self._check_undeclared(name, value)
            elif values.get(main) is None:
                values[main], spellings[main] = value, name
            elif value is not None and value != values[main]:
                raise ValueError(
                    f"{spellings[main]}={show(values[main])} and {name}={show(value)} set the same "
                    "parameter; give only one."
                )
        return values

    def read(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Return every parameter's checked value, or its default."""
        values = self.by_main_name(given)
        checked = {name: self[name].read(value) for name, value in values.items()}
        return {it.name: checked.get(it.name, it.default) for it in self}

    def _check_undeclared(self, name: str, value: Any) -> None:
        if name not in self._refusals:
            raise ValueError(f"Invalid parameter {name!r}.{self.hint(name)}")
        self._refusals[name].check(name, value)


def refuse_arguments(
    function: Callable[..., Any], others: Mapping[str, Any], refusals: Sequence[Refusal]
) -> None:
    """Check the keyword arguments that a function's signature does not list."""
    refused = {name: refusal for refusal in refusals for name in refusal.names}
    for name, value in others.items():
        if name not in refused:
            hint = _hint(name, inspect.signature(function).parameters, refused)
            caller = function.__name__
            raise TypeError(f"{caller}() got an unexpected keyword argument {name!r}.{hint}")
        refused[name].check(name, value)


def _hint(name: str, taken: Collection[str], refused: Mapping[str, Refusal]) -> str:
    """Propose the name that is meant or, if that one is refused too, give the advice on it."""
    meant = hints.find_meant(name, [*taken, *refused], hints.PARAMETERS)
    if meant is not None and meant not in taken:
        return f" {meant} is not supported here either. {refused[meant].advice}"
    return "" if meant is None else f" Did you mean {meant!r}?"
