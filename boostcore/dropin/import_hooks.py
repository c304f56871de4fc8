"""Acting on another library's module just after it is imported, and never importing it for that."""

import sys
from collections.abc import Callable, Mapping
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

Action = Callable[[ModuleType], None]


class AfterImport:
    """A finder for ``sys.meta_path`` that adds an action to the loading of some modules."""

    def __init__(self, actions: Mapping[str, Action]) -> None:
        self._actions = actions
        # Other libraries have finders of this kind too, which ask every finder in turn, as this
        # one does. Python holds its import lock during a search, so no two threads are in here.
        self._searching: set[str] = set()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self._actions or name in self._searching:
            return None
        self._searching.add(name)
        try:
            finders = [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]
            spec = next(filter(None, (it.find_spec(name, path, target) for it in finders)), None)
        finally:
            self._searching.remove(name)
        if spec is not None and spec.loader is not None:
            loader: Any = _ActingLoader(spec.loader, self._actions[name])
            spec.loader = loader
        return spec


def is_alias_on() -> bool:
    """Say whether the alias is on in this process."""
    return any(isinstance(finder, AfterImport) for finder in sys.meta_path)


class _ActingLoader:
    """A module's own loader, followed by an action."""

    def __init__(self, loader: Any, action: Action) -> None:
        self._loader, self._action = loader, action

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._loader
        if module.__spec__ is not None:
            module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._action(module)

    def load_module(self, name: str) -> ModuleType:
        """Load in the old manner, as the import hooks of MLflow and other tools do."""
        module = self._loader.load_module(name)
        self._action(module)
        return module
