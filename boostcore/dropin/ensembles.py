"""``sklearn.ensemble`` with our classes in place of those that we have.

Only the public module changes. The originals stay in the private modules that define them, which is
where pickles look, so a stored scikit-learn model opens as what it is.
"""

import sys
from types import ModuleType

import boostcore

NAME = "sklearn.ensemble"
# These libraries build on the private attributes of scikit-learn's classes, so they get those.
KEEP_ORIGINALS = frozenset(
    {"sklearn", "causalml", "daal4py", "econml", "imblearn", "sklearnex", "skopt", "sksurv"}
)


def redirect(module: ModuleType) -> None:
    """Make the module look the classes up when they are asked for, according to who asks."""
    contents = vars(module)
    originals = {name: contents.pop(name) for name in boostcore.__all__ if name in contents}

    def find(name: str) -> type:
        if name not in originals:
            raise AttributeError(f"module {NAME!r} has no attribute {name!r}")
        if needs_original(sys._getframe(1).f_globals.get("__name__")):
            return originals[name]
        own = getattr(boostcore, name)
        # A model that was unpickled, or made before the alias, still passes `isinstance`.
        own.register(originals[name])
        return own

    contents.update(__getattr__=find, __dir__=lambda: sorted({*contents, *originals}))


def needs_original(module: object) -> bool:
    """Say whether the module of this name is a part of a library that needs the real classes."""
    package, *inner = str(module).split(".")
    return package in KEEP_ORIGINALS and "tests" not in inner
