"""The trained model, its file format and its validation."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from boostcore.model.model import Model


def _unpickle(data: bytes) -> "Model":
    """Rebuild a pickled model. Every pickle names this function, so it must never move."""
    from boostcore.model.storage import from_bytes

    return from_bytes(data)
