"""A Booster as XGBoost's model file, and as a pickle."""

import os
from dataclasses import replace
from typing import Any

from boostcore.common.messages import warn
from boostcore.interop.float32_error import coarse_columns
from boostcore.interop.xgboost import attributes, exact, read, write
from boostcore.interop.xgboost import document as documents
from boostcore.interop.xgboost.document import Data, Document, Section
from boostcore.model import container, storage
from boostcore.model.ensemble import Ensemble
from boostcore.model.validation import MAX_NODES
from boostcore.xgboost.booster import configuration
from boostcore.xgboost.booster.state import Origin, State
from boostcore.xgboost.matrix.tables import types_by_schema

# These attributes are a part of the file, and no note of the user's.
OWN_ATTRIBUTES = (attributes.DESCRIPTION, *exact.ATTRIBUTES)
PICKLED = ("params", "attributes", "feature_names", "feature_types", "spare_levels", "n_rounds")


def make_document(state: State, warns: bool = True) -> Document:
    """Return the document, which also holds the model in float64 unless XGBoost trained it."""
    model, names = named_model(state), state.feature_names
    check_columns(state)
    if state.origin is not None and state.origin.trees is None:
        document = documents.decode(state.origin.data).entries
        learner = document["learner"]
        learner.update(feature_names=names or [], feature_types=state.feature_types or [])
        learner["attributes"] = dict(state.attributes)
        return document
    gives_labels = model.link == "softmax" and state.params.get("objective") == "multi:softmax"
    document = write.make_document(
        model,
        configuration.stated(state),
        gives_labels=gives_labels,
        spare_levels=state.spare_levels,
    )
    learner = document["learner"]
    coarse = coarse_columns(model)
    if fault := write.float32_fault(model, coarse):
        # The float64 model is whole, so only XGBoost has to refuse. It quotes this name.
        learner["objective"] = {"name": fault}
        warn(f"load_model reads this file, but XGBoost will refuse it. {fault}")
    elif warns:
        write.warn_if_coarse(model, coarse)
        write.warn_if_sorted(model)
    if state.feature_types is not None:
        learner["feature_types"] = types_by_schema(model.schema, state.feature_types)
    if model.coefficients is not None:
        learner["gradient_booster"]["model"]["boosted_rounds"] = state.n_rounds or 1
    # The attributes come last, so that they are computed while the trees go to the disk.
    description, rest = learner.pop("attributes"), Section(dict(learner), "'learner'")
    learner["attributes"] = lambda: (
        description | exact.exact_attributes(model, rest) | state.attributes
    )
    return document


def named_model(state: State) -> Ensemble:
    """Return the model with the names that were set on its booster, if they can be its own."""
    model, names = state.model, state.feature_names
    if names == _names_of(model) or (names and len(set(names)) != model.n_features):
        return model
    return replace(model, schema=replace(model.schema, names=tuple(names) if names else None))


def check_columns(state: State) -> None:
    """Refuse names or types that were set for another number of features."""
    n_features = state.model.n_features
    for name in ("feature_names", "feature_types"):
        if (given := getattr(state, name)) is not None and len(given) != n_features:
            raise ValueError(f"{name} has {len(given)} entries for {n_features} features")


def load(state: State, source: Any, missing: float | None = None) -> None:
    """Read a file or its bytes into a state, which stays as it was if that fails."""
    data = documents.contents(source)
    if data[: len(container.MAGIC)] == container.MAGIC:
        return hold_model(state, storage.from_bytes(bytes(data)))
    with documents.naming_source(source):
        _read_document(state, documents.decode(data), data, missing)


def hold_model(state: State, model: Ensemble) -> None:
    """Make a state hold one of boostcore's models, with its names and types."""
    if model.is_composite or model.tree_weights is not None:
        raise ValueError("a Booster holds a plain sum of trees, and this model is none")
    state.hold(model)
    state.attributes, state.feature_names, state.spare_levels = {}, _names_of(model), {}
    is_typed = state.feature_names or model.category_counts.any()
    state.feature_types = types_by_schema(model.schema) if is_typed else None


def _names_of(model: Ensemble) -> list[str] | None:
    return None if model.schema.names is None else list(map(str, model.schema.names))


def _read_document(state: State, document: Section, data: Data, missing: float | None) -> None:
    model = read.read_model(document, missing, all_rounds=True)
    learner = document.section("learner")
    notes = learner.section("attributes", {})
    kept = {name: notes.get(name, str) for name in notes.entries if name not in OWN_ATTRIBUTES}
    names, types = learner.texts("feature_names"), learner.texts("feature_types")
    booster, objective = learner.section("gradient_booster"), learner.section("objective")
    params = configuration.flattened(objective.entries)
    n_rounds, spare = None, attributes.read_spare_levels(learner)
    if model.coefficients is not None:
        n_rounds = booster.section("model").count("boosted_rounds", MAX_NODES, 0)
    is_softmax = objective.get("name", str) == "multi:softmax"
    state.params.pop("objective", None)
    state.params |= params | ({"booster": "dart"} if booster.get("name", str) == "dart" else {})
    state.hold(model, n_rounds)
    if is_softmax:
        state.params["objective"] = "multi:softmax"
    state.attributes, state.feature_names, state.feature_types = kept, names or None, types or None
    state.spare_levels = spare
    state.origin = None if notes.entries.keys() & OWN_ATTRIBUTES else Origin(bytes(data))


def save(state: State, path: str | os.PathLike[str]) -> None:
    """Write the file in one step."""
    write.write_document(make_document(state), path)


def to_pickled(state: State) -> dict[str, Any]:
    """Return a state as plain containers."""
    state = state.copied()
    fields = {name: getattr(state, name) for name in PICKLED}
    model = storage.to_bytes(state.model) if state.has_model else None
    return fields | {"model": model, "origin": state.origin and tuple(state.origin)}


def from_pickled(fields: dict[str, Any]) -> State:
    """Undo `to_pickled`."""
    state = State()
    if fields["model"] is not None:
        state.hold(storage.from_bytes(fields["model"]))
    for name in PICKLED:
        setattr(state, name, fields[name])
    state.origin = fields["origin"] and Origin(*fields["origin"])
    return state


def from_xgboosts_pickle(handle: bytes | bytearray | None) -> State:
    """Return the state in a pickle of XGBoost's own Booster: a model and a configuration."""
    state = State()
    if handle is not None:
        with documents.opened(handle) as whole:
            document = whole.section("Model")
            _read_document(state, document, documents.encode(document.entries, True), None)
            configuration.apply(state, whole.section("Config"))
    return state
