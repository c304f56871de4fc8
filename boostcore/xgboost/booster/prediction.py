"""A Booster's predictions, in the shapes that XGBoost gives them."""

import operator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.base.trees import LEAF
from boostcore.engine.runtime.thread_count import resolve_threads
from boostcore.model import explanation
from boostcore.model.ensemble import Ensemble
from boostcore.xgboost.booster.nodes import node_numbers
from boostcore.xgboost.booster.state import State

Rounds = tuple[int, int] | None

_WIDE_COLUMNS = 4096  # beyond this, most SHAP values of a sparse table are 0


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
    first, numbered = 0 if chosen is None else chosen.start, found.astype(np.float32)
    for column, numbers in enumerate(node_numbers(state, first, first + found.shape[1])):
        if numbers is not None:
            numbered[:, column] = numbers[found[:, column]]
    if is_strict:
        groups = model.n_outputs // model.trees.leaf_width
        shape = found.shape[1] // model.trees_per_round, groups, model.trees_per_round // groups
        return numbered.reshape(matrix.n_rows, *shape)
    return numbered.ravel() if found.shape[1] == 1 else numbered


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
    found = model.predictor().leaves(matrix, resolve_threads(n_jobs))
    values = np.zeros((matrix.n_rows, model.n_features, model.n_outputs))
    trees = model.trees.covered_by_rows()
    for number, output in enumerate(trees.outputs.tolist()):
        tree = trees.slice(number, number + 1)
        nodes, means = tree.nodes, tree.values.copy()
        parents, covers = np.zeros(len(nodes), np.intp), nodes["cover"]
        for split in np.flatnonzero(nodes["feature"] != LEAF)[::-1].tolist():
            children = slice(left := int(nodes["left"][split]), left + 2)
            shares = covers[children] if covers[children].any() else None
            parents[children], means[split] = split, np.average(means[children], 0, shares)
        own = values[..., output : output + tree.leaf_width]
        rows, places = np.arange(matrix.n_rows), found[:, number].astype(np.intp)
        while (below_root := places > 0).any():
            rows, places = rows[below_root], places[below_root]
            own[rows, nodes["feature"][parents[places]]] += means[places] - means[parents[places]]
            places = parents[places]
    return values
