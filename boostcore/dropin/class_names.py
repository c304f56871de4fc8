"""The faces' classes under the originals' addresses, and their pickles under our own.

Some tools know a model by ``type(model).__module__``. MLflow stores that address, and chooses by it
how to read the model back. So under the alias a class says that it is ``lightgbm.basic.Booster``.
A pickle must not say so, or the real library would be handed our state when the alias is off.
"""

import copyreg
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any


def rename_classes(module: ModuleType, address: str) -> None:
    """Give the face's public classes in this module the address that it has under the alias."""
    face = f"boostcore.{address.partition('.')[0]}."
    for name in dir(module):
        kind = getattr(module, name)
        if isinstance(kind, type) and kind.__module__.startswith(face) and _is_public(kind, face):
            copyreg.pickle(kind, partial(_reduce, kind.__module__))
            kind.__module__ = address


def _is_public(kind: type, face: str) -> bool:
    """Say whether the face exports the class. Callbacks and helpers are merely imported here."""
    return getattr(import_module(face.rstrip(".")), kind.__name__, None) is kind and not (
        issubclass(kind, BaseException) or kind.__module__.endswith(".callback")
    )


def _reduce(home: str, instance: Any) -> Any:
    """Return the instance's usual recipe for pickle, with its class named by its real module."""
    make, arguments, *rest = instance.__reduce_ex__(4)
    if make is not vars(copyreg)["__newobj__"]:
        return make, arguments, *rest
    return new_instance, (home, type(instance).__name__, *arguments[1:]), *rest


def new_instance(home: str, name: str, *arguments: Any) -> Any:
    """Make an empty instance for a pickle to fill. Stored pickles name this function."""
    kind = getattr(import_module(home), name)
    return kind.__new__(kind, *arguments)
