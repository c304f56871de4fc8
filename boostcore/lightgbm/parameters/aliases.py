"""The several names of a parameter, and which of them wins."""

from collections.abc import Mapping
from typing import Any

from boostcore.lightgbm.parameters.declarations import PARAMETERS

ALIASES = {it.name: (it.name, *it.aliases) for it in PARAMETERS}
MAIN_NAMES = {alias: name for name, aliases in ALIASES.items() for alias in aliases}


def canonical_name(alias: str) -> str:
    """Return a parameter's main name. An unknown name stays as it is."""
    return MAIN_NAMES.get(alias, alias)


def aliases_of(name: str) -> tuple[str, ...]:
    """Return a main name and its aliases, in order of precedence."""
    return ALIASES.get(name, (name,))


def find_value(name: str, params: Mapping[str, Any], default: Any = None) -> Any:
    """Return the value of the first of a parameter's names that is present, even if it is None."""
    return next((params[alias] for alias in aliases_of(name) if alias in params), default)


def without(name: str, params: Mapping[str, Any]) -> dict[str, Any]:
    """Return a copy that has none of a parameter's names."""
    return {key: value for key, value in params.items() if canonical_name(key) != name}


def choose_value(
    main_param_name: str, params: Mapping[str, Any], default_value: Any
) -> dict[str, Any]:
    """Return a copy that has a parameter under its main name alone."""
    value = find_value(main_param_name, params, default_value)
    return without(main_param_name, params) | {main_param_name: value}


def overridden(params: Mapping[str, Any], newer: Mapping[str, Any]) -> dict[str, Any]:
    """Return a copy in which newer values replace older ones, under whichever name."""
    replaced = set(map(canonical_name, newer))
    kept = {key: it for key, it in params.items() if canonical_name(key) not in replaced}
    return kept | dict(newer)


class ConfigAliases:
    """The aliases as tools ask LightGBM for them."""

    aliases = {name: list(aliases) for name, aliases in ALIASES.items()}  # noqa: RUF012

    @classmethod
    def get(cls, *names: str) -> set[str]:
        """Return all the names of the parameters with these main names."""
        return {alias for name in names for alias in aliases_of(name)}

    @classmethod
    def get_sorted(cls, name: str) -> list[str]:
        """Return a parameter's names in order of precedence."""
        return list(aliases_of(name))

    @classmethod
    def get_by_alias(cls, *aliases: str) -> set[str]:
        """Return all the names of the parameters that have these among theirs."""
        return cls.get(*map(canonical_name, aliases))
