"""Encoded rows and features, turned back into what a user can read."""

import datetime
import math
from typing import Any

from boostcore.data.encoding import NUMBER
from boostcore.data.schema import Schema


def feature_label(schema: Schema, feature: int) -> Any:
    """Return a feature's name, or f0, f1 and so on if the training data had no names."""
    return f"f{feature}" if schema.names is None else schema.names[feature]


def decode_cell(schema: Schema, feature: int, cell: float) -> Any:
    """Return the number, level, date or duration that a cell stands for; None if it is missing."""
    if math.isnan(cell):
        return None
    held = schema._features.get(feature, NUMBER)
    value: Any = held.levels[int(cell)] if held.levels else cell
    try:
        if held.kind == "date":
            return datetime.datetime(1970, 1, 1) + datetime.timedelta(seconds=value)
        if held.kind == "duration":
            return datetime.timedelta(seconds=value)
    except OverflowError:
        pass  # an infinite threshold, say
    return value
