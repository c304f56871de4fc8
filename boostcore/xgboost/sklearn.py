"""The estimators, at the address that XGBoost has them."""

from boostcore.xgboost.compat import XGBClassifierBase, XGBModelBase, XGBRegressorBase
from boostcore.xgboost.core import Booster, DMatrix, QuantileDMatrix, XGBoostError
from boostcore.xgboost.estimators import XGBClassifier, XGBModel, XGBRegressor
from boostcore.xgboost.ranker import XGBRanker
from boostcore.xgboost.wrappers.forests import XGBRFClassifier, XGBRFRegressor
from boostcore.xgboost.wrappers.interception import train

__all__ = [
    "Booster",
    "DMatrix",
    "QuantileDMatrix",
    "XGBClassifier",
    "XGBClassifierBase",
    "XGBModel",
    "XGBModelBase",
    "XGBRFClassifier",
    "XGBRFRegressor",
    "XGBRanker",
    "XGBRegressor",
    "XGBRegressorBase",
    "XGBoostError",
    "train",
]
