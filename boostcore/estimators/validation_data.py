"""Validation data as ``fit`` takes it: XGBoost's ``eval_set``, or scikit-learn's ``X_val``."""

from typing import Any

from boostcore.boosting.evaluation import ValidationSet, naming_validation_set
from boostcore.data.dataset import Dataset


def read_validation_sets(
    dataset: Dataset,
    *,
    eval_set: Any = None,
    sample_weight_eval_set: Any = None,
    base_margin_eval_set: Any = None,
    X_val: Any = None,
    y_val: Any = None,
    sample_weight_val: Any = None,
    base_margin_val: Any = None,
) -> list[ValidationSet]:
    """Encode the sets of ``eval_set``, and then that of ``X_val``, as ``dataset`` is encoded."""
    pairs = [] if eval_set is None else eval_set
    if not isinstance(pairs, list | tuple) or not all(map(_is_pair, pairs)):
        raise TypeError("eval_set must be a list of (X, y) pairs, such as [(X_val, y_val)]")
    weights = _for_each("sample_weight_eval_set", sample_weight_eval_set, len(pairs))
    margins = _for_each("base_margin_eval_set", base_margin_eval_set, len(pairs))
    entries = [(*pair, *rest) for pair, *rest in zip(pairs, weights, margins, strict=True)]
    last = X_val, y_val, sample_weight_val, base_margin_val
    if X_val is not None and y_val is not None:
        entries.append(last)
    elif any(part is not None for part in last):
        raise ValueError(
            "X_val and y_val must be given together, and sample_weight_val needs both, as does "
            "base_margin_val"
        )

    sets = []
    for number, (X, y, weight, margin) in enumerate(entries):
        name = f"validation_{number}"
        with naming_validation_set(name):
            matrix = dataset._matrix if X is dataset._data else dataset._schema.encode(X)
        sets.append(ValidationSet(name, matrix, y, weight, margin))
    return sets


def _for_each(name: str, entries: Any, n_pairs: int) -> Any:
    entries = [None] * n_pairs if entries is None else entries
    if not hasattr(entries, "__len__") or len(entries) != n_pairs:
        raise ValueError(
            f"{name} must be a list with an entry for each of the {n_pairs} pair(s) in eval_set"
        )
    return entries


def _is_pair(entry: Any) -> bool:
    return isinstance(entry, list | tuple) and len(entry) == 2
