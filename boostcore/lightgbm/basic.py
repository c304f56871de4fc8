"""The names that programs and tools import from ``lightgbm.basic``."""

import os
import tempfile
from pathlib import Path
from typing import Self

from boostcore.lightgbm.booster.booster import Booster
from boostcore.lightgbm.callback import EvalResult
from boostcore.lightgbm.data.dataset import Dataset
from boostcore.lightgbm.data.sources import Sequence
from boostcore.lightgbm.errors import LGBMDeprecationWarning, LightGBMError
from boostcore.lightgbm.log import log_info, log_warning, register_logger
from boostcore.lightgbm.parameters.aliases import ConfigAliases, choose_value

__all__ = [
    "Booster",
    "Dataset",
    "EvalResult",
    "LGBMDeprecationWarning",
    "LightGBMError",
    "Sequence",
    "register_logger",
]

# These are private in LightGBM, but wrappers and tuners use them all the same.
_ConfigAliases, _choose_param_value = ConfigAliases, choose_value
_log_info, _log_warning = log_info, log_warning


class _TempFile:
    """The name of a file that does not exist yet, and is removed afterwards."""

    def __enter__(self) -> Self:
        self._folder = tempfile.TemporaryDirectory()
        self.path = Path(self._folder.name, "file")
        self.name = os.fspath(self.path)
        return self

    def __exit__(self, *exception: object) -> None:
        self._folder.cleanup()
