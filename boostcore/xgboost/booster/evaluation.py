"""The scores that a Booster gives to sets of rows, by built-in metrics and by the user's."""

from collections.abc import Callable, Iterable
from typing import Any

from boostcore.common.handle import record_of
from boostcore.training.custom import read_scores
from boostcore.xgboost.booster.prediction import from_scores
from boostcore.xgboost.booster.state import State
from boostcore.xgboost.checks.errors import as_xgboost_error
from boostcore.xgboost.matrix.dmatrix import DMatrix
from boostcore.xgboost.matrix.rows import Rows


def rows_of(data: Any, role: str) -> Rows:
    """Return the record of a DMatrix, or raise TypeError."""
    if not isinstance(data, DMatrix):
        raise TypeError(f"Invalid {role}: expected DMatrix, got {type(data).__name__}")
    return record_of(data)


def read_evals(evals: Iterable[Any] | None) -> list[tuple[DMatrix, str]]:
    """Return checked pairs of a DMatrix and its name."""
    pairs = []
    for entry in evals or ():
        match entry:
            case (DMatrix() as data, str() as name):
                pairs.append((data, name))
            case _:
                raise TypeError(
                    "Invalid type for the `evals`; give a list of (DMatrix, name) pairs"
                )
    return pairs


def score_sets(
    state: State, evals: Iterable[Any], metric: Callable[..., Any] | None, is_raw: bool
) -> list[tuple[str, str, float]]:
    """Return (set, metric, score) for the built-in metrics of all sets, and then for ``metric``."""
    pairs = read_evals(evals)
    scores = []
    for data, name in pairs:
        state.adopt_columns(rows := record_of(data))
        with as_xgboost_error():
            scores += [(name, *it) for it in state.measure(rows, name).items()]
    for data, name in pairs if metric is not None else ():
        with as_xgboost_error():
            predictions = from_scores(state, state.raw_scores(record_of(data)).copy("C"), is_raw)
        assert metric is not None
        scores += [(name, *it) for it in read_scores(metric(predictions, data)).items()]
    return [(name, metric_name, float(score)) for name, metric_name, score in scores]
