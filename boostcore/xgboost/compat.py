"""The helpers that other libraries import from ``xgboost.compat``."""

from importlib.util import find_spec

from sklearn.base import BaseEstimator as XGBModelBase
from sklearn.base import ClassifierMixin as XGBClassifierBase
from sklearn.base import RegressorMixin as XGBRegressorBase
from sklearn.model_selection import StratifiedKFold as XGBStratifiedKFold

from boostcore.xgboost.matrix.iterators import concat

__all__ = [
    "PANDAS_INSTALLED",
    "SKLEARN_INSTALLED",
    "XGBClassifierBase",
    "XGBModelBase",
    "XGBRegressorBase",
    "XGBStratifiedKFold",
    "concat",
    "is_pandas_available",
    "lazy_isinstance",
]

SKLEARN_INSTALLED = True
PANDAS_INSTALLED = find_spec("pandas") is not None


def is_pandas_available() -> bool:
    """Tell whether pandas is installed."""
    return PANDAS_INSTALLED


def lazy_isinstance(instance: object, module: str, name: str) -> bool:
    """Tell whether an object's own class has this module and name, without importing it."""
    return (type(instance).__module__, type(instance).__name__) == (module, name)
