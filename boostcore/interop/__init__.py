"""Exchange models with other tools."""

from boostcore.interop.xgboost.read import from_xgboost
from boostcore.interop.xgboost.write import to_xgboost

__all__ = ["from_xgboost", "to_xgboost"]
