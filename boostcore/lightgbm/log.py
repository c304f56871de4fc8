"""Where messages go.

LightGBM has two kinds. Those of its Python package always reach the logger. Those of its native
library start with "[LightGBM]", all go to the logger's method for information, and obey the
verbosity that was given last.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from boostcore.common.messages import warn


@dataclass
class _Logger:
    # Without a logger, `print` is looked up at each call, since tools may replace it.
    info: Callable[[str], Any] = lambda message: print(message)
    warning: Callable[[str], Any] = warn


class _Level(threading.local):
    verbosity = 1


_LOGGER, _LEVEL = _Logger(), _Level()


def register_logger(
    logger: Any, info_method_name: str = "info", warning_method_name: str = "warning"
) -> None:
    """Send all messages to a logger, in place of `print` and `warnings.warn`.

    Parameters
    ----------
    logger : object
        Such as a `logging.Logger`.
    info_method_name, warning_method_name : str
        The names of its methods that take a message.
    """
    info = getattr(logger, info_method_name, None)
    warning = getattr(logger, warning_method_name, None)
    if not callable(info) or not callable(warning):
        raise TypeError(
            f"Logger must provide '{info_method_name}' and '{warning_method_name}' method"
        )
    _LOGGER.info, _LOGGER.warning = info, warning


def log_info(message: str) -> None:
    """Show a message whatever the verbosity."""
    _LOGGER.info(message)


def log_warning(message: str) -> None:
    """Give a warning whatever the verbosity."""
    _LOGGER.warning(message)


def set_verbosity(verbosity: int) -> None:
    """Set the level of this thread's later messages."""
    _LEVEL.verbosity = verbosity


def native_info(message: str) -> None:
    """Show a message at a verbosity of 1 or more."""
    if _LEVEL.verbosity >= 1:
        log_info(f"[LightGBM] [Info] {message}")


def native_warning(message: str) -> None:
    """Show a warning at a verbosity of 0 or more."""
    if _LEVEL.verbosity >= 0:
        log_info(f"[LightGBM] [Warning] {message}")
