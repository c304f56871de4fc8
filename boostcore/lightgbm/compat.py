"""The names that programs import from ``lightgbm.compat``. Each loads its library on first use."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

SKLEARN_INSTALLED = True
PANDAS_INSTALLED = find_spec("pandas") is not None
MATPLOTLIB_INSTALLED = find_spec("matplotlib") is not None
GRAPHVIZ_INSTALLED = find_spec("graphviz") is not None

_HOMES = {
    "LGBMNotFittedError": ("sklearn.exceptions", "NotFittedError"),
    "_LGBMModelBase": ("sklearn.base", "BaseEstimator"),
    "_LGBMClassifierBase": ("sklearn.base", "ClassifierMixin"),
    "_LGBMRegressorBase": ("sklearn.base", "RegressorMixin"),
    "_LGBMLabelEncoder": ("sklearn.preprocessing", "LabelEncoder"),
    "_sklearn_version": ("sklearn", "__version__"),
    "pd_CategoricalDtype": ("pandas", "CategoricalDtype"),
    "pd_DataFrame": ("pandas", "DataFrame"),
    "pd_Series": ("pandas", "Series"),
    "concat": ("pandas", "concat"),
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module, attribute = _HOMES[name]
    if module == "pandas" and not PANDAS_INSTALLED:
        return type(name, (), {})  # `isinstance` can still ask for it.
    return getattr(import_module(module), attribute)
