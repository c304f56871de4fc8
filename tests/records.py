"""Reaching the parts of a `Model`, for tests of the layers below it."""

from dataclasses import replace

from boostcore.common.handle import record_of
from boostcore.model import storage
from boostcore.model.card.card import BLANK
from boostcore.model.model import Model


def to_bytes(model):
    return storage.to_bytes(record_of(model))


def without_card(model):
    """Return the bytes of all that predicts, for fits whose settings or rows differ on purpose."""
    return storage.to_bytes(record_of(model).with_card(BLANK))


def from_bytes(data):
    return Model(storage.from_bytes(data))


def changed(model, **parts):
    return Model(replace(record_of(model), **parts))
