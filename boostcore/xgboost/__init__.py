"""XGBoost's Python interface on boostcore's engine: ``import boostcore.xgboost as xgb``."""

from importlib import import_module
from typing import Any

# The release of XGBoost whose interface this is. Other libraries choose their calls by it.
__version__ = "3.3.0"

# Each name is imported on first use, so a program that has no estimator never loads scikit-learn.
# Editors and type checkers read `__init__.pyi` in place of this file.
_NAMES = {
    "config": ("config_context", "get_config", "set_config"),
    "core": (
        "Booster",
        "DMatrix",
        "DataIter",
        "ExtMemQuantileDMatrix",
        "QuantileDMatrix",
        "XGBoostError",
        "build_info",
    ),
    "plotting": ("plot_importance", "plot_tree", "to_graphviz"),
    "sklearn": (
        "XGBClassifier",
        "XGBModel",
        "XGBRFClassifier",
        "XGBRFRegressor",
        "XGBRanker",
        "XGBRegressor",
    ),
    "training": ("cv", "train"),
}
_HOMES = {name: home for home, names in _NAMES.items() for name in names}
_SUBMODULES = (*_NAMES, "callback", "collective", "compat", "objective")
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"boostcore.xgboost.{name}")
    if name not in _HOMES:
        advice = "; use boostcore.dask" if name == "dask" else ""
        raise AttributeError(f"module 'boostcore.xgboost' has no attribute {name!r}{advice}")
    value = globals()[name] = getattr(import_module(f"boostcore.xgboost.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, *_SUBMODULES, "__version__"]
