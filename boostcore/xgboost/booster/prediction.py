"""A Booster's predictions, in the shapes that XGBoost gives them."""

import operator
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.runtime.thread_count import resolve_threads
from boostcore.model import explanation
from boostcore.model.ensemble import Ensemble
from boostcore.xgboost.booster.nodes import node_numbers
from boostcore.xgboost.booster.state import State

Rounds = tuple[int, int] | None

_WIDE_COLUMNS = 4096  # beyond this, most SHAP values of a sparse table are 0
# The node numbers that a model's file gave it, since reading them takes longer than predicting.
_READ_NUMBERS: WeakKeyDictionary[Ensemble, tuple[object, NDArray[np.float32] | None]]
_READ_NUMBERS = WeakKeyDictionary()


def read_rounds(state: State, iteration_range: Any) -> Rounds:
    """Return a checked range of rounds, or None for all. A stop of 0 is the end."""
    try:
        start, stop = map(operator.index, iteration_range or (0, 0))
    except (TypeError, ValueError):
        raise TypeError(f"iteration_range is {iteration_range!r}; give two integers") from None
    if start == stop == 0:
        return None
    model = state.model
    if model.coefficients is not None:
        if start:
            raise ValueError("Linear booster does not support prediction range.")
        return None
    if not 0 <= start <= (stop := stop or model.n_rounds) <= model.n_rounds:
        raise ValueError(
            f"Out of range for tree layers: iteration_range is {iteration_range!r}, but the model "
            f"has {model.n_rounds} rounds"
        )
    return None if (start, stop) == (0, model.n_rounds) else (start, stop)


def from_scores(state: State, scores: Floats, is_raw: bool, is_strict: bool = False) -> Floats:
    """Return predictions of raw scores, which may be that array itself."""
    objective = state.params.get("objective")
    if not is_raw and objective != "binary:logitraw":
        # A learner knows the link without assembling its model.
        linked = state.model if state.fit is None else state.fit.learner.objective
        if objective == "multi:softmax" and linked.link == "softmax":
            scores = scores.argmax(axis=1)[:, None].astype(np.float64)
        else:
            scores = linked.response(scores)
    return scores.ravel() if scores.shape[1] == 1 and not is_strict else scores


def leaves(state: State, matrix: Matrix, rounds: Rounds, is_strict: bool) -> NDArray[np.float32]:
    """Return the leaf of each row in each tree, by its number in the dumps."""
    model = state.model
    if model.coefficients is not None:
        raise ValueError("gblinear does not support prediction of leaf index")
    chosen = None if rounds is None else model.trees_of(rounds)
    found = model.predictor(chosen).leaves(matrix, resolve_threads(state.n_jobs))
    if (numbers := _all_node_numbers(state)) is None:
        numbered = found.astype(np.float32)
    else:
        found += model.trees.starts[:-1][chosen or slice(None)].astype(np.int32)
        numbered = numbers[found]
    if is_strict:
        groups = model.n_outputs // model.trees.leaf_width
        shape = found.shape[1] // model.trees_per_round, groups, model.trees_per_round // groups
        return numbered.reshape(matrix.n_rows, *shape)
    return numbered.ravel() if found.shape[1] == 1 else numbered


def _all_node_numbers(state: State) -> NDArray[np.float32] | None:
    """Return XGBoost's number for each of our nodes, or None if they are all equal."""
    model, origin = state.model, state.origin
    if origin is not None and (known := _READ_NUMBERS.get(model)) and known[0] is origin:
        return known[1]
    parts = [it for it in node_numbers(state, 0, model.n_trees) if it is not None]
    numbers = np.concatenate(parts).astype(np.float32) if parts else None
    if origin is not None:
        _READ_NUMBERS[model] = origin, numbers
    return numbers


def contributions(
    state: State,
    matrix: Matrix,
    offsets: Floats | None,
    rounds: Rounds,
    *,
    pairs: bool,
    is_approximate: bool,
    is_strict: bool,
) -> Floats:
    """Return SHAP values, rows by outputs by features, with the bias as one more feature."""
    model = state.model
    if rounds is not None:
        chosen = model.trees_of(rounds)
        model = replace(model, trees=model.trees.slice(chosen.start, chosen.stop))
    n_rows, size = matrix.n_rows, model.n_features
    result = np.zeros((n_rows, model.n_outputs, *[size + 1] * (1 + pairs)))
    singles = np.einsum("roff->rof", result) if pairs else result  # a view of the diagonal
    if is_approximate and model.coefficients is None:
        singles[..., :size] = np.moveaxis(_changes_along_paths(model, matrix, state.n_jobs), -1, 1)
    elif matrix.is_sparse and not pairs and size > _WIDE_COLUMNS:
        from boostcore.model.sparse_values import sparse_values

        # The pages of the result that hold only zeros are never touched, and take no memory.
        for output, stored in enumerate(sparse_values(model, matrix, None, state.n_jobs)):
            cells = stored.tocoo()
            result[cells.row, output, cells.col] = cells.data
    else:
        values = explanation.column_values(model, matrix, None, state.n_jobs, pairs)
        without_bias = result[..., :size, :size] if pairs else result[..., :size]
        without_bias[:] = np.moveaxis(values, -1, 1)
    singles[..., size] = explanation.base_values(model, n_rows, None, offsets, state.n_jobs)
    return result[:, 0] if model.n_outputs == 1 and not is_strict else result


def _changes_along_paths(model: Ensemble, matrix: Matrix, n_jobs: int | None) -> Floats:
    """Credit each split's feature with the change of the mean score, by Saabas's method."""
    from boostcore.engine.shap.path_changes import path_changes

    threads = resolve_threads(n_jobs)
    found, trees = model.predictor().leaves(matrix, threads), model.trees.covered_by_rows()
    return path_changes(trees, found, model.n_features, model.n_outputs, threads)
