"""The values that a Dataset holds beside its features: labels, weights, groups and offsets."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.data.readers.arrays import to_array
from boostcore.data.readers.tables import is_frame
from boostcore.data.targets.queries import Queries, read_queries
from boostcore.data.targets.tables import check_columns
from boostcore.data.targets.vectors import check_weights
from boostcore.lightgbm.errors import LightGBMError, as_lightgbm_errors
from boostcore.lightgbm.log import log_warning

# The type in which LightGBM hands each field back. Training reads labels and weights as float64.
FIELD_TYPES = {
    "label": np.float32,
    "weight": np.float32,
    "init_score": np.float64,
    "group": np.int32,
    "position": np.int32,
}
Fields = dict[str, NDArray[Any]]


def check_name(name: str) -> str:
    """Return a field's main name."""
    name = {"target": "label", "weights": "weight", "query": "group"}.get(name, name)
    if name not in FIELD_TYPES:
        raise LightGBMError(f"Field not found: {name!r}. Use one of {', '.join(FIELD_TYPES)}.")
    return name


def read_field(name: str, given: Any, n_rows: int) -> NDArray[Any]:
    """Return a checked copy. Groups are sizes, and offsets have a column for each class."""
    if isinstance(given, str) or not (hasattr(given, "__len__") or hasattr(given, "__array__")):
        raise TypeError(
            f"Wrong type({type(given).__name__}) for {name}.\n"
            "It should be list, numpy 1-D array or pandas Series"
        )
    shape = given.shape if hasattr(given, "shape") else to_array(given, name=name).shape
    if len(shape) > 1 and name != "init_score":
        if shape[1:] != (1,):
            kind = "DataFrame" if is_frame(given) else "A table"
            raise ValueError(f"{kind} for {name} cannot have multiple columns")
        if not is_frame(given):
            log_warning("Converting column-vector to 1d array")
    size = shape[0] if shape else 0
    is_stacked = name == "init_score" and len(shape) == 1 and size > 0 and size % n_rows == 0
    if size != n_rows and name != "group" and not is_stacked:
        what = {"label": "labels", "weight": "weights"}.get(name, name)
        fault = f"Length of {what} differs from the length of #data: {size} against {n_rows} rows"
        if name == "position":
            fault = f"Positions size ({size}) doesn't match data size ({n_rows})"
        raise LightGBMError(fault)
    with as_lightgbm_errors():
        values = np.array(check_columns(given, size, name))
        if name == "weight":
            check_weights(values, n_rows, name)
    if name == "init_score":
        return values.reshape(n_rows, -1, order="F")
    if name == "group":
        return _read_sizes(values, n_rows)
    return number_by_appearance(values) if name == "position" else values


def number_by_appearance(values: NDArray[Any]) -> NDArray[np.int32]:
    """Number distinct values from 0, in the order in which they first occur."""
    _, firsts, places = np.unique(values, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts)).astype(np.int32)[places]


def show_field(name: str, fields: Fields) -> NDArray[Any] | None:
    """Return a copy of a field as a Dataset's attribute holds it."""
    if name not in fields:
        return None
    with np.errstate(over="ignore"):
        values = fields[name].astype(FIELD_TYPES[name])
    return values[:, 0] if values.shape[1:] == (1,) else values


def take_fields(fields: Fields, rows: NDArray[np.intp]) -> Fields:
    """Return the fields of some rows, which are in ascending order."""
    taken = {name: values[rows] for name, values in fields.items() if name != "group"}
    if "group" in fields:
        taken["group"] = np.unique(query_numbers(fields)[rows], return_counts=True)[1]
    return taken


def query_numbers(fields: Fields) -> NDArray[np.intp]:
    """Return the query of each row."""
    return np.arange(len(fields["group"])).repeat(fields["group"])


def queries_of(fields: Fields) -> Queries | None:
    """Return the queries that have rows, or None if there are no groups."""
    if (sizes := fields.get("group")) is None:
        return None
    return read_queries(None, sizes[sizes > 0], int(sizes.sum()))


def _read_sizes(sizes: NDArray[Any], n_rows: int) -> NDArray[np.int64]:
    if (sizes < 0).any() or (sizes % 1).any():
        raise LightGBMError("group lists how many rows each query has, so it needs whole numbers")
    if sizes.sum() != n_rows:
        raise LightGBMError(
            f"Sum of query counts ({sizes.sum():.0f}) differs from the length of #data ({n_rows})"
        )
    return sizes.astype(np.int64)
