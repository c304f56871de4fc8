"""Random trees, rows that probe their splits, and the NumPy walk that defines a prediction."""

import numpy as np

from boostcore.common.handle import record_of
from boostcore.data.schema import Schema
from boostcore.engine.base.trees import LEAF, NODE_DTYPE, Trees
from boostcore.model.ensemble import Ensemble
from boostcore.model.model import Model

EDGE_VALUES = np.array(
    [0.0, -0.0, np.inf, -np.inf, 5e-324, -5e-324, np.finfo(float).max, np.finfo(float).min, 1.0]
)
# Which of the open leaves, oldest first, a tree of each shape splits next.
SHAPES = {
    "full": lambda rng, count: 0,
    "chain": lambda rng, count: count - 1 - rng.integers(min(count, 2)),
    "random": lambda rng, count: rng.integers(count),
}


def random_threshold(rng):
    kind = rng.random()
    if kind < 0.04:
        return rng.choice(EDGE_VALUES)
    # Half are float32 values, so that float32 rows can sit exactly on them.
    return np.float32(rng.normal()) if kind < 0.5 else rng.normal()


def random_codes(rng, n_levels):
    count = rng.choice([1, 3, min(n_levels, 4000) // 2])
    return np.unique(rng.integers(n_levels, size=max(count, 1)))


def random_tree(rng, counts, n_splits, shape="random", width=1, output=0):
    nodes = np.zeros(2 * n_splits + 1, NODE_DTYPE)
    nodes["feature"], nodes["cover"] = LEAF, rng.random(len(nodes))
    open_leaves, codes = [0], {}
    for left in range(1, len(nodes), 2):
        number = open_leaves.pop(SHAPES[shape](rng, len(open_leaves)))
        open_leaves += [left, left + 1]
        feature, threshold = rng.integers(len(counts)), 0.0
        if counts[feature]:
            codes[number] = random_codes(rng, counts[feature])
        elif shape == "chain" and rng.random() < 0.9:
            threshold = rng.choice([-3, 3]) + rng.normal()  # so that some rows go far down
        else:
            threshold = random_threshold(rng)
        node = nodes[number]
        node["feature"], node["left"], node["threshold"] = feature, left, threshold
        node["gain"], node["missing_goes_left"] = rng.random(), rng.integers(2)
        node["category_count"] = len(codes.get(number, ()))
    categories = np.concatenate([[], *(codes[number] for number in sorted(codes))])
    # Values of mixed size make any change in the order of the sum show in the last bits.
    values = rng.normal(size=(len(nodes), width)) * 10.0 ** rng.integers(-3, 1)
    starts, outputs = np.array([0, len(nodes)], np.int64), np.array([output], np.int32)
    return Trees.join([Trees(nodes, values, starts, outputs, categories.astype(np.int32))])


def random_trees(rng, counts, sizes, shape="random", n_outputs=1, width=1):
    """Return one tree for each number of splits in `sizes`."""
    parts = [
        random_tree(rng, counts, size, shape, width, rng.integers(n_outputs - width + 1))
        for size in sizes
    ]
    return Trees.join([Trees.empty(width), *parts])


def probing_rows(rng, trees, counts, n_rows, dtype=np.float64):
    """Return rows with values on and beside thresholds, at the extremes, zero and missing."""
    X = rng.normal(size=(n_rows, len(counts))).astype(dtype)
    with np.errstate(over="ignore"):
        for feature in np.unique(trees.nodes["feature"])[1:]:
            if counts[feature]:
                listed = rng.choice(trees.categories, n_rows) % counts[feature]
                unlisted = rng.integers(counts[feature], size=n_rows)
                X[:, feature] = np.where(rng.random(n_rows) < 0.5, listed, unlisted)
                continue
            on = trees.nodes["threshold"][trees.nodes["feature"] == feature].astype(dtype)
            near = [on, np.nextafter(on, dtype(np.inf)), np.nextafter(on, dtype(-np.inf))]
            probes = rng.choice(np.concatenate([*near, EDGE_VALUES.astype(dtype)]), n_rows)
            X[:, feature] = np.where(rng.random(n_rows) < 0.6, probes, X[:, feature])
    X[rng.random(X.shape) < 0.15] = 0
    X[rng.random(X.shape) < 0.1] = np.nan
    return X


def with_derived(derived, X):
    """Return the columns and then any derived features, as the format's description has them."""
    if derived is None:
        return X
    features = list(X.T)
    with np.errstate(all="ignore"):
        for (operation, a, b), factor in zip(derived.pairs, derived.pair_factors, strict=True):
            a, b = X[:, a], X[:, b]
            ratios = np.where(b == 0, np.nan, a / b), a / np.maximum(np.abs(b), factor)
            features.append([a + factor * b, a * b, *ratios][operation])
    digits = np.where(np.isin(X, np.arange(65535)), X, 65535).astype(np.int64)
    for table, columns in enumerate(derived.table_columns):
        own = slice(*derived.table_starts[table : table + 2])
        stored = dict(zip(derived.table_keys[own], derived.table_values[own], strict=True))
        columns = columns[columns >= 0]
        keys = digits[:, columns] @ 65536 ** np.arange(len(columns))[::-1]
        if len(columns) == 1:
            cells = X[:, columns[0]]
            is_large = (cells >= 65535) & (cells < 2**24) & (np.floor(cells) == cells)
            keys = np.where(is_large, cells + 1, keys).astype(np.int64)
        features += list(np.transpose([stored.get(key, derived.table_defaults) for key in keys]))
    return np.column_stack(features)


def walk(trees, X):
    """Return the leaf that each row reaches in each tree."""
    X, leaves = np.asarray(X, np.float64), np.empty((len(X), len(trees)), np.int32)
    for tree, root in enumerate(trees.starts[:-1]):
        pending = [(0, np.arange(len(X)))]
        while pending:
            number, rows = pending.pop()
            node = trees.nodes[root + number]
            if node["feature"] == LEAF or len(rows) == 0:
                leaves[rows, tree] = number
                continue
            values = X[rows, node["feature"]]
            codes = trees.categories[node["category_start"] :][: node["category_count"]]
            left = np.isin(values, codes) if len(codes) else values <= node["threshold"]
            left[np.isnan(values)] = node["missing_goes_left"]
            pending += [(node["left"], rows[left]), (node["left"] + 1, rows[~left])]
    return leaves


def add_leaves(trees, leaves, base_score):
    """Return the scores: leaf values added one tree at a time, in order."""
    scores = np.tile(base_score, (len(leaves), 1))
    for tree, first in enumerate(trees.outputs):
        values = trees.values[trees.starts[tree] + leaves[:, tree]]
        scores[:, first : first + trees.leaf_width] += values
    return scores


def coded_schema(counts, missing=np.nan):
    """Return the schema of a table whose categories are their own codes."""
    features = [
        {"position": position, "kind": "number", "levels": list(range(count))}
        | ({"wide": True} if count > 65535 else {})
        for position, count in enumerate(counts)
        if count
    ]
    return Schema.from_state(
        {"n_features": len(counts), "names": None, "missing": repr(missing), "features": features}
    )


def random_model(seed=0, counts=(0, 5, 0, 0), sizes=(7,) * 6, n_outputs=1, width=1, **parts):
    """Return a model with random trees. `parts` replace the constructor's arguments."""
    rng = np.random.default_rng(seed)
    defaults = {
        "schema": coded_schema(counts),
        "trees": random_trees(rng, counts, sizes, n_outputs=n_outputs, width=width),
        "base_score": rng.normal(size=n_outputs),
        "link": "identity",
        "objective": "reg:squarederror",
        "trees_per_round": 1,
    }
    return Model(Ensemble(**defaults | parts))


def rows_for(model, n_rows=300):
    """Return probing rows for a model whose schema came from `coded_schema`."""
    return np.ascontiguousarray(encoded_rows(model, n_rows)[:, : model.n_features])


def encoded_rows(model, n_rows=300, seed=1):
    """Return probing rows for any model: its encoded columns, and then any extracted numbers."""
    record = record_of(model)
    X = probing_rows(np.random.default_rng(seed), record.trees, record.tree_counts, n_rows)
    return np.ascontiguousarray(X[:, : len(record.category_counts)])
