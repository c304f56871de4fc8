"""LightGBM's estimators, in the module from which its users and their tools import them."""

from sklearn.base import BaseEstimator

from boostcore.lightgbm.engine import train
from boostcore.lightgbm.sklearn.classifier import LGBMClassifier
from boostcore.lightgbm.sklearn.functions import ObjectiveFunction, ScoreFunction
from boostcore.lightgbm.sklearn.model import LGBMModel
from boostcore.lightgbm.sklearn.regressors import LGBMRanker, LGBMRegressor

__all__ = ["LGBMClassifier", "LGBMModel", "LGBMRanker", "LGBMRegressor", "train"]

# Tools import these by LightGBM's private names.
_LGBMModelBase = BaseEstimator
_ObjectiveFunctionWrapper = ObjectiveFunction
_EvalFunctionWrapper = ScoreFunction
