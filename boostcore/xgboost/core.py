"""The classes that XGBoost has in ``xgboost.core``, where programs and pickles look for them."""

from typing import Any

from boostcore.engine.runtime.threads import has_openmp
from boostcore.xgboost.booster.booster import Booster
from boostcore.xgboost.checks.errors import XGBoostError
from boostcore.xgboost.matrix.categories import Categories
from boostcore.xgboost.matrix.dmatrix import DMatrix, ExtMemQuantileDMatrix, QuantileDMatrix
from boostcore.xgboost.matrix.iterators import DataIter

__all__ = [
    "Booster",
    "Categories",
    "DMatrix",
    "DataIter",
    "ExtMemQuantileDMatrix",
    "QuantileDMatrix",
    "XGBoostError",
    "build_info",
]


def build_info() -> dict[str, Any]:
    """Return which of XGBoost's optional parts are here. Of them, only threads can be."""
    absent = ("DEBUG", "USE_CUDA", "USE_DLOPEN_NCCL", "USE_FEDERATED", "USE_NCCL", "USE_RMM")
    return dict.fromkeys(absent, False) | {"USE_OPENMP": bool(has_openmp())}
