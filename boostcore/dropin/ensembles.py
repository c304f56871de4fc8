"""``sklearn.ensemble`` with our classes in place of those that we have.

The originals stay in the private modules that define them, which is where pickles look. So a stored
scikit-learn model opens as what it is, and predicts with scikit-learn's own code.
"""

import sys
from types import ModuleType

import boostcore
from boostcore.dropin.class_names import rename

NAME = "sklearn.ensemble"
PARTIAL_DEPENDENCE = "sklearn.inspection._partial_dependence"
# These libraries build on the private attributes of scikit-learn's classes, so they get those.
KEEP_ORIGINALS = frozenset(
    {"sklearn", "causalml", "daal4py", "econml", "imblearn", "sklearnex", "skopt", "sksurv"}
)

# The classes that have been replaced, by name.
ORIGINALS: dict[str, type] = {}


def redirect(module: ModuleType) -> None:
    """Make the module look the classes up when they are asked for, according to who asks."""
    contents = vars(module)
    ORIGINALS.update({name: contents.pop(name) for name in boostcore.__all__ if name in contents})
    for address in {NAME, *map(address_beside, ORIGINALS.values())}:
        _look_up_on_demand(sys.modules[address])


def admit_to_recursion(module: ModuleType) -> None:
    """Let ``partial_dependence`` choose its method for our classes as it does for the originals.

    Its two methods give different numbers. It chooses by `isinstance`, which also takes a tuple.
    """
    for base in ("BaseGradientBoosting", "BaseHistGradientBoosting", "RandomForestRegressor"):
        if (theirs := getattr(module, base, None)) is not None:
            own = [getattr(boostcore, it) for it in ORIGINALS if issubclass(ORIGINALS[it], theirs)]
            able = [it for it in own if hasattr(it, "_compute_partial_dependence_recursion")]
            setattr(module, base, (theirs, *able))


def address_beside(original: type) -> str:
    """Return the package around the original's module, which is as near as our class can be."""
    return original.__module__.rpartition(".")[0]


def _look_up_on_demand(module: ModuleType) -> None:
    def find(name: str) -> type:
        if name not in ORIGINALS:
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
        original = ORIGINALS[name]
        if _needs_original(sys._getframe(1).f_globals.get("__name__")):
            return original
        own = getattr(boostcore, name)
        rename(own, address_beside(original))
        own.register(original)  # A model from an older pickle still passes `isinstance`.
        return own

    vars(module).update(__getattr__=find, __dir__=lambda: sorted({*vars(module), *ORIGINALS}))


def _needs_original(module: object) -> bool:
    """Say whether the module of this name is a part of a library that needs the real classes."""
    package, *inner = str(module).split(".")
    return package in KEEP_ORIGINALS and "tests" not in inner
