"""The names that programs import from ``lightgbm.engine``."""

from boostcore.lightgbm.cross_validation import CVBooster, cv
from boostcore.lightgbm.training import train

__all__ = ["CVBooster", "cv", "train"]
