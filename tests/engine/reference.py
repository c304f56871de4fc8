"""Trees by brute force, and the few lines that drive the engine in its tests."""

import heapq
import itertools
from functools import partial

import numpy as np

from boostcore.engine.base.matrix import Matrix
from boostcore.engine.edges.bin_edges import find_edges
from boostcore.engine.exact.blocks import RankedBlocks, SortedBlocks
from boostcore.engine.grow.builder import TreeBuilder
from boostcore.engine.grow.settings import TreeSettings
from boostcore.engine.hist.blocks import BinnedBlocks
from boostcore.sklearn.tree_parameters import TREE_RULES

# The two sets of named rules that the faces use.
RULES = {"xgboost": TreeSettings(), "scikit-learn": TREE_RULES}


def step(gradients, hessians, settings):
    total = gradients.sum(axis=-1)
    shrunk = np.sign(total) * np.maximum(np.abs(total) - settings.l1, 0)
    limit = settings.max_step or np.inf
    return np.clip(-shrunk / (hessians.sum() + settings.l2), -limit, limit)


def score(gradients, hessians, settings):
    """Twice the fall of the regularised quadratic loss at the best step."""
    value = step(gradients, hessians, settings)
    loss = 2 * gradients.sum(axis=-1) * value + (hessians.sum() + settings.l2) * value**2
    return -(loss + 2 * settings.l1 * np.abs(value)).sum()


def candidates(column, categorical):
    """Every way to send some of a column's rows left."""
    missing = np.isnan(column)
    values = np.unique(column[~missing])
    if categorical:
        sizes = range(1, len(values) + 1)
        sets = itertools.chain.from_iterable(itertools.combinations(values, k) for k in sizes)
        return [np.isin(column, chosen) for chosen in sets]
    lefts = [column <= value for value in values]
    return lefts + [left | missing for left in lefts]


def best_split(X, gradients, hessians, settings, counts):
    best_gain, best_left = -1.0, None
    if len(X) < settings.min_split_rows:
        return best_gain, best_left
    parent = score(gradients, hessians, settings)
    for column, count in zip(X.T, counts, strict=True):
        for left in candidates(column, count > 0):
            sides = (left, ~left)
            if min(side.sum() for side in sides) < settings.min_child_rows:
                continue
            if min(hessians[side].sum() for side in sides) < settings.min_child_hessian:
                continue
            gain = (
                sum(score(gradients[:, side], hessians[side], settings) for side in sides) - parent
            )
            if gain > best_gain + 1e-10:
                best_gain, best_left = gain, left
    return best_gain, best_left


def brute_force(X, gradients, hessians, settings, counts=None):
    """Split one node at a time. Returns each row's leaf values and the sorted gains."""
    gradients = np.atleast_2d(gradients)
    counts = np.zeros(X.shape[1], int) if counts is None else counts
    values, gains, queue, numbers = np.empty(gradients.shape), [], [], itertools.count()

    def add(rows, depth):
        here = gradients[:, rows], hessians[rows]
        values[:, rows] = settings.learning_rate * step(*here, settings)[:, None]
        if depth != (settings.max_depth or -1):
            gain, left = best_split(X[rows], *here, settings, counts)
            if gain >= max(settings.min_gain, 1e-9):
                priority = -gain if settings.best_first else 0
                heapq.heappush(queue, (priority, next(numbers), gain, rows, left, depth))

    add(np.arange(len(X)), 0)
    while queue and len(gains) + 1 != settings.max_leaves:
        _, _, gain, rows, left, depth = heapq.heappop(queue)
        gains.append(gain)
        add(rows[left], depth + 1)
        add(rows[~left], depth + 1)
    return values, np.sort(gains)


def walk(trees, X, tree=0):
    """Each row's leaf in one tree, by the routing rule."""
    nodes = trees.nodes[trees.starts[tree] : trees.starts[tree + 1]]
    leaves = np.zeros(len(X), int)
    for number, node in enumerate(nodes):
        if node["feature"] < 0:
            continue
        rows = np.flatnonzero(leaves == number)
        column = X[rows, node["feature"]].astype(np.float64)
        listed = trees.categories[node["category_start"] :][: node["category_count"]]
        left = np.isin(column, listed) if len(listed) else column <= node["threshold"]
        left = np.where(np.isnan(column), node["missing_goes_left"], left)
        leaves[rows] = node["left"] + 1 - left
    return leaves


def binned(X, counts=None, threads=1, max_bin=256, placement="below_upper", missing=np.nan):
    matrix = Matrix(X, missing).by_columns()
    counts = np.zeros(matrix.n_features, np.int32) if counts is None else np.int32(counts)
    edges = find_edges(matrix, None, counts, max_bin, placement, threads)
    return BinnedBlocks(matrix, *edges, counts, threads)


def presorted(X, counts=None, threads=1, missing=np.nan, kind=SortedBlocks):
    matrix = Matrix(X, missing)
    counts = np.zeros(matrix.n_features, np.int32) if counts is None else np.int32(counts)
    return kind(matrix, counts, threads)


ranked = partial(presorted, kind=RankedBlocks)


def grow(blocks, gradients, hessians, settings, threads=1, **options):
    """Grow one tree. Returns it, and the leaf values that the engine gave each row."""
    gradients = np.ascontiguousarray(np.atleast_2d(gradients))
    scores = np.zeros(gradients.shape)
    builder = TreeBuilder(blocks, settings, threads)
    return builder.grow(gradients, hessians, scores=scores, **options), scores


def gains_of(trees):
    return np.sort(trees.nodes["gain"][trees.nodes["feature"] >= 0])


def bytes_of(trees):
    return trees.nodes.tobytes() + trees.values.tobytes() + trees.categories.tobytes()
