"""The faces' classes under the originals' addresses, and their pickles under our own.

Some tools know a model by ``type(model).__module__``. MLflow stores that address and chooses by it
how to read the model back, and skforecast decides by it whether to declare categorical features. So
under the alias a class says that it is ``lightgbm.basic.Booster``. A pickle must not say so, or the
real library would be handed our state when the alias is off.
"""

import copyreg
from functools import partial
from importlib import import_module
from typing import Any

from boostcore.dropin.import_hooks import is_alias_on


def rename(kind: type, address: str) -> None:
    """Say that one of our classes is from another module, which must hold it too."""
    if kind.__module__.startswith("boostcore."):
        copyreg.pickle(kind, partial(_reduce, kind.__module__))
        kind.__module__ = address


def _reduce(home: str, instance: Any) -> Any:
    """Return the instance's usual recipe for pickle, with its class named by its real module."""
    make, arguments, *rest = instance.__reduce_ex__(4)
    if make is not vars(copyreg)["__newobj__"]:
        return make, arguments, *rest
    return new_instance, (home, type(instance).__name__, *arguments[1:]), *rest


def new_instance(home: str, name: str, *arguments: Any) -> Any:
    """Make an empty instance for a pickle to fill. Stored pickles name this function."""
    kind = getattr(import_module(home), name)
    if is_alias_on():  # Asking the library for the class renames it, as tools expect.
        face = home.split(".")[1]
        getattr(import_module("sklearn.ensemble" if face == "sklearn" else face), name, None)
    return kind.__new__(kind, *arguments)
