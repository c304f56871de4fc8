"""Graph steps from the inputs to the float64 table that the trees read, with derived features."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from boostcore.common.limits import MAX_TABLE_LEVELS
from boostcore.common.messages import show
from boostcore.data.encoding import NUMBER, Feature
from boostcore.data.schema import Schema
from boostcore.interop.float32_error import needs_float64
from boostcore.interop.onnx.graph import Graph, Tensor
from boostcore.model.derived import BOUNDED_RATIO, DIGIT_BITS, OTHER, PRODUCT, SUM, Derived
from boostcore.model.ensemble import Ensemble

ARRAY_INPUT = "X"
MOST_RESPELT_LEVELS = 1000
CASES: tuple[Callable[[str], str], ...] = (str, str.lower, str.upper, str.title, str.capitalize)
PADDINGS = ("{}", " {}", "{} ")


def takes_array(schema: Schema) -> bool:
    """Tell whether the model was trained on a table of numbers without names."""
    return schema.names is None and all(
        feature.kind in ("number", "empty") and not feature.pruned
        for feature in schema.features.values()
    )


def array_type(model: Ensemble, dtype: Any) -> DTypeLike:
    """Return the type of the array input: the one asked for, or the narrowest that serves."""
    schema = model.schema
    if dtype is not None:
        if np.dtype(dtype) not in (np.float32, np.float64):
            raise ValueError(f"dtype is {np.dtype(dtype)}; use float32 or float64")
        if np.dtype(dtype) == np.float32 and not takes_array(schema):
            raise ValueError("dtype is float32, but the inputs of a frame's columns are float64")
        return np.dtype(dtype)
    columns = np.flatnonzero(schema.category_counts).tolist()
    if takes_array(schema) and all(_holds(np.float32, schema.levels(at)) for at in columns):
        return np.float64 if needs_float64(model) else np.float32
    return np.float64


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


def read_inputs(graph: Graph, schema: Schema, dtype: DTypeLike) -> Tensor:
    """Declare the inputs, and return numbers and category codes with NaN for missing values."""
    if takes_array(schema):
        return _read_array(graph, schema, dtype)
    columns = [
        _read_column(graph, name, schema.features.get(position, NUMBER), schema.missing)
        for position, name in enumerate(input_names(schema))
    ]
    return graph.apply("Concat", *columns, axis=1)


def _look_up(graph: Graph, cells: Tensor, keys: np.ndarray, values: Any, default: float) -> Tensor:
    """Return the value of each cell's key. Keys are text, int64 or float64, as the cells are."""
    return graph.apply(
        "LabelEncoder",
        cells,
        keys_tensor=keys,
        values_tensor=np.asarray(values, np.float64),
        default_tensor=np.array([default]),
    )


def _holds(dtype: DTypeLike, levels: Sequence[Any]) -> bool:
    with np.errstate(over="ignore"):
        return bool(np.array(levels, float).astype(dtype).tolist() == list(levels))


def _read_array(graph: Graph, schema: Schema, dtype: DTypeLike) -> Tensor:
    width = schema.n_features
    cells = graph.input(ARRAY_INPUT, dtype, width)
    table = graph.cast(_mark_missing(graph, cells, schema.missing, dtype), np.float64)
    categorical = np.flatnonzero(schema.category_counts)
    if not len(categorical):
        return table
    codes = []
    for position in categorical.tolist():
        levels = schema.levels(position)
        if not _holds(dtype, levels):
            raise ValueError(
                f"a {np.dtype(dtype)} input cannot express the levels of column {position}. Train "
                "on smaller whole numbers, or on a frame."
            )
        column = graph.columns(table, [position])
        codes.append(_encode(graph, column, schema.features[position], np.float64))
    sources = np.arange(width)
    sources[categorical] = width + np.arange(len(codes))
    return graph.columns(graph.apply("Concat", table, *codes, axis=1), sources)


def _read_column(graph: Graph, name: str, feature: Feature, missing: float) -> Tensor:
    if feature.kind == "text" or feature.pruned:
        codes = {"": np.nan} | _texts_of(feature)  # the operator needs at least one key
        cells, keys = graph.input(name, object, 1), np.array(list(codes), object)
        return _look_up(graph, cells, keys, list(codes.values()), np.nan)
    levels: Sequence[Any] = feature.levels
    if not levels:
        return _mark_missing(graph, graph.input(name, np.float64, 1), missing, np.float64)
    dtype: DTypeLike = np.float64
    if any(float(level) != level for level in levels):
        dtype = np.int64
        if not all(type(level) is int and -(2**63) <= level < 2**63 for level in levels):
            raise ValueError(f"neither float64 nor int64 can express the levels of column {name!r}")
    # An imported model may have been given a missing number that is also one of its levels.
    return _encode(graph, graph.input(name, dtype, 1), feature, dtype, missing)


def _texts_of(feature: Feature) -> dict[str, float]:
    """Return the code of each text that stands for a level.

    No portable operator folds case, so a column of few levels lists their usual other spellings.
    """
    texts = {str(text): code for text, code in feature.codes.items()}
    if len(feature.levels) <= MOST_RESPELT_LEVELS:
        for level, respell, padding in product(feature.levels, CASES, PADDINGS):
            text = padding.format(respell(str(level).strip()))
            if not np.isnan(code := feature.encode_cell(text, "a level", np.nan)):
                texts[text] = code
    return texts


def _encode(
    graph: Graph, cells: Tensor, feature: Feature, dtype: DTypeLike, missing: float = np.nan
) -> Tensor:
    levels = feature.levels
    if feature.truncates and dtype is np.float64:
        cells = _mark_missing(graph, cells, missing, dtype)
        cells = graph.apply("Sub", cells, graph.apply("Mod", cells, graph.constant(1.0), fmod=1))
    codes = [np.nan if level == missing else code for code, level in enumerate(levels)]
    return _look_up(graph, cells, np.array(levels, dtype), codes, np.nan)


def _mark_missing(graph: Graph, cells: Tensor, missing: float, dtype: DTypeLike) -> Tensor:
    if missing != missing:
        return cells
    with np.errstate(over="ignore"):
        marked = graph.apply("Equal", cells, graph.constant(missing, dtype))
    return graph.apply("Where", marked, graph.constant(np.nan, dtype), cells)


def append_derived(graph: Graph, table: Tensor, derived: Derived) -> Tensor:
    """Return the table with its derived features appended, as `Derived.extend` would."""
    parts = [table]
    for (operation, *columns), factor in zip(derived.pairs, derived.pair_factors, strict=True):
        first, second = (graph.columns(table, [column]) for column in columns)
        parts.append(_combine(graph, operation, first, second, factor))
    for number, columns in enumerate(derived.table_columns):
        own = slice(*derived.table_starts[number : number + 2])
        key = _key(graph, [graph.columns(table, column) for column in columns[columns >= 0]])
        keys = derived.table_keys[own]
        places = graph.cast(_look_up(graph, key, keys, np.arange(len(keys)), -1.0), np.int64)
        values = graph.constant(np.vstack([derived.table_values[own], derived.table_defaults]))
        parts.append(graph.apply("Gather", values, places))
    return graph.apply("Concat", *parts, axis=1)


def _combine(graph: Graph, operation: int, first: Tensor, second: Tensor, factor: float) -> Tensor:
    if operation == SUM:
        return graph.apply("Add", first, graph.apply("Mul", second, graph.constant(factor)))
    if operation == PRODUCT:
        return graph.apply("Mul", first, second)
    if operation == BOUNDED_RATIO:
        size, least = graph.apply("Abs", second), graph.constant(factor)
        # Unlike Max, this leaves NaN as it is on every runtime.
        bounded = graph.apply("Where", graph.apply("Less", size, least), least, size)
        return graph.apply("Div", first, bounded)
    is_zero = graph.apply("Equal", second, graph.constant(0.0))
    return graph.apply("Where", is_zero, graph.constant(np.nan), graph.apply("Div", first, second))


def _key(graph: Graph, columns: list[Tensor]) -> Tensor:
    """Return each row's key in a table that these columns look up."""
    other = graph.integers(OTHER)
    if len(columns) == 1:
        is_code, code = _codes(graph, columns[0], MAX_TABLE_LEVELS)
        shift = graph.cast(graph.apply("GreaterOrEqual", code, other), np.int64)
        return graph.apply("Where", is_code, graph.apply("Add", code, shift), other)
    key, *lower = (graph.apply("Where", *_codes(graph, it, OTHER), other) for it in columns)
    for digit in lower:
        key = graph.apply("Add", graph.apply("Mul", key, graph.integers(1 << DIGIT_BITS)), digit)
    return key


def _codes(graph: Graph, column: Tensor, limit: int) -> tuple[Tensor, Tensor]:
    """Return which cells are whole numbers from 0 and below the limit, and those as integers."""
    numbers = graph.replace_nan(column, -1.0)
    bounds = graph.constant(0.0), graph.constant(limit - 1)
    whole = graph.cast(graph.apply("Clip", numbers, *bounds), np.int64)
    return graph.apply("Equal", graph.cast(whole, np.float64), numbers), whole
