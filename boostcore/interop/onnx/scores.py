"""Graph steps from a float64 table of numbers and codes to scores, rows by outputs."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.engine.base.trees import LEAF, Trees
from boostcore.interop.onnx.graph import Graph, Numbers, Tensor
from boostcore.model.smooth import Smooth

BRANCH_LEQ, BRANCH_MEMBER = 0, 6


def sum_of_trees(graph: Graph, table: Tensor, trees: Trees, n_outputs: int) -> Tensor:
    """Add up each row's leaves."""
    if trees.leaf_width == 1:
        return _ensemble(graph, table, trees, trees.values[:, 0], trees.outputs, n_outputs)
    # A leaf of TreeEnsemble holds one number, so it holds the place of its vector in a table.
    is_leaf = trees.nodes["feature"] == LEAF
    places = graph.cast(_each_tree(graph, table, trees, np.cumsum(is_leaf) - 1.0), np.int64)
    vectors = graph.apply("Gather", graph.constant(trees.values[is_leaf]), places)
    return graph.apply("ReduceSum", vectors, graph.integers([1]), keepdims=0)


def median_of_trees(graph: Graph, table: Tensor, trees: Trees, weights: Floats) -> Tensor:
    """Take the lower weighted median of each row's leaves."""
    values = _each_tree(graph, table, trees, trees.values[:, 0])
    ranked, order = sort_rows(graph, values, len(trees))
    running = graph.apply(
        "CumSum", graph.apply("Gather", graph.constant(weights), order), graph.integers(1)
    )
    half = graph.apply("Mul", graph.columns(running, [len(trees) - 1]), graph.constant(0.5))
    below = graph.cast(graph.apply("Less", running, half), np.int64)
    middle = graph.apply("ReduceSum", below, graph.integers([1]))
    return graph.apply("GatherElements", ranked, middle, axis=1)


def linear_terms(
    graph: Graph, table: Tensor, coefficients: Floats, counts: NDArray[np.int32]
) -> list[Tensor]:
    """Return the term of all numeric features, and one for each categorical feature."""
    sizes = np.maximum(counts, 1)
    first_rows, numeric = np.cumsum(sizes) - sizes, np.flatnonzero(counts == 0)
    numbers, products = graph.replace_nan(table, 0.0), []
    for weights in coefficients[first_rows[numeric]].T:
        # Leaving out the zero weights keeps an infinite value that is not used from giving NaN.
        used = np.flatnonzero(weights)
        factors = graph.columns(numbers, numeric[used]), graph.constant(weights[used, None])
        products.append(graph.apply("MatMul", *factors))
    terms = [graph.apply("Concat", *products, axis=1)]
    for feature in np.flatnonzero(counts).tolist():
        rows = coefficients[first_rows[feature] :][: counts[feature]]
        codes = graph.replace_nan(graph.columns(table, feature), len(rows))
        padded = graph.constant(np.pad(rows, [(0, 1), (0, 0)]))
        terms.append(graph.apply("Gather", padded, graph.cast(codes, np.int64)))
    return terms


def smooth_terms(graph: Graph, table: Tensor, block: Smooth, n_outputs: int) -> Tensor:
    """Return what some smooth terms add, as the rows' shares of the knots times their values."""
    shares, values = [], []
    for term, (start, stop) in enumerate(pairwise(block.starts.tolist())):
        cells = graph.columns(table, block.columns[[term]])
        knots, own, missing = (
            block.knots[start : stop - 1],
            block.values[start : stop - 1],
            block.values[stop - 1],
        )
        if block.is_categorical[term]:
            shares.append(
                graph.cast(graph.apply("Equal", cells, graph.constant(knots)), np.float64)
            )
            values.append(own - missing)
            continue
        # A known cell takes the first knot's values, and a share of each step that it has begun.
        shares.append(graph.cast(graph.apply("Equal", cells, cells), np.float64))
        values += [own[:1] - missing, np.diff(own, axis=0)]
        if len(knots) > 1:
            known = Numbers(graph, graph.replace_nan(cells, knots[0]))
            begun, ends = (known - knots[:-1]) / np.diff(knots), map(graph.constant, (0.0, 1.0))
            shares.append(graph.apply("Clip", begun.tensor, *ends))
    sums = graph.apply(
        "MatMul", graph.apply("Concat", *shares, axis=1), graph.constant(np.vstack(values))
    )
    sums = graph.apply("Add", sums, graph.constant(block.values[block.starts[1:] - 1].sum(axis=0)))
    width, placing = len(block.amplitudes), np.eye(n_outputs)[block.outputs]
    added = graph.apply("MatMul", graph.columns(sums, np.arange(width)), graph.constant(placing))
    if not block.amplitudes.size:
        return added
    sines = graph.apply("Sin", graph.columns(sums, np.arange(width, block.values.shape[1])))
    amplitudes = np.zeros((n_outputs, block.amplitudes.shape[1]))
    amplitudes[block.outputs] = block.amplitudes
    return graph.apply("Add", added, graph.apply("MatMul", sines, graph.constant(amplitudes.T)))


def repeat_for_rows(graph: Graph, table: Tensor, scores: Floats) -> Tensor:
    """Give every row the same scores."""
    shape = graph.apply("Concat", graph.apply("Shape", table, end=1), graph.integers([1]), axis=0)
    return graph.apply("Expand", graph.constant(scores), shape)


def sort_rows(graph: Graph, table: Tensor, width: int) -> list[Tensor]:
    """Return each row's values in ascending order, and their columns. Ties keep their order."""
    return graph.apply_many("TopK", 2, table, graph.integers([width]), axis=1, largest=0)


def _each_tree(graph: Graph, table: Tensor, trees: Trees, values: Floats) -> Tensor:
    """Return the value of each row's leaf in each tree, rows by trees."""
    return _ensemble(graph, table, trees, values, np.arange(len(trees)), len(trees))


def _ensemble(
    graph: Graph,
    table: Tensor,
    trees: Trees,
    values: Floats,
    targets: NDArray[np.integer],
    n_targets: int,
) -> Tensor:
    """Add the ``values`` of the leaves that a row reaches to their trees' ``targets``."""
    nodes, sizes, roots = trees.nodes, np.diff(trees.starts), trees.starts[:-1]
    is_leaf = nodes["feature"] == LEAF
    # A tree of one leaf is written as a split between two copies of it. With one leaf on both
    # sides, onnxruntime before 1.30 reads another tree's.
    is_split = ~is_leaf
    is_split[roots] = True
    copies = is_leaf.astype(np.int64) + (is_leaf & is_split)
    split_numbers = np.cumsum(is_split) - 1
    numbers = np.where(is_leaf, np.cumsum(copies) - copies, split_numbers)
    splits, is_lone = nodes[is_split], is_leaf[is_split]
    left = (nodes["left"] + np.repeat(roots, sizes))[is_split]
    right = left + ~is_lone

    counts = splits["category_count"]
    sets = {}
    if counts.any():
        ends = np.cumsum(counts[counts > 0])
        sets["membership_values"] = np.insert(trees.categories.astype(np.float64), ends, np.nan)
    return graph.apply(
        "TreeEnsemble",
        table,
        n_targets=n_targets,
        tree_roots=split_numbers[roots].tolist(),
        nodes_featureids=np.maximum(splits["feature"], 0).tolist(),
        nodes_modes=np.where(counts > 0, BRANCH_MEMBER, BRANCH_LEQ).astype(np.uint8),
        nodes_splits=np.ascontiguousarray(splits["threshold"]),
        nodes_missing_value_tracks_true=splits["missing_goes_left"].tolist(),
        nodes_truenodeids=numbers[left].tolist(),
        nodes_trueleafs=is_leaf[left].astype(int).tolist(),
        nodes_falsenodeids=(numbers[right] + is_lone).tolist(),
        nodes_falseleafs=is_leaf[right].astype(int).tolist(),
        leaf_targetids=np.repeat(targets, sizes).repeat(copies).tolist(),
        leaf_weights=values.repeat(copies),
        **sets,
    )
