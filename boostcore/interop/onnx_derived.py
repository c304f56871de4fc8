"""Graph steps that append a model's derived features to the encoded table."""

import numpy as np

from boostcore.interop.onnx_graph import Graph, Tensor
from boostcore.interop.onnx_inputs import look_up
from boostcore.model.derived import DIGIT_BITS, OTHER, PRODUCT, SUM, Derived


def extend(graph: Graph, table: Tensor, derived: Derived) -> Tensor:
    """Return what `Derived.extend` would."""
    parts = [table]
    for (operation, *columns), factor in zip(derived.pairs, derived.pair_factors, strict=True):
        first, second = (graph.columns(table, [column]) for column in columns)
        parts.append(_combine(graph, operation, first, second, factor))
    digits = _digits(graph, table) if len(derived.table_columns) else table
    for number, columns in enumerate(derived.table_columns):
        own = slice(*derived.table_starts[number : number + 2])
        key, *lower = (graph.columns(digits, column) for column in columns[columns >= 0])
        for digit in lower:
            key = graph.apply(
                "Add", graph.apply("Mul", key, graph.integers(1 << DIGIT_BITS)), digit
            )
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
    is_zero = graph.apply("Equal", second, graph.constant(0.0))
    return graph.apply("Where", is_zero, graph.constant(np.nan), graph.apply("Div", first, second))


def _digits(graph: Graph, table: Tensor) -> Tensor:
    other = graph.constant(OTHER)
    numbers = graph.replace_nan(table, OTHER)
    whole = graph.cast(graph.apply("Clip", numbers, graph.constant(0.0), other), np.int64)
    is_digit = graph.apply("Equal", graph.cast(whole, np.float64), numbers)
    return graph.apply("Where", is_digit, whole, graph.integers(OTHER))
