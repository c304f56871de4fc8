"""Shapley values of a weighted median of trees, from the score of every coalition of columns.

A median is no sum, so its trees cannot be explained one by one, and no exact method is known that
is quicker than this in general.
"""

import math
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.base.trees import LEAF
from boostcore.model.background import Background
from boostcore.model.ensemble import Ensemble

MOST_COLUMNS = 20
HYBRIDS_PER_CHUNK = 1 << 15


def enumerated_values(
    model: Ensemble, matrix: Matrix, background: Background, pairs: bool, n_jobs: int | None
) -> Floats:
    """Return rows by columns by one output, with the columns twice for ``pairs``."""
    features = model.trees.nodes["feature"]
    used = np.unique(features[features != LEAF])
    if len(used) > MOST_COLUMNS:
        raise ValueError(
            f"this model predicts a weighted median of its trees, so its exact SHAP values need "
            f"every subset of the {len(used)} columns that it reads, and {MOST_COLUMNS} is the "
            "most. Estimate them with shap.PermutationExplainer(model.predict, background)."
        )
    others = np.vstack([it.to_dense()[:, used] for _, it in background.chunks()])
    shares = background.row_shares()
    matrix = matrix.by_rows()
    values = np.zeros((matrix.n_rows, *[model.n_features] * (1 + pairs), 1))
    for row, own in enumerate(values[..., 0]):
        cells = matrix.take(np.array([row])).to_dense()[0, used]
        worths = _worths(model, used, cells, others, shares, n_jobs)
        singles = [_shapley_mean(np.diff(worths, axis=axis)) for axis in range(len(used))]
        if not pairs:
            own[used] = singles
            continue
        for first, second in combinations(range(len(used)), 2):
            half = _shapley_mean(np.diff(np.diff(worths, axis=first), axis=second)) / 2
            own[used[first], used[second]] = own[used[second], used[first]] = half
        own[used, used] = singles - own[used].sum(axis=1)
    return values


def _worths(
    model: Ensemble,
    used: NDArray[np.int32],
    cells: Floats,
    others: Floats,
    shares: Floats,
    n_jobs: int | None,
) -> Floats:
    """Return each coalition's mean score, with an axis for each column: out of it, and in it."""
    worths = np.zeros(1 << len(used))
    step = max(HYBRIDS_PER_CHUNK // len(others), 1)
    for start in range(0, len(worths), step):
        coalitions = np.arange(start, min(start + step, len(worths)))[:, None]
        columns = [np.zeros(len(coalitions) * len(others))] * model.n_features
        for place, column in enumerate(used):
            is_member = coalitions >> (len(used) - 1 - place) & 1
            columns[column] = np.where(is_member, cells[place], others[:, place]).ravel()
        scores = model.scores(Matrix(columns), n_jobs).reshape(-1, len(others))
        worths[start : start + step] = (scores * shares).sum(axis=1)
    return worths.reshape([2] * len(used))


def _shapley_mean(gains: Floats) -> float:
    """Average over the coalitions of the other columns, such that each size counts alike."""
    sizes = np.zeros(1, np.intp)
    while len(sizes) < gains.size:
        sizes = np.append(sizes, sizes + 1)
    totals = np.bincount(sizes, gains.ravel())
    return float(np.mean(totals / [math.comb(len(totals) - 1, it) for it in range(len(totals))]))
