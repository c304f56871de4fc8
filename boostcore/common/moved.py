"""The migration of stored pickles, which name the modules that their classes were in."""

import sys
from importlib import import_module
from types import ModuleType

# By the address that a released pickle names: the module that holds its classes now.
FORMER_ADDRESSES = {
    "boostcore.data.batches": "boostcore.data.dataset",
    "boostcore.estimators.adaboost": "boostcore.sklearn.adaboost",
    "boostcore.estimators.ensemble": "boostcore.sklearn.ensemble",
    "boostcore.estimators.forest": "boostcore.sklearn.forest",
    "boostcore.estimators.gradient_boosting": "boostcore.sklearn.gradient_boosting",
    "boostcore.estimators.ranker": "boostcore.xgboost.ranker",
    "boostcore.estimators.xgb": "boostcore.xgboost.estimators",
}


class _FormerModule(ModuleType):
    """Stands at a former address, and imports the present module when a pickle asks for a name."""

    def __getattr__(self, name: str) -> object:
        if name.startswith("_"):  # Code that scans `sys.modules` must not cause the import.
            raise AttributeError(name)
        return getattr(import_module(FORMER_ADDRESSES[self.__name__]), name)


def register_former_modules(package: str) -> None:
    """Let pickles find the former modules of a package, which calls this when it is imported."""
    for address in FORMER_ADDRESSES:
        if address.rpartition(".")[0] == package:
            sys.modules[address] = _FormerModule(address)
