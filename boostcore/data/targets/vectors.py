"""Targets, class labels and weights: one value per row, taken by position."""

import math
import numbers
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.limits import MAX_CLASSES
from boostcore.common.messages import show
from boostcore.common.types import Floats, Mask
from boostcore.data.readers.arrays import to_array
from boostcore.data.readers.columns import Cells, CodedColumn, read_column
from boostcore.data.readers.factors import Factor
from boostcore.data.readers.sparse import is_sparse
from boostcore.data.readers.tables import frame_shape, is_frame, open_table
from boostcore.data.readers.values import Value, read_cell, to_float
from boostcore.data.targets.classes import classes_from_state, classes_to_state
from boostcore.data.targets.label_checks import (
    describe_variant,
    refuse_variants,
    warn_if_continuous,
)
from boostcore.data.text.spelling import least_numeric


def check_weights(sample_weight: Any, n_rows: int, name: str = "sample_weight") -> Floats | None:
    """Return finite, non-negative weights that are not all zero, or None if none are given.

    A single number applies to every row. The result is contiguous and may be the input itself.
    """
    if sample_weight is None:
        return None
    if isinstance(sample_weight, numbers.Real):
        sample_weight = np.full(n_rows, to_float(sample_weight, name))
    weights = non_negative_weights(open_vector(sample_weight, n_rows, name)[0], name)
    with np.errstate(over="ignore"):
        total = weights.sum()
    if total == 0:
        raise ValueError(f"every weight in {name} is zero; at least one must be positive")
    if total == math.inf:
        raise ValueError(f"the weights in {name} sum to infinity; scale them down")
    return weights


def non_negative_weights(cells: Cells, name: str) -> Floats:
    """Return finite weights that are not negative. Unlike a whole table's, all may be zero."""
    weights = finite_numbers(cells, name)
    if weights.min() < 0:
        row = int(weights.argmin())
        raise ValueError(f"{name} holds the negative weight {weights[row]} in row {row}")
    return weights


def check_targets(y: Any, n_rows: int, name: str = "y") -> Floats:
    """Return finite regression targets. The result is contiguous and may be the input itself."""
    return finite_numbers(_open_target(y, n_rows, name), name)


def encode_labels(
    y: Any, n_rows: int, used_rows: Mask | None = None
) -> tuple[NDArray[Any], NDArray[np.int32]]:
    """Do what `find_classes` does for a whole training target, and warn if it looks continuous."""
    classes, codes = find_classes(y, n_rows, used_rows)
    warn_if_continuous(classes, n_rows if used_rows is None else int(used_rows.sum()))
    return classes, codes


def find_classes(
    y: Any, n_rows: int, used_rows: Mask | None = None
) -> tuple[NDArray[Any], NDArray[np.int32]]:
    """Return a training target's classes, ascending and in their own type, and each row's code.

    A label that is seen only outside the mask `used_rows` is not a class, and gets the code 0.
    """
    cells = _open_target(y, n_rows, "y", exact=True)
    column = read_label_column(cells, "y")
    slots, values = column.slots, column.values
    if used_rows is not None:
        used = np.flatnonzero(np.isin(slots, column.factor.occupied(used_rows)))
        slots, values = slots[used], [values[index] for index in used]
    if column.kind == "number":
        for value in values:
            if isinstance(value, float):
                raise ValueError(
                    f"Unknown label type: continuous. y holds {value}, but a classifier needs "
                    "whole numbers or text as labels. Use a regressor to predict a quantity."
                )

    slot_of = dict(zip(values, slots.tolist(), strict=True))
    ordered = sorted(slot_of)
    if len(ordered) > MAX_CLASSES:
        raise ValueError(f"y has {len(ordered):,} classes; boostcore takes at most {MAX_CLASSES:,}")
    refuse_variants(ordered, "y")
    labels = column.factor.fetch(np.array([slot_of[value] for value in ordered], dtype=np.intp))
    if len(labels) == 1:
        among = "" if used_rows is None else " among the rows of positive weight"
        raise ValueError(
            f"y holds only one class, {show(labels[0])}{among}; a classifier needs at least two"
        )
    # The round trip gives a fitted model the very labels that it has once saved and loaded.
    classes = classes_from_state(classes_to_state(_label_array(labels, cells)))
    code_of = {value: code for code, value in enumerate(ordered)}
    return classes, column.factor.spread(slots, [code_of[value] for value in values], np.int32(0))


def match_labels(y: Any, classes: NDArray[Any], n_rows: int, name: str) -> NDArray[np.int32]:
    """Return the position in `classes` of each validation label, which must be among them."""
    column = read_label_column(_open_target(y, n_rows, name, exact=True), name)
    code_of: dict[Any, int] = {read_cell(it, name)[1]: code for code, it in enumerate(classes)}
    same_kind = read_cell(classes[0], name)[0] == column.kind
    for index, value in enumerate(column.values):
        if not same_kind or value not in code_of:
            raise ValueError(
                f"{name} holds the label {show(column.examples()[index])}, which is not among the "
                f"classes seen in training: {show(classes.tolist())}."
                + describe_variant([value], code_of)
            )
    codes = [code_of[value] for value in column.values]
    return column.factor.spread(column.slots, codes, np.int32(0))


def number_labels(y: Any, n_rows: int, name: str) -> tuple[list[Value], NDArray[np.int32]]:
    """Return the distinct labels as canonical values, ascending, and each row's place in them."""
    cells = open_vector(y, n_rows, name, exact=True)[0]
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "iu":
        # Queries and groups may be nearly as many as the rows, and integers are canonical already.
        distinct, ranks = np.unique(cells, return_inverse=True)
        return distinct.tolist(), ranks.astype(np.int32)
    column = read_label_column(cells, name)
    number_of = {value: number for number, value in enumerate(sorted(set(column.values)))}
    places = [number_of[value] for value in column.values]
    return list(number_of), column.factor.spread(column.slots, places, np.int32(0))


def _open_target(y: Any, n_rows: int, name: str, exact: bool = False) -> Cells:
    if y is None:
        raise ValueError(f"boostcore requires {name} to be passed, but the target {name} is None")
    cells, is_column_vector = open_vector(y, n_rows, name, exact)
    if is_column_vector:
        from sklearn.exceptions import DataConversionWarning

        warnings.warn(
            f"A column-vector {name} was passed when a 1d array was expected. Change its shape to "
            "(n_samples,), for example with ravel().",
            DataConversionWarning,
            stacklevel=3,
        )
    return cells


def open_vector(data: Any, n_rows: int, name: str, exact: bool = False) -> tuple[Cells, bool]:
    """Return one cell per row, and whether they came as a table of one column."""
    if is_sparse(data):
        raise ValueError(f"{name} is sparse; pass a dense 1d array")
    if is_frame(data):
        _check_vector_shape(frame_shape(data), n_rows, name)
        return open_table(data, exact).cells(0, exact), True
    if hasattr(data, "to_numpy"):
        from boostcore.data.readers import frames

        if (series := frames.open_series(data)) is not None:
            _check_vector_shape(series.shape, n_rows, name)
            return frames.series_cells(series, exact), False
    array = to_array(data, exact, name)
    if not array.shape:
        raise ValueError(f"{name} should be a 1d array with one value per row, got {show(data)}")
    _check_vector_shape(array.shape, n_rows, name)
    return array.reshape(-1), array.ndim == 2


def _check_vector_shape(shape: tuple[int, ...], n_rows: int, name: str) -> None:
    if shape[1:] not in ((), (1,)):
        raise ValueError(f"{name} should be a 1d array with one value per row, got shape {shape}")
    if shape[0] != n_rows:
        raise ValueError(
            f"Found inconsistent numbers of samples: X has {n_rows} rows but {name} has {shape[0]}"
        )
    if n_rows == 0:
        raise ValueError(f"{name} has 0 sample(s) while a minimum of 1 is required.")


def finite_numbers(cells: Cells, name: str) -> Floats:
    column = read_column(cells, name, math.nan)
    if column.kind == "text":
        example = show(least_numeric(column.examples()))
        raise ValueError(f"{name} holds text, such as {example}. Convert it to numbers.")
    if column.kind in ("date", "duration"):
        raise ValueError(f"{name} holds {column.kind}s. Convert them to numbers in some unit.")
    values = np.ascontiguousarray(column.floats(), dtype=np.float64)
    finite = np.isfinite(values)
    if not finite.all():
        row = int(finite.argmin())
        fault = "NaN or a missing value" if np.isnan(values[row]) else "infinity"
        raise ValueError(f"{name} contains {fault} in row {row}. Drop or fill such rows.")
    return values


def read_label_column(cells: Cells, name: str) -> CodedColumn:
    """Factorize labels, none of which may be missing or infinite."""
    try:
        column = read_column(cells, name, math.nan, as_levels=True)
    except TypeError as error:
        raise ValueError(f"Unknown label type: {error}") from None
    assert isinstance(column, CodedColumn)
    factor = column.factor
    if len(column.slots) < factor.size or factor.slots.min() < 0:
        present = factor.spread(column.slots, True, np.False_)
        if not present.all():
            raise ValueError(
                f"{name} contains NaN or a missing label in row {present.argmin()}. Drop such rows."
            )
    if math.inf in column.values or -math.inf in column.values:
        raise ValueError(f"{name} contains infinity, which cannot be a label. Drop such rows.")
    return column


def _label_array(labels: Any, cells: Cells) -> NDArray[Any]:
    if not isinstance(cells, Factor | list) and cells.dtype.kind != "O":
        return np.array(labels, dtype=cells.dtype)
    # scikit-learn's metrics refuse numbers in an object array.
    if all(isinstance(label, numbers.Real | np.bool_ | np.datetime64) for label in labels):
        array = np.array(labels)
        # No integer type holds both -1 and 2**63, and NumPy would round them to floats.
        if array.dtype.kind != "f" or any(isinstance(it, float | np.floating) for it in labels):
            return array
    return np.array(labels, dtype=object)
