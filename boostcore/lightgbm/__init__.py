"""LightGBM's Python API on boostcore's engine: ``import boostcore.lightgbm as lgb``."""

from importlib import import_module
from typing import Any

# Tools choose their code by this, so it is the release whose interface this package has.
__version__ = "4.7.0"

# Each name is imported on first use, so a process that only predicts never loads scikit-learn.
# Editors and type checkers read `__init__.pyi` in place of this file.
_MODULES = {
    "basic": "Booster Dataset EvalResult Sequence register_logger",
    "callback": "EarlyStopException early_stopping log_evaluation record_evaluation "
    "reset_parameter",
    "compat": "",
    "engine": "CVBooster cv train",
    "sklearn": "LGBMClassifier LGBMModel LGBMRanker LGBMRegressor",
    "plotting": "create_tree_digraph plot_importance plot_metric plot_split_value_histogram "
    "plot_tree",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"boostcore.lightgbm.{name}")
    if name not in _HOMES:
        advice = "; use boostcore.dask" if name.lower().startswith("dask") else ""
        raise AttributeError(f"module 'boostcore.lightgbm' has no attribute {name!r}{advice}")
    value = globals()[name] = getattr(import_module(f"boostcore.lightgbm.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, *_MODULES, "__version__"]
