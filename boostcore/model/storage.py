"""Models as bytes and as files. ``docs/model-format.md`` describes the format."""

import os
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from boostcore.data.schema import Schema
from boostcore.data.targets.classes import classes_from_state, classes_to_state
from boostcore.engine.base.trees import NODE_DTYPE, Trees
from boostcore.model import container, derived, smooth
from boostcore.model.card.card import Card
from boostcore.model.card.intervals import Calibration, spread_schema
from boostcore.model.card.values import read_object
from boostcore.model.ensemble import Ensemble
from boostcore.model.extracted.extraction import Extraction
from boostcore.model.marginals import distribution
from boostcore.model.monitoring.profile import Profile
from boostcore.model.monitoring.profiling import profile_of

FIELDS = {"schema", "link", "objective", "trees_per_round", "classes"}
# One array per field of a node, so that the file does not depend on the engine's record.
NODE_ARRAYS = {
    "feature": np.int32,
    "threshold": np.float64,
    "left": np.int32,
    "missing_goes_left": np.uint8,
    "category_count": np.int32,
    "gain": np.float64,
    "cover": np.float64,
}
ARRAYS = {"base_score", "tree_starts", "tree_outputs", "values", "categories", *NODE_ARRAYS}
OPTIONAL_ARRAYS = ("coefficients", "replaced_score", "tree_weights")
NOTES = ("trained_with", "settings", "chosen", "metadata")
OPTIONAL_FIELDS = ("expects_offsets", "extracted", "smooth", "intervals", "profile", *NOTES)
SPREAD_FIELDS = {"link": "exp", "objective": "reg:gamma", "trees_per_round": 1, "classes": None}
NODES_AT_A_TIME = 8192  # which stay in the cache while each of their fields is copied

Parts = tuple[dict[str, Any], container.Arrays]


def to_bytes(model: Ensemble) -> bytes:
    """Return the contents of a model's file."""
    return container.pack(*_parts_of(model))


def stored_card(model: Ensemble) -> Card:
    """Return the card as a file holds it, for whatever model gets it next."""
    return replace(model.card, sample=None, profile=profile_of(model), made_for=None)


def _parts_of(model: Ensemble) -> Parts:
    trees = model.trees
    classes = None if model.classes is None else classes_to_state(model.classes)
    if classes is not None:
        classes_from_state(classes)  # fail now, rather than write a file that cannot be read
    fields: dict[str, Any] = {
        "schema": model.schema.to_state(),
        "link": model.link,
        "objective": model.objective,
        "trees_per_round": model.trees_per_round,
        "classes": classes,
        **({"expects_offsets": True} if model.expects_offsets else {}),
    }
    columns = _split_nodes(trees.nodes)
    rows = columns.pop("rows")
    arrays = {
        "base_score": model.base_score,
        "tree_starts": trees.starts,
        "tree_outputs": trees.outputs,
        **columns,
        "rows": rows if rows.any() else None,
        "values": trees.values,
        "categories": trees.categories,
        **{name: getattr(model, name) for name in OPTIONAL_ARRAYS},
        **({} if model.derived is None else model.derived.arrays()),
        **({} if model.marginals is None else model.marginals.arrays()),
    }
    blocks = [{"first_output": it.first_output} for it in model.smooth]
    card = stored_card(model)
    fields |= {name: it for name in NOTES if (it := getattr(card, name)) is not None}
    if card.profile is not None:
        fields["profile"], own = card.profile.to_state()
        arrays |= _prefixed("profile", own)
    calibrations = [_calibration_parts(it) for it in card.intervals]
    lists = {
        "extracted": model.extracted.to_state() if model.extracted else ([], []),
        "smooth": (blocks, [it.arrays() for it in model.smooth]),
        "intervals": ([it for it, _ in calibrations], [it for _, it in calibrations]),
    }
    for key, (entries, by_entry) in lists.items():
        fields |= {key: entries} if entries else {}
        for number, own in enumerate(by_entry):
            arrays |= _prefixed(f"{key}.{number}", own)
    return fields, {name: array for name, array in arrays.items() if array is not None}


def _calibration_parts(calibration: Calibration) -> Parts:
    arrays = calibration.arrays()
    if calibration.spread is not None:
        arrays |= _prefixed("spread", _parts_of(calibration.spread)[1])
    return {"rows": calibration.n_rows}, arrays


def _prefixed(prefix: str, arrays: container.Arrays) -> container.Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def from_bytes(data: bytes | bytearray | memoryview) -> Ensemble:
    """Return the model in a file's contents, or raise ValueError."""
    if not isinstance(data, bytes | bytearray | memoryview):
        raise ValueError(f"cannot load the model: it is {type(data).__name__}, not bytes")
    try:
        return _read_model(bytes(data))
    except ValueError as error:
        raise ValueError(f"cannot load the model: {error}") from None


def read_file(path: str | os.PathLike[str]) -> Ensemble:
    """Return the model in a file, or raise ValueError."""
    with Path(path).open("rb") as file:
        return read_stream(file, repr(os.fspath(path)))


def read_stream(file: IO[bytes], name: str = "the model") -> Ensemble:
    """Return the model in the rest of an open file, or raise ValueError."""
    if not isinstance(file.read(0), bytes):
        raise TypeError("the file is open for text; open it with 'rb'")
    try:
        prefix = b""
        while more := file.read(container.PREFIX.size - len(prefix)):  # A pipe may give less.
            prefix += more
        container.check_prefix(prefix)  # before reading all of some other large file
        return _read_model(prefix + file.read())
    except ValueError as error:
        raise ValueError(f"cannot load {name}: {error}") from None


def _read_model(data: bytes) -> Ensemble:
    fields, arrays = container.unpack(data)
    container.check_keys("the header", fields, FIELDS, OPTIONAL_FIELDS)
    calibrations = _take_list("intervals", fields, arrays)
    of_profile = _take_prefixed("profile", arrays) if "profile" in fields else None
    model = _read_ensemble(fields, arrays, Schema.from_state(fields["schema"]))
    if any(fields.get(name, "") is None for name in NOTES):
        raise ValueError("an optional entry of the header is null")
    if type(trained_with := fields.get("trained_with", "")) is not str:
        raise ValueError("trained_with must be a name")
    if calibrations[0] and (len(calibrations[0]) != model.n_outputs or model.classes is not None):
        raise ValueError("intervals need an entry for each output of a regressor")
    notes: dict[str, Any] = {name: read_object(name, fields.get(name)) for name in NOTES[1:]}
    card = Card(
        trained_with or None,
        **notes,
        intervals=tuple(map(partial(_read_calibration, model), *calibrations)),
    )
    if of_profile is not None:
        profile = Profile.from_state(fields["profile"], of_profile, model.schema, model.n_outputs)
        card = replace(card, profile=profile)
    return model.with_card(card)


def _read_calibration(model: Ensemble, entry: Any, arrays: container.Arrays) -> Calibration:
    container.check_keys("an entry of intervals", entry, {"rows"})
    of_spread = _take_prefixed("spread", arrays)
    offered = range(model.n_features, len(model.category_counts))
    calibration = Calibration.from_arrays(entry["rows"], arrays, offered)
    if not of_spread:
        return calibration
    schema = spread_schema(model.schema, len(calibration.extracted))
    spread = _read_ensemble(SPREAD_FIELDS, of_spread, schema)
    if spread.n_outputs != 1:
        raise ValueError("the spread of intervals must have one output")
    return replace(calibration, spread=spread)


def _read_ensemble(fields: dict[str, Any], arrays: container.Arrays, schema: Schema) -> Ensemble:
    if fields.get("expects_offsets", True) is not True:
        raise ValueError("expects_offsets must be true or absent")
    extractors = _take_list("extracted", fields, arrays)
    blocks = tuple(map(_read_smooth, *_take_list("smooth", fields, arrays)))
    # The arrays of a group come all together or not at all.
    groups = [it for it in (derived.ARRAYS, distribution.ARRAYS) if arrays.keys() & it]
    required = ARRAYS.union(*groups)
    container.check_keys("the list of arrays", arrays, required, (*OPTIONAL_ARRAYS, "rows"))
    nodes = _read_nodes(arrays)
    # Copies, so that the model does not keep the whole file in memory.
    owned: dict[str, Any] = {name: arrays[name].copy() for name in arrays.keys() - NODE_ARRAYS}
    features = [owned[name] for name in derived.ARRAYS if name in owned]
    strata = [owned[name] for name in distribution.ARRAYS if name in owned]
    return Ensemble(
        schema=schema,
        trees=Trees(
            nodes, owned["values"], owned["tree_starts"], owned["tree_outputs"], owned["categories"]
        ),
        base_score=owned["base_score"],
        link=fields["link"],
        objective=fields["objective"],
        trees_per_round=fields["trees_per_round"],
        classes=None if fields["classes"] is None else classes_from_state(fields["classes"]),
        expects_offsets="expects_offsets" in fields,
        **{name: owned[name] for name in OPTIONAL_ARRAYS if name in owned},
        derived=derived.Derived(schema.n_features, *features) if features else None,
        extracted=Extraction.from_state(schema, *extractors) if extractors[0] else None,
        smooth=blocks,
        marginals=distribution.Marginals(*strata) if strata else None,
    )


def _take_list(
    key: str, fields: dict[str, Any], arrays: container.Arrays
) -> tuple[list[Any], list[container.Arrays]]:
    """Return the entries of an optional list, and copies of their arrays, which are removed."""
    entries = fields.get(key, [])
    is_list = type(entries) is list and all(type(it) is dict for it in entries)
    if not is_list or (key in fields and not entries):
        raise ValueError(f"{key} must be a list of one or more objects, or absent")
    by_prefix: dict[str, container.Arrays] = {f"{key}.{it}": {} for it in range(len(entries))}
    for name in list(arrays):
        *start, own = name.split(".", 2)
        if (prefix := ".".join(start)) in by_prefix:
            by_prefix[prefix][own] = arrays.pop(name).copy()
    return entries, list(by_prefix.values())


def _take_prefixed(prefix: str, arrays: container.Arrays) -> container.Arrays:
    """Return copies of the arrays whose names have this prefix, and remove them."""
    names = [it for it in arrays if it.startswith(f"{prefix}.")]
    return {it.removeprefix(f"{prefix}."): arrays.pop(it).copy() for it in names}


def _read_smooth(entry: Any, arrays: container.Arrays) -> smooth.Smooth:
    container.check_keys("an entry of smooth terms", entry, {"first_output"})
    container.check_keys("the arrays of smooth terms", arrays, set(smooth.ARRAYS))
    return smooth.Smooth(entry["first_output"], **arrays)


def _split_nodes(nodes: np.ndarray) -> container.Arrays:
    kinds = NODE_ARRAYS | {"rows": np.int32}
    columns = {name: np.empty(len(nodes), dtype) for name, dtype in kinds.items()}
    _copy_fields(nodes, columns, columns, len(nodes))
    return columns


def _read_nodes(arrays: container.Arrays) -> np.ndarray:
    n_nodes = arrays["feature"].size
    kinds = NODE_ARRAYS | ({"rows": np.int32} if "rows" in arrays else {})
    for name, dtype in kinds.items():
        if arrays[name].dtype != dtype or arrays[name].shape != (n_nodes,):
            raise ValueError(f"array {name!r} must hold one {np.dtype(dtype)} per node")
    nodes = np.zeros(n_nodes, NODE_DTYPE)
    _copy_fields(arrays, nodes, kinds, n_nodes)
    if arrays["category_count"].any():
        counts = arrays["category_count"].astype(np.int64)
        nodes["category_start"] = np.where(counts > 0, np.cumsum(counts) - counts, 0)
    return nodes


def _copy_fields(source: Any, target: Any, names: Iterable[str], n_nodes: int) -> None:
    pairs = [(source[name], target[name]) for name in names]
    for start in range(0, n_nodes, NODES_AT_A_TIME):
        for given, copied in pairs:
            copied[start : start + NODES_AT_A_TIME] = given[start : start + NODES_AT_A_TIME]
