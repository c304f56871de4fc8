"""Validation data as ``fit`` takes it: XGBoost's ``eval_set``, or scikit-learn's ``X_val``."""

from typing import Any

from boostcore.common.messages import naming
from boostcore.data.targets.queries import QueryTable, read_queries
from boostcore.data.targets.row_order import warn_if_reordered
from boostcore.data.training_data import TrainingData
from boostcore.training.evaluation import ValidationSet


def read_validation_sets(
    data: TrainingData,
    *,
    eval_set: Any = None,
    sample_weight_eval_set: Any = None,
    base_margin_eval_set: Any = None,
    X_val: Any = None,
    y_val: Any = None,
    sample_weight_val: Any = None,
    base_margin_val: Any = None,
) -> list[ValidationSet]:
    """Encode the sets of ``eval_set``, and then that of ``X_val``, as ``data`` is encoded."""
    last = X_val, y_val, sample_weight_val, base_margin_val
    entries = list_validation_sets(eval_set, sample_weight_eval_set, base_margin_eval_set, last)
    sets = []
    for name, (X, y, weight, margin) in entries.items():
        rows = QueryTable.of(X)
        with naming(f"the validation set {name!r}"):
            is_own = rows.table is data.source.table
            features = data.source if is_own else data.schema.encode(rows.table)
            queries = read_queries(rows.qid, rows.group, features.n_rows)
        warn_if_reordered(rows.table, y_val=y, sample_weight_val=weight, base_margin_val=margin)
        sets.append(ValidationSet(name, features, y, weight, margin, queries))
    return sets


def list_validation_sets(
    eval_set: Any, sample_weight_eval_set: Any, base_margin_eval_set: Any, last: tuple[Any, ...]
) -> dict[str, tuple[Any, ...]]:
    """Return each set's X, y, weights and offsets by its name. ``last`` holds those of X_val."""
    pairs = read_pairs(eval_set)
    weights = entries_for(pairs, "sample_weight_eval_set", sample_weight_eval_set)
    margins = entries_for(pairs, "base_margin_eval_set", base_margin_eval_set)
    entries = [(*pair, *rest) for pair, *rest in zip(pairs, weights, margins, strict=True)]
    if last[0] is not None and last[1] is not None:
        entries.append(last)
    elif any(part is not None for part in last):
        raise ValueError(
            "X_val and y_val must be given together, and sample_weight_val needs both, as does "
            "base_margin_val"
        )
    return {f"validation_{number}": entry for number, entry in enumerate(entries)}


def read_pairs(eval_set: Any) -> Any:
    """Return the (X, y) pairs of ``eval_set``."""
    pairs = [] if eval_set is None else eval_set
    if not isinstance(pairs, list | tuple) or not all(map(_is_pair, pairs)):
        raise TypeError("eval_set must be a list of (X, y) pairs, such as [(X_val, y_val)]")
    return pairs


def entries_for(pairs: Any, name: str, entries: Any) -> Any:
    """Return an argument's entry for each pair."""
    n_pairs = len(pairs)
    entries = [None] * n_pairs if entries is None else entries
    if not hasattr(entries, "__len__") or len(entries) != n_pairs:
        raise ValueError(
            f"{name} must be a list with an entry for each of the {n_pairs} pair(s) in eval_set"
        )
    return entries


def _is_pair(entry: Any) -> bool:
    return isinstance(entry, list | tuple) and len(entry) == 2
