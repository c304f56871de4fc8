"""A classifier's accuracy, on labels that are first checked against its classes."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import accuracy_score

from boostcore.common.messages import show, warn
from boostcore.data.readers.arrays import to_array
from boostcore.data.readers.sparse import is_sparse
from boostcore.data.readers.values import Value, read_cell
from boostcore.data.targets.label_checks import describe_variant
from boostcore.data.targets.vectors import check_weights, number_labels

# A label of so many rows, and of such a share of them, is not missing from training by chance.
TELLING_ROWS, TELLING_SHARE = 10, 0.1


def accuracy(y: Any, predictions: NDArray[Any], classes: NDArray[Any], sample_weight: Any) -> float:
    """Return the weighted share of the rows whose label, or whose every label, is predicted."""
    weights = check_weights(sample_weight, len(predictions))
    if predictions.ndim > 1:
        cells = (y.data if is_sparse(y) else to_array(y, exact=True)).ravel()
        if len(cells):
            _count_as_misses(*number_labels(cells, len(cells), "y"), classes, [])
        return float(accuracy_score(y, predictions, sample_weight=weights))
    labels, numbers = number_labels(y, len(predictions), "y")
    predicted, choices = number_labels(predictions, len(predictions), "the prediction")
    _count_as_misses(
        labels, numbers if weights is None else numbers[weights > 0], classes, predicted
    )
    number_of = {label: number for number, label in enumerate(labels)}
    as_labels = np.array([number_of.get(label, -1) for label in predicted])
    return float(np.average(as_labels[choices] == numbers, weights=weights))


def _count_as_misses(*labelling: Any) -> None:
    if fault := check_labels(*labelling):
        warn(f"{fault} These rows count as wrongly predicted.")


def check_labels(
    labels: list[Value], numbers: NDArray[np.int32], classes: NDArray[Any], predicted: list[Value]
) -> str | None:
    """Refuse labels that are written otherwise than the classes.

    A rare class that training did not see, as in a fold of cross-validation, is only described.
    """
    # A subclass may translate the classes into labels of its own.
    known: Any = {read_cell(label, "y")[1] for label in classes} | set(predicted)
    counts = np.bincount(numbers, minlength=len(labels)).tolist()
    unknown = Counter(
        {it: n for it, n in zip(labels, counts, strict=True) if n and it not in known}
    )
    if not unknown:
        return None
    named, n_rows = [label for label, _ in unknown.most_common()], len(numbers)
    fault = (
        f"y holds the label(s) {show(named)} in {unknown.total():,} of {n_rows:,} rows, but the "
        f"classes seen in training are {show(classes.tolist())}."
    )
    most = unknown[named[0]]
    is_common = unknown.total() == n_rows > 1 or most >= max(TELLING_ROWS, TELLING_SHARE * n_rows)
    twin = describe_variant(named, known)
    if twin or is_common or not _types(named) <= _types(known):
        raise ValueError(fault + (twin or " Write the labels as they were written for fit."))
    return fault


def _types(labels: Iterable[Value]) -> set[type]:
    return set(map(type, labels))
