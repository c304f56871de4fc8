"""Graph steps from the inputs to the table that `Schema.encode` would give, in float64."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from boostcore.data.schema import Schema
from boostcore.data.values import show
from boostcore.interop import float32
from boostcore.interop.onnx_graph import Graph, Tensor

ARRAY_INPUT = "X"


def takes_array(schema: Schema) -> bool:
    """Tell whether the model was trained on a table of numbers without names."""
    kinds = {entry["kind"] for entry in schema.to_state()["features"]}
    return schema.names is None and kinds <= {"number", "empty"}


def input_names(schema: Schema) -> list[str]:
    """Return the names of the graph's inputs."""
    if takes_array(schema):
        return [ARRAY_INPUT]
    names = [str(name) for name in schema.names or map("x{}".format, range(schema.n_features))]
    seen = {""}
    for name in names:
        if name in seen or "\0" in name:
            raise ValueError(
                f"ONNX cannot express the column name {show(name)}: inputs need distinct names, "
                "not empty and without NUL"
            )
        seen.add(name)
    return names


def read_inputs(graph: Graph, schema: Schema) -> Tensor:
    """Declare the inputs, and return numbers and category codes with NaN for missing values."""
    if takes_array(schema):
        return _read_array(graph, schema)
    columns = [
        _read_column(graph, name, schema.levels(position), schema.missing)
        for position, name in enumerate(input_names(schema))
    ]
    return graph.apply("Concat", *columns, axis=1)


def look_up(graph: Graph, cells: Tensor, keys: np.ndarray, values: Any, default: float) -> Tensor:
    """Return the value of each cell's key. Keys are text, int64 or float64, as the cells are."""
    return graph.apply(
        "LabelEncoder",
        cells,
        keys_tensor=keys,
        values_tensor=np.asarray(values, np.float64),
        default_tensor=np.array([default]),
    )


def _read_array(graph: Graph, schema: Schema) -> Tensor:
    width = schema.n_features
    cells = graph.input(ARRAY_INPUT, np.float32, width)
    table = graph.cast(_mark_missing(graph, cells, schema.missing, np.float32), np.float64)
    categorical = np.flatnonzero(schema.category_counts)
    if not len(categorical):
        return table
    codes = []
    for position in categorical.tolist():
        levels = schema.levels(position)
        if float32.nearest(np.array(levels, float)).tolist() != list(levels):
            raise ValueError(
                f"a float32 input cannot express the levels of column {position}. Train on "
                "smaller whole numbers, or on a frame."
            )
        codes.append(_encode(graph, graph.columns(table, [position]), levels, np.float64))
    sources = np.arange(width)
    sources[categorical] = width + np.arange(len(codes))
    return graph.columns(graph.apply("Concat", table, *codes, axis=1), sources)


def _read_column(graph: Graph, name: str, levels: Sequence[Any], missing: float) -> Tensor:
    if not levels:
        return _mark_missing(graph, graph.input(name, np.float64, 1), missing, np.float64)
    dtype: DTypeLike = np.float64
    if isinstance(levels[0], str):
        dtype = object
    elif any(float(level) != level for level in levels):
        dtype = np.int64
        if not all(type(level) is int and -(2**63) <= level < 2**63 for level in levels):
            raise ValueError(f"neither float64 nor int64 can express the levels of column {name!r}")
    # The missing number is no level, unless the model was imported with another.
    return _encode(graph, graph.input(name, dtype, 1), levels, dtype, missing)


def _encode(
    graph: Graph, cells: Tensor, levels: Sequence[Any], dtype: DTypeLike, missing: float = np.nan
) -> Tensor:
    codes = [np.nan if level == missing else code for code, level in enumerate(levels)]
    return look_up(graph, cells, np.array(levels, dtype), codes, np.nan)


def _mark_missing(graph: Graph, cells: Tensor, missing: float, dtype: DTypeLike) -> Tensor:
    if missing != missing:
        return cells
    with np.errstate(over="ignore"):
        marked = graph.apply("Equal", cells, graph.constant(missing, dtype))
    return graph.apply("Where", marked, graph.constant(np.nan, dtype), cells)
