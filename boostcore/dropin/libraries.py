"""``xgboost`` and ``lightgbm`` as second names of our faces.

``xgboost.core`` is the very module ``boostcore.xgboost.core``, never a copy. So each class exists
once, and a tool that patches a function under one name patches it under both.
"""

import sys
from collections.abc import Iterator
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any

from boostcore.dropin.class_names import rename

# The submodules that define each library's main classes. Tools such as shap look for them in
# `sys.modules` without importing them, since importing the original brings them along.
CLASS_MODULES = {"xgboost": ("core", "sklearn"), "lightgbm": ("basic", "sklearn")}
NAMES = tuple(CLASS_MODULES)


class LibraryFinder:
    """A finder for ``sys.meta_path`` that answers for both libraries and their distributions."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        own = face_spec(name) if name.partition(".")[0] in NAMES else None
        if own is None:
            return None
        loader: Any = _FaceLoader(own)
        spec = ModuleSpec(name, loader, origin=own.origin)
        spec.submodule_search_locations = own.submodule_search_locations
        return spec

    def find_distributions(self, context: Any = None) -> Iterator[Any]:
        # A list of all distributions names none, and goes on showing what is really installed.
        name = (getattr(context, "name", None) or "").lower()
        if name in NAMES:
            from boostcore.dropin.distribution import FaceDistribution

            yield FaceDistribution(name)

    def invalidate_caches(self) -> None:
        """Do nothing, as there is no cache."""


def face_spec(name: str) -> ModuleSpec | None:
    """Return the spec of our module that stands for this one, if there is one."""
    own = f"boostcore.{name}"
    if own in sys.modules:
        return sys.modules[own].__spec__ or ModuleSpec(own, None)
    try:
        return find_spec(own)
    except ModuleNotFoundError:  # We lack its parent too.
        return None


class _FaceLoader:
    """Gives the import system one of our modules, where it expects a new one."""

    def __init__(self, own: ModuleSpec) -> None:
        self._own = own

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        module = import_module(self._own.name)
        self._own = module.__spec__ or self._own
        return module

    def exec_module(self, module: ModuleType) -> None:
        module.__spec__ = self._own  # The import system has overwritten it.
        name = self._own.name.removeprefix("boostcore.")
        if name in NAMES:
            _complete(module, name)

    def load_module(self, name: str) -> ModuleType:
        """Load in the old manner, as the import hooks of MLflow and other tools do."""
        module = sys.modules[name] = import_module(self._own.name)
        self.exec_module(module)
        return module


def _complete(face: ModuleType, library: str) -> None:
    """Load all that the original loads when it is imported, though a face may load it lazily."""
    # Optuna and MLflow read the public names from the module's dictionary.
    public = {name: getattr(face, name) for name in getattr(face, "__all__", ())}
    vars(face).update(public)
    for part in CLASS_MODULES[library]:
        # These are not imported by their second names. Another thread may be doing that, and
        # then it holds their locks while it waits for this import of their package.
        name = f"{library}.{part}"
        if face_spec(name) is None:
            continue
        module = sys.modules[name] = import_module(f"boostcore.{name}")
        for kind in public.values():
            is_here = isinstance(kind, type) and getattr(module, kind.__name__, None) is kind
            if is_here and not issubclass(kind, BaseException):
                rename(kind, name)
    face.__name__ = library  # `mlflow.autolog` chooses by this how to log a module's models.


def replace_if_imported(library: str) -> None:
    """Make later imports give the face, though the original has been imported."""
    names = [name for name in list(sys.modules) if name.partition(".")[0] == library]
    # The submodules that we lack stay, since the original's objects import some as they work.
    for name in names:
        if face_spec(name) is not None:
            del sys.modules[name]
    if names:
        import_module(library)
