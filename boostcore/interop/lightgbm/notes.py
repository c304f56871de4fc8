"""What boostcore notes in an exported file: the parts of a model that the format cannot hold.

LightGBM passes over the note and does not write it again, so it never outlives its trees.
"""

import json
from typing import Any, NamedTuple

from numpy.typing import NDArray

from boostcore.data.schema import Schema
from boostcore.data.targets.classes import classes_from_state, classes_to_state
from boostcore.interop.lightgbm.columns import write_names
from boostcore.interop.lightgbm.parse import parse_json
from boostcore.interop.lightgbm.record import ModelFile
from boostcore.model.ensemble import Ensemble


class Note(NamedTuple):
    schema: Schema
    objective: str
    classes: NDArray[Any] | None
    code_columns: list[int]  # the categorical columns that LightGBM gets as plain numbers


def write_note(model: Ensemble, code_columns: list[int]) -> str:
    fields = {
        "schema": model.schema.to_state(),
        "objective": model.objective,
        "classes": None if model.classes is None else classes_to_state(model.classes),
        "code_columns": code_columns,
    }
    return json.dumps(fields, separators=(",", ":"))


def read_note(file: ModelFile) -> Note | None:
    """Return the note, if there is one and the columns have not been renamed since."""
    if not file.note:
        return None
    fields = parse_json(file.note, "the line 'boostcore'")
    if not (
        type(fields) is dict
        and type(fields.get("objective")) is str
        and type(positions := fields.get("code_columns")) is list
        and all(type(position) is int for position in positions)
    ):
        raise ValueError("the line 'boostcore' has a bad set of fields")
    schema = Schema.from_state(fields.get("schema"))
    if schema.n_features != file.n_features or write_names(schema) != file.feature_names:
        return None
    classes = None if fields.get("classes") is None else classes_from_state(fields["classes"])
    return Note(schema, fields["objective"], classes, positions)
