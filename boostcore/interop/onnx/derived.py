"""Graph steps that append a model's derived features to the encoded table."""

import numpy as np

from boostcore.common.limits import MAX_TABLE_LEVELS
from boostcore.interop.onnx.graph import Graph, Tensor
from boostcore.interop.onnx.inputs import look_up
from boostcore.model.derived import BOUNDED_RATIO, DIGIT_BITS, OTHER, PRODUCT, SUM, Derived


def extend(graph: Graph, table: Tensor, derived: Derived) -> Tensor:
    """Return what `Derived.extend` would."""
    parts = [table]
    for (operation, *columns), factor in zip(derived.pairs, derived.pair_factors, strict=True):
        first, second = (graph.columns(table, [column]) for column in columns)
        parts.append(_combine(graph, operation, first, second, factor))
    for number, columns in enumerate(derived.table_columns):
        own = slice(*derived.table_starts[number : number + 2])
        key = _key(graph, [graph.columns(table, column) for column in columns[columns >= 0]])
        keys = derived.table_keys[own]
        places = graph.cast(look_up(graph, key, keys, np.arange(len(keys)), -1.0), np.int64)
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
