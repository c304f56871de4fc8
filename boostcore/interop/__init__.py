"""Exchange models with other tools."""

from boostcore.interop.xgboost_export import to_xgboost
from boostcore.interop.xgboost_import import from_xgboost

__all__ = ["from_xgboost", "to_xgboost"]
