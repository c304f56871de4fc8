"""Exchange models with other tools."""

from boostcore.interop.xgboost_import import from_xgboost

__all__ = ["from_xgboost"]
