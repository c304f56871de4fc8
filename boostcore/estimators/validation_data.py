"""Validation data as ``fit`` takes it: XGBoost's ``eval_set``, or scikit-learn's ``X_val``."""

from typing import Any

from boostcore.boosting.evaluation import ValidationSet, naming_validation_set
from boostcore.data.dataset import Dataset


def read_validation_sets(
    dataset: Dataset,
    *,
    eval_set: Any = None,
    sample_weight_eval_set: Any = None,
    X_val: Any = None,
    y_val: Any = None,
    sample_weight_val: Any = None,
) -> list[ValidationSet]:
    """Encode the sets of ``eval_set``, and then that of ``X_val``, as ``dataset`` is encoded."""
    pairs = [] if eval_set is None else eval_set
    if not isinstance(pairs, list | tuple) or not all(map(_is_pair, pairs)):
        raise TypeError("eval_set must be a list of (X, y) pairs, such as [(X_val, y_val)]")
    weights = [None] * len(pairs) if sample_weight_eval_set is None else sample_weight_eval_set
    if not hasattr(weights, "__len__") or len(weights) != len(pairs):
        raise ValueError(
            f"sample_weight_eval_set must be a list with an entry for each of the {len(pairs)} "
            "pair(s) in eval_set"
        )
    entries = [(*pair, weight) for pair, weight in zip(pairs, weights, strict=True)]
    if X_val is not None and y_val is not None:
        entries.append((X_val, y_val, sample_weight_val))
    elif X_val is not None or y_val is not None or sample_weight_val is not None:
        raise ValueError("X_val and y_val must be given together, and sample_weight_val needs both")

    sets = []
    for number, (X, y, weight) in enumerate(entries):
        name = f"validation_{number}"
        with naming_validation_set(name):
            matrix = dataset._matrix if X is dataset._data else dataset._schema.encode(X)
        sets.append(ValidationSet(name, matrix, y, weight))
    return sets


def _is_pair(entry: Any) -> bool:
    return isinstance(entry, list | tuple) and len(entry) == 2
