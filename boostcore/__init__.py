"""Fast gradient boosting that gives the same bits on any thread count."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from boostcore import callback as callback
    from boostcore import dask as dask
    from boostcore import interop as interop
    from boostcore import plot as plot
    from boostcore.data.dataset import Dataset
    from boostcore.estimators.boost import BoostClassifier, BoostRegressor
    from boostcore.model.model import Model, load
    from boostcore.sklearn.adaboost import AdaBoostClassifier, AdaBoostRegressor
    from boostcore.sklearn.forest import RandomForestClassifier, RandomForestRegressor
    from boostcore.sklearn.gradient_boosting import (
        GradientBoostingClassifier,
        GradientBoostingRegressor,
    )
    from boostcore.xgboost.cross_validation import cv
    from boostcore.xgboost.estimators import XGBClassifier, XGBRegressor
    from boostcore.xgboost.ranker import XGBRanker
    from boostcore.xgboost.training import train

__version__ = "0.1.0"
__all__ = [
    "AdaBoostClassifier",
    "AdaBoostRegressor",
    "BoostClassifier",
    "BoostRegressor",
    "Dataset",
    "GradientBoostingClassifier",
    "GradientBoostingRegressor",
    "Model",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "XGBClassifier",
    "XGBRanker",
    "XGBRegressor",
    "cv",
    "load",
    "train",
]

# Each name is imported on first use, so a process that only predicts never loads scikit-learn.
_HOMES = {
    "AdaBoostClassifier": "sklearn.adaboost",
    "AdaBoostRegressor": "sklearn.adaboost",
    "BoostClassifier": "estimators.boost",
    "BoostRegressor": "estimators.boost",
    "RandomForestClassifier": "sklearn.forest",
    "RandomForestRegressor": "sklearn.forest",
    "GradientBoostingClassifier": "sklearn.gradient_boosting",
    "GradientBoostingRegressor": "sklearn.gradient_boosting",
    "Dataset": "data.dataset",
    "Model": "model.model",
    "XGBClassifier": "xgboost.estimators",
    "XGBRanker": "xgboost.ranker",
    "XGBRegressor": "xgboost.estimators",
    "cv": "xgboost.cross_validation",
    "load": "model.model",
    "train": "xgboost.training",
}
# Modules, of which most need extras, so `from boostcore import *` leaves them out.
_EXTRAS = ("callback", "dask", "interop", "plot")
# What to use in place of XGBoost's other names.
_ADVICE = {
    "DMatrix": "Dataset",
    "QuantileDMatrix": "Dataset",
    "Booster": "Model, which train and load return, or interop.from_xgboost",
    "XGBRFClassifier": "RandomForestClassifier, or XGBClassifier with num_parallel_tree",
    "XGBRFRegressor": "RandomForestRegressor, or XGBRegressor with num_parallel_tree",
    "plot_importance": "plot.importance",
    "plot_tree": "plot.tree",
}

# Hidden from type checkers, which would otherwise accept any misspelt name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in _EXTRAS:
            return import_module(f"boostcore.{name}")
        if name not in _HOMES:
            advice = f"; use {_ADVICE[name]}" if name in _ADVICE else ""
            raise AttributeError(f"module 'boostcore' has no attribute {name!r}{advice}")
        value = globals()[name] = getattr(import_module(f"boostcore.{_HOMES[name]}"), name)
        return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
