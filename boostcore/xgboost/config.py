"""Settings that hold for every call in a thread, under XGBoost's names."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from types import MappingProxyType
from typing import Any

from boostcore.parameters.domains import Domain, Flag, Integer
from boostcore.xgboost.checks.errors import XGBoostError, as_xgboost_error

__all__ = ["config_context", "get_config", "set_config"]

_DOMAINS: dict[str, Domain] = {
    "verbosity": Integer(0, 3),
    "nthread": Integer(0),
    "use_rmm": Flag(),
    "use_cuda_async_pool": Flag(),
}
_DEFAULTS = {"nthread": 0, "use_cuda_async_pool": False, "use_rmm": False, "verbosity": 1}
_SETTINGS: ContextVar[Mapping[str, Any]] = ContextVar(
    "xgboost_config", default=MappingProxyType(_DEFAULTS)
)


def get_config() -> dict[str, Any]:
    """Return this thread's settings."""
    return dict(_SETTINGS.get())


def set_config(**new_config: Any) -> None:
    """Change this thread's settings.

    Parameters
    ----------
    **new_config
        ``verbosity=0`` silences the warnings of training, and ``nthread`` is its default number of
        threads. ``use_rmm`` and ``use_cuda_async_pool`` have no effect. None changes nothing.
    """
    if unknown := new_config.keys() - _DOMAINS.keys():
        raise XGBoostError(f"Unknown global parameters: {{ {', '.join(sorted(unknown))} }}")
    given = {name: it for name, it in new_config.items() if it is not None}
    with as_xgboost_error(TypeError):
        _SETTINGS.set(
            get_config() | {name: _DOMAINS[name].read(name, given[name]) for name in given}
        )


@contextmanager
def config_context(**new_config: Any) -> Iterator[None]:
    """Change the settings as `set_config` does, until the end of a ``with`` block."""
    before = _SETTINGS.get()
    set_config(**new_config)
    try:
        yield
    finally:
        _SETTINGS.set(before)
