"""Fast gradient boosting that gives the same bits on any thread count."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Each name is imported on first use, so a process that only predicts never loads scikit-learn.
# Editors and type checkers read `__init__.pyi` in place of this file.
_HOMES = {
    "AdaBoostClassifier": "sklearn.adaboost",
    "AdaBoostRegressor": "sklearn.adaboost",
    "BoostClassifier": "estimators.boost",
    "BoostRegressor": "estimators.boost",
    "Dataset": "data.dataset",
    "GradientBoostingClassifier": "sklearn.gradient_boosting",
    "GradientBoostingRegressor": "sklearn.gradient_boosting",
    "HistGradientBoostingClassifier": "sklearn.hist.estimators",
    "HistGradientBoostingRegressor": "sklearn.hist.estimators",
    "LGBMClassifier": "lightgbm.sklearn",
    "LGBMRanker": "lightgbm.sklearn",
    "LGBMRegressor": "lightgbm.sklearn",
    "Model": "model.model",
    "RandomForestClassifier": "sklearn.forest",
    "RandomForestRegressor": "sklearn.forest",
    "XGBClassifier": "xgboost.estimators",
    "XGBRFClassifier": "xgboost.wrappers.forests",
    "XGBRFRegressor": "xgboost.wrappers.forests",
    "XGBRanker": "xgboost.ranker",
    "XGBRegressor": "xgboost.estimators",
    "cv": "xgboost.plain.cross_validation",
    "install": "dropin.alias",
    "load": "model.model",
    "train": "xgboost.plain.training",
}
__all__ = list(_HOMES)
# Most of these need extras, so `from boostcore import *` leaves them out.
_SUBMODULES = ("callback", "dask", "interop", "lightgbm", "plot", "xgboost")
# What to use for the names that only a face has.
_ADVICE = {
    "DMatrix": "Dataset, or boostcore.xgboost.DMatrix",
    "QuantileDMatrix": "Dataset, or boostcore.xgboost.QuantileDMatrix",
    "Booster": "Model, or the Booster of boostcore.xgboost or boostcore.lightgbm",
    "plot_importance": "plot.importance, or that of boostcore.xgboost or boostcore.lightgbm",
    "plot_tree": "plot.tree, or that of boostcore.xgboost or boostcore.lightgbm",
}


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"boostcore.{name}")
    if name == "load_ipython_extension":
        return import_module("boostcore.dropin.alias").load_ipython_extension
    if name not in _HOMES:
        advice = f"; use {_ADVICE[name]}" if name in _ADVICE else ""
        raise AttributeError(f"module 'boostcore' has no attribute {name!r}{advice}")
    value = globals()[name] = getattr(import_module(f"boostcore.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
