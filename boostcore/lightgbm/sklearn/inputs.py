"""The rows that ``fit`` is given, as the Datasets that `train` takes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.messages import naming, show, warn
from boostcore.common.types import Floats
from boostcore.data.readers.tables import count_rows
from boostcore.data.targets.row_order import warn_if_reordered
from boostcore.data.targets.vectors import check_targets, check_weights, encode_labels, match_labels
from boostcore.learners.class_weights import class_factors
from boostcore.lightgbm.basic import Dataset
from boostcore.lightgbm.data.dataset import for_estimator
from boostcore.lightgbm.errors import LGBMDeprecationWarning
from boostcore.lightgbm.sklearn.parameters import TABLE


@dataclass(frozen=True)
class Rows:
    """One table and what goes with it, all as the user gave them."""

    X: Any
    y: Any
    sample_weight: Any = None
    class_weight: Any = None
    init_score: Any = None
    group: Any = None


@dataclass(frozen=True)
class FitArguments:
    """The arguments of ``fit``. Not every estimator takes all of them."""

    X: Any
    y: Any
    sample_weight: Any
    init_score: Any
    eval_set: Any
    eval_X: Any
    eval_y: Any
    eval_names: Any
    eval_sample_weight: Any
    eval_init_score: Any
    eval_metric: Any
    feature_name: Any
    categorical_feature: Any
    callbacks: Any
    init_model: Any
    group: Any = None
    eval_group: Any = None
    eval_class_weight: Any = None
    eval_at: Any = None

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> "FitArguments":
        """Take them from the ``locals()`` with which a ``fit`` begins."""
        return cls(**{name: it for name, it in arguments.items() if name != "self"})

    def validation_rows(self) -> list[Rows]:
        """Return each validation table with its own entries of the ``eval_`` arguments."""
        pairs = self._validation_pairs()
        if pairs and self.eval_group is not None and len(self.eval_group) != len(pairs):
            raise ValueError(
                f"Length of eval_group ({len(self.eval_group)}) not equal to length of eval_set "
                f"({len(pairs)})"
            )
        companions = "eval_sample_weight", "eval_class_weight", "eval_init_score", "eval_group"
        return [
            Rows(X, y, *(self._entry(name, number) for name in companions))
            for number, (X, y) in enumerate(pairs)
        ]

    def _validation_pairs(self) -> list[Any]:
        eval_set, tables, labels = self.eval_set, self.eval_X, self.eval_y
        if eval_set is not None:
            warn(
                "The argument 'eval_set' is deprecated, use 'eval_X' and 'eval_y' instead.",
                LGBMDeprecationWarning,
            )
            if tables is not None or labels is not None:
                raise ValueError(
                    "Specify either 'eval_set' or 'eval_X' and 'eval_y', but not both."
                )
            pairs = [eval_set] if isinstance(eval_set, tuple) else list(eval_set)
            if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
                raise TypeError("eval_set must be a list of (X, y) pairs, or one such tuple")
            return pairs
        if (tables is None) != (labels is None):
            raise ValueError("You must specify eval_X and eval_y, not just one of them.")
        counts = {len(it) if isinstance(it, tuple) else None for it in (tables, labels)}
        if len(counts) > 1:
            raise ValueError(
                "If eval_X is a tuple, y_val must be a tuple of same length, and vice versa."
            )
        if isinstance(tables, tuple):
            return list(zip(tables, labels, strict=True))
        return [] if tables is None else [(tables, labels)]

    def _entry(self, name: str, number: int) -> Any:
        """Return one validation set's part of an argument, which need not cover them all."""
        given = getattr(self, name)
        if given is None:
            return None
        if isinstance(given, Mapping):
            return given.get(number)
        if not isinstance(given, list | tuple):
            raise TypeError(f"{name} should be dict or list, with an entry for each eval_set")
        return given[number] if number < len(given) else None


def read_training_rows(rows: Rows, has_classes: bool) -> tuple[NDArray[Any] | None, dict[str, Any]]:
    """Return the classes, if the labels stand for such, and the arguments of a `Dataset`."""
    n_rows = count_rows(rows.X)
    weights = _read_weights(rows.sample_weight, n_rows)
    if not has_classes:
        return None, _fields(rows, check_targets(rows.y, n_rows), None, weights)
    used = None if weights is None or weights.all() else weights > 0
    classes, codes = encode_labels(rows.y, n_rows, used)
    return classes, _fields(rows, codes, classes, weights)


def validation_sets(
    given: FitArguments, classes: NDArray[Any] | None, train_set: Dataset
) -> list[Dataset]:
    """Return a Dataset for each validation table, or ``train_set`` for the training rows."""
    # LightGBM's classifier knows the training rows only in eval_set, and their name shows it.
    knows_own_rows = classes is None or given.eval_set is not None
    sets = []
    for number, rows in enumerate(given.validation_rows()):
        if knows_own_rows and rows.X is given.X and rows.y is given.y:
            sets.append(train_set)
            continue
        with naming(f"validation set {number}"):
            n_rows = count_rows(rows.X)
            weights = _read_weights(rows.sample_weight, n_rows)
            if classes is None:
                labels: NDArray[Any] = check_targets(rows.y, n_rows)
            else:
                labels = match_labels(rows.y, classes, n_rows, "y")
            fields = _fields(rows, labels, classes, weights)
        sets.append(for_estimator(train_set.create_valid(**fields)))
    return sets


def check_same_classes(earlier: NDArray[Any] | None, classes: NDArray[Any] | None) -> None:
    """Refuse to go on from a model whose outputs stand for other labels."""
    if earlier is not None and classes is not None and earlier.tolist() != classes.tolist():
        raise ValueError(
            f"init_model has the classes {show(earlier.tolist())}, but y has "
            f"{show(classes.tolist())}. Give it rows of each of those classes, and of no others."
        )


def _fields(
    rows: Rows, labels: NDArray[Any], classes: NDArray[Any] | None, weights: Floats | None
) -> dict[str, Any]:
    warn_if_reordered(
        rows.X, y=rows.y, sample_weight=rows.sample_weight, init_score=rows.init_score
    )
    if (rule := TABLE["class_weight"].read(rows.class_weight)) is not None:
        factors = _row_factors(rule, labels, classes, weights)
        weights = factors if weights is None else factors * weights
        if not weights.any():
            raise ValueError("class_weight leaves every row a weight of zero")
    return {
        "data": rows.X,
        "label": labels,
        "weight": weights,
        "group": rows.group,
        "init_score": rows.init_score,
    }


def _read_weights(given: Any, n_rows: int) -> Floats | None:
    is_empty = isinstance(given, list | np.ndarray) and np.shape(given) == (0,)
    return None if is_empty else check_weights(given, n_rows)


def _row_factors(
    rule: Any, labels: NDArray[Any], classes: NDArray[Any] | None, weights: Floats | None
) -> Floats:
    """Return the weight of each row's class. Without classes, each distinct label is one."""
    if classes is None:
        classes, labels = np.unique(labels, return_inverse=True)
    if rule != "balanced":
        return class_factors(rule[0], classes, labels, None)[labels]
    # LightGBM balances the numbers of rows, whatever their weights.
    counts = np.bincount(labels if weights is None else labels[weights > 0], None, len(classes))
    factors: Floats = counts.sum() / (np.count_nonzero(counts) * np.maximum(counts, 1))
    return factors[labels]
