"""What boostcore notes in a document's attributes, which XGBoost keeps and does not read.

XGBoost may go on to rename, slice or train the model, so each note says what it was written for
and is dropped once that has changed.
"""

import json
from typing import Any, NamedTuple

from numpy.typing import NDArray

from boostcore.data.schema import Schema
from boostcore.data.targets.classes import classes_from_state, classes_to_state
from boostcore.interop.xgboost.columns import Levels, write_names
from boostcore.interop.xgboost.document import Section, parse_json
from boostcore.model.ensemble import Ensemble
from boostcore.model.validation import MAX_NODES

DESCRIPTION = "boostcore"


class Description(NamedTuple):
    """The parts of a model that XGBoost's format cannot hold."""

    schema: Schema
    objective: str
    classes: NDArray[Any] | None
    expects_offsets: bool
    n_trees: int
    spare_levels: Levels

    def check_marker(self, n_trees: int) -> None:
        """Refuse trees that XGBoost has added, which may or may not know the missing number."""
        marker = self.schema.missing
        if marker == marker and n_trees > self.n_trees:
            raise ValueError(
                f"XGBoost added rounds to a model that had missing={marker:g}, and does not record "
                f"whether it was given that number. Call from_xgboost with missing={marker:g} if "
                "it was, and otherwise with missing=float('nan')"
            )


def describe(
    model: Ensemble, schema: Schema, written_as: str, n_trees: int, spare: Levels
) -> dict[str, str]:
    """Return the attribute that describes a model exported under this objective."""
    fields: dict[str, Any] = {
        "schema": schema.to_state(),
        "objective": model.objective,
        "classes": None if model.classes is None else classes_to_state(model.classes),
        "written_as": written_as,
        "expects_offsets": model.expects_offsets,
        "n_trees": n_trees,
    }
    if spare:
        fields["spare_levels"] = [spare.get(position, []) for position in range(model.n_features)]
    return {DESCRIPTION: json.dumps(fields, separators=(",", ":"))}


def read_description(learner: Section, n_features: int, objective: str) -> Description | None:
    """Return the description, if there is one and it still applies."""
    attributes = learner.section("attributes", {})
    if DESCRIPTION not in attributes:
        return None
    fields = parse_json(attributes.get(DESCRIPTION, str), f"the attribute {DESCRIPTION!r}")
    schema = Schema.from_state(fields.get("schema"))
    if (schema.n_features, write_names(schema)) != (n_features, learner.texts("feature_names")):
        return None
    if fields.get("written_as", str) != objective:
        return None
    state = fields.entries.get("classes")
    classes = None if state is None else classes_from_state(state)
    expects_offsets = fields.get("expects_offsets", bool, False)
    n_trees = fields.count("n_trees", MAX_NODES, MAX_NODES)
    objective, spare = fields.get("objective", str), _spare_levels(fields)
    return Description(schema, objective, classes, expects_offsets, n_trees, spare)


def read_spare_levels(learner: Section) -> Levels:
    """Return the levels that have a code in the file, though no training row had them."""
    text = learner.section("attributes", {}).get(DESCRIPTION, str, "{}")
    return _spare_levels(parse_json(text, f"the attribute {DESCRIPTION!r}"))


def _spare_levels(fields: Section) -> Levels:
    lists = fields.get("spare_levels", list, [])
    if not all(type(it) is list and set(map(type, it)) <= {int, str} for it in lists):
        raise fields.fault("spare_levels", "must hold lists of texts or integers")
    return {position: levels for position, levels in enumerate(lists) if levels}
