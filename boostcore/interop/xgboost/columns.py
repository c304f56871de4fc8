"""Names and category levels, between a `Schema` and XGBoost's document.

XGBoost's splits list category codes. Since 3.1 a model trained on a frame also stores the level of
each code, in the frame's order. boostcore's codes follow the sorted levels.
"""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.limits import MAX_LEVELS
from boostcore.common.messages import show
from boostcore.data.readers.names import find_name, name_column
from boostcore.data.readers.values import Value, read_cell
from boostcore.data.schema import Schema
from boostcore.interop.xgboost.document import Document, Section

# What one of XGBoost's codes becomes if it is no level of ours.
UNUSED, BLANK = -1, -2
# A file without levels does not say how many codes there are. Those that no split lists still
# differ from a missing value, so the schema leaves room above the largest that is listed.
FEWEST_BARE_CODES = 256
MOST_BARE_CODES = 2**22  # This caps their total, since a tiny file could ask for any number.
WHOLE_TEXT_SINCE = (3, 4, 0)
# XGBoost's numbers for the types of integer levels.
INT64 = 15
UNSIGNED_TYPES = {10: np.uint8, 12: np.uint16, 14: np.uint32, 16: np.uint64}

Levels = dict[int, Sequence[Any]]  # for each categorical feature, the level of each XGBoost code


def read_schema(
    learner: Section,
    booster: Section,
    n_features: int,
    version: tuple[int, ...],
    categories: Mapping[Any, Any],
    largest_codes: Mapping[int, int],
) -> tuple[Schema, Levels]:
    """Return the columns. Their levels are the user's, or else the file's, or else the codes."""
    names = _read_names(learner, n_features)
    levels = _given_levels(categories, names, n_features)
    levels |= _read_levels(booster, n_features, levels, version)
    bare = _bare_levels({at: code for at, code in largest_codes.items() if at not in levels})
    levels |= bare
    types = learner.texts("feature_types")[:n_features] if "trees" in booster else []
    unused = {at for at, name in enumerate(types) if name == "c"} - levels.keys()
    return _make_schema(n_features, names, levels, unused, sorted(bare)), levels


def recoding(schema: Schema, position: int, cells: Sequence[Any]) -> NDArray[np.int64]:
    """Return our code, `UNUSED` or `BLANK` for each of XGBoost's codes."""
    codes: dict[Value | None, int] = {None: BLANK}
    codes.update((level, code) for code, level in enumerate(schema.levels(position)))
    column = name_column(schema.names, position)
    values = [read_cell(cell, column)[1] for cell in cells]
    for text in (it for it in values if isinstance(it, str) and it not in codes):
        with suppress(ValueError):  # A spare level may be another spelling of one of ours.
            codes[text] = int(schema.features[position].encode_cell(text, column, math.nan))
    return np.array([codes.get(value, UNUSED) for value in values], np.int64)


def check_missing_levels(schema: Schema, levels: Levels, missing: float) -> None:
    """Refuse a level that equals the missing number. XGBoost sees its code, and so keeps it."""
    for position, cells in levels.items():
        if any(cell == missing != code for code, cell in enumerate(cells)):
            raise ValueError(
                f"{name_column(schema.names, position)} has the level {missing:g}, which the trees "
                f"tell apart from a missing value although missing={missing:g}. Rename the level, "
                "in the data and through categories="
            )


def levels_for_xgboost(schema: Schema, spare: Levels | None = None) -> Levels:
    """Return the level that each code will have, or refuse levels that XGBoost cannot read.

    The ``spare`` levels get codes too, though the model does not know them.
    """
    levels: Levels = {}
    for entry in schema.to_state()["features"]:
        position, kind, values = entry["position"], entry["kind"], entry["levels"]
        if not values:
            continue
        if others := (spare or {}).get(position):
            values = sorted({*values, *(it for it in others if type(it) is type(values[0]))})
        column = name_column(schema.names, position)
        is_whole = kind == "number" and all(type(value) is int for value in values)
        if kind == "text":
            levels[position] = values
        elif not (is_whole and values[0] >= -(2**63) and values[-1] < 2**63):
            raise ValueError(
                f"XGBoost cannot express the levels of {column}: its categories are text or "
                "64-bit integers. Convert them before training."
            )
        elif values[0] >= 0 and values[-1] < MAX_LEVELS:
            # XGBoost takes an array's numbers for codes, so each level is made its own code.
            levels[position] = range(values[-1] + 1)
        elif schema.names is None:
            raise ValueError(
                f"XGBoost cannot express the levels of {column}: in an array they must be codes "
                f"from 0 to {MAX_LEVELS - 1}. Train on such codes, or on a frame."
            )
        else:
            levels[position] = values
    return levels


def write_levels(levels: Levels, n_features: int) -> Document:
    """Return the ``cats`` entry, with which XGBoost matches a frame's categories by value."""
    entries: list[Document] = []
    orders = []
    for position in range(n_features):
        values = list(levels.get(position, ()))
        if values and isinstance(values[0], int):
            entries.append({"type": INT64, "values": np.array(values, np.int64)})
            orders.append(list(range(len(values))))
            continue
        texts = [value.encode() for value in values]
        offsets = np.cumsum([0, *map(len, texts)] if texts else [], dtype=np.int32)
        # XGBoost before 3.0 cannot parse UBJSON that has an array of int8, so this is a plain list.
        signed = np.frombuffer(b"".join(texts), np.int8).tolist()
        entries.append({"offsets": offsets, "values": signed})
        # XGBoost searches in the order of signed bytes.
        keys = [np.frombuffer(text, np.int8).tolist() for text in texts]
        orders.append(sorted(range(len(keys)), key=keys.__getitem__))
    return {
        "enc": entries,
        "feature_segments": np.cumsum([0, *map(len, orders)], dtype=np.int32),
        "sorted_idx": np.fromiter(chain.from_iterable(orders), np.int32),
    }


def write_names(schema: Schema) -> list[str]:
    """Return the names as XGBoost spells a frame's."""
    return [str(name) for name in schema.names or ()]


def _read_names(learner: Section, n_features: int) -> list[str] | None:
    names = learner.texts("feature_names")
    if len(names) not in (0, n_features):
        raise learner.fault("feature_names", f"has {len(names):,} entries, not {n_features:,}")
    # That is how XGBoost spells the columns of a frame that nobody named.
    return None if all(name == str(position) for position, name in enumerate(names)) else names


def _read_levels(
    booster: Section, n_features: int, skipped: Levels, version: tuple[int, ...]
) -> Levels:
    """Return the levels that the file stores, except for the ``skipped`` features."""
    entries = booster.section("cats", {}).get("enc", list, [])
    if len(entries) not in (0, n_features):
        raise ValueError(f"it lists the levels of {len(entries):,} features, not {n_features:,}")
    levels: Levels = {}
    for position, entry in enumerate(entries):
        if position in skipped:
            continue
        column = Section(entry, f"the levels of feature {position}")
        values = column.integers("values")
        if "offsets" in column:
            if version < WHOLE_TEXT_SINCE and (values.astype(np.int8) < 0).any():
                raise ValueError(
                    f"{column.name} are not ASCII, and XGBoost before 3.4 cuts such text short; "
                    "pass them to from_xgboost as categories="
                )
            found: list[Any] = _read_texts(column, values.astype(np.uint8).tobytes())
        else:
            found = values.astype(UNSIGNED_TYPES.get(column.count("type", 255), np.int64)).tolist()
        if found:
            levels[position] = found
    return levels


def _given_levels(
    categories: Mapping[Any, Any], names: list[str] | None, n_features: int
) -> Levels:
    """Return the levels that the user gives, by name or position."""
    levels: Levels = {}
    for key, values in categories.items():
        position = find_name(key, names or ()) if isinstance(key, str) else key
        if not (isinstance(position, int | np.integer) and 0 <= position < n_features):
            raise ValueError(f"categories has the key {show(key)}, which is not one of its columns")
        levels[int(position)] = list(values)
    return levels


def _bare_levels(largest_codes: Mapping[int, int]) -> Levels:
    """Return the codes themselves as the levels of features that have no others."""
    counts = {
        position: max(code + 1, min(max(FEWEST_BARE_CODES, 2 * code), MAX_LEVELS))
        for position, code in largest_codes.items()
    }
    if sum(counts.values()) > MOST_BARE_CODES:
        raise ValueError(f"its category codes need more than {MOST_BARE_CODES:,} levels in all")
    return {position: range(count) for position, count in counts.items()}


def _make_schema(
    n_features: int, names: list[str] | None, levels: Levels, unused: set[int], bare: list[int]
) -> Schema:
    """Return a checked schema. No split reads the ``unused`` columns; ``bare`` ones hold codes."""
    features = {position: {"kind": "empty", "levels": []} for position in unused}
    for position, cells in levels.items():
        column = name_column(names, position)
        if len(cells) > MAX_LEVELS:
            raise ValueError(f"{column} has more than {MAX_LEVELS:,} categories")
        present: list[Any] = [
            pair for cell in cells if (pair := read_cell(cell, column))[1] is not None
        ]
        kinds, values = {kind for kind, _ in present}, {value for _, value in present}
        if len(kinds) > 1 or len(values) < len(present):
            raise ValueError(f"the levels of {column} are not distinct values of one type")
        features[position] = {"kind": min(kinds, default="empty"), "levels": sorted(values)}
    entries = [{"position": position, **features[position]} for position in sorted(features)]
    state: Document = {
        "n_features": n_features,
        "names": names,
        "missing": "nan",
        "features": entries,
    }
    state |= {"absent_is_missing": True} | ({"bare_codes": bare} if bare else {})
    return Schema.from_state(state)


def _read_texts(column: Section, data: bytes) -> list[str]:
    offsets = column.integers("offsets")
    if len(offsets) and (offsets[0] or offsets[-1] != len(data) or (np.diff(offsets) < 0).any()):
        raise column.fault("offsets", "does not rise from 0 to the length of the text")
    try:
        return [data[start:stop].decode() for start, stop in pairwise(offsets.tolist())]
    except UnicodeDecodeError:
        raise ValueError(f"{column.name} are not UTF-8; pass them as categories=") from None
