"""The trained model, its file format and its validation."""

from boostcore.model.model import unpickle as _unpickle

# Every pickle of a model names the function at this address, so it must never move.
_unpickle.__module__ = __name__
_unpickle.__name__ = _unpickle.__qualname__ = "_unpickle"
