"""Exchange models with other tools."""

from boostcore.interop.lightgbm.read import from_lightgbm
from boostcore.interop.lightgbm.write import to_lightgbm
from boostcore.interop.sklearn.read import from_sklearn
from boostcore.interop.xgboost.read import from_xgboost
from boostcore.interop.xgboost.write import to_xgboost

__all__ = ["from_lightgbm", "from_sklearn", "from_xgboost", "to_lightgbm", "to_xgboost"]
