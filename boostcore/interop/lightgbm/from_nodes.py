"""Our trees as LightGBM's: one tree for each output in turn, with splits numbered best-first."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from boostcore.common.types import Floats, Mask
from boostcore.engine.base.trees import LEAF, NODE_DTYPE, Trees
from boostcore.interop.float32 import nearest
from boostcore.interop.lightgbm.arrays import (
    BELOW_ZERO,
    CATEGORICAL,
    DEFAULT_LEFT,
    MISSING_SHIFT,
    NAN_MISSING,
    NEAR_ZERO,
    NO_MISSING,
    WORD_BITS,
    ZERO_MISSING,
    TreeArrays,
)
from boostcore.interop.lightgbm.columns import Recoding
from boostcore.interop.lightgbm.numbering import best_first
from boostcore.interop.runs import Integers, spans, starts_of

MOST_WORDS = 2**27
# Where rows were not counted, a tree's counts are its covers, scaled so that the root has this.
SCALED_COUNT = 1e9


def in_turns(trees: Trees, n_outputs: int) -> tuple[Trees, Integers]:
    """Return trees of one value that take the outputs in turn, and each new node's old number.

    An output that has fewer trees than another gets leaves of 0, whose old number is -1.
    """
    width, n_nodes = trees.leaf_width, len(trees.nodes)
    outputs = (trees.outputs[:, None] + np.arange(width)).ravel()
    rounds = np.tile(np.arange(n_outputs), max(len(trees) // n_outputs, 1))
    if width == 1 and np.array_equal(outputs, rounds):
        return trees, np.arange(n_nodes)
    counts = np.bincount(outputs, minlength=n_outputs)
    order = np.argsort(outputs, kind="stable")
    # The tree after the last is the leaf of 0.
    chosen = np.full((max(counts.max(), 1), n_outputs), len(outputs))
    chosen[spans(np.zeros_like(counts), counts), outputs[order]] = order
    numbers, places = np.divmod(chosen.ravel(), width)
    sizes = np.append(np.diff(trees.starts), 1)[numbers]
    sources = spans(trees.starts[numbers], sizes)
    lone = np.zeros(1, NODE_DTYPE)
    lone["feature"] = LEAF
    nodes = np.concatenate([trees.nodes, lone])[sources]
    values = np.vstack([trees.values, np.zeros(width)])[sources, np.repeat(places, sizes), None]
    listed = nodes["category_count"]
    categories = trees.categories[spans(nodes["category_start"], listed)]
    nodes["category_start"] = np.where(listed > 0, starts_of(listed)[:-1], 0)
    turns = np.arange(len(sizes), dtype=np.int32) % np.int32(n_outputs)
    result = Trees(nodes, values, starts_of(sizes), turns, categories)
    return result, np.where(sources < n_nodes, sources, -1)


def with_start(trees: Trees, base_score: Floats, averages: bool) -> Trees:
    """Fold the base score into the first trees. The trees of a mean are each a whole prediction."""
    n_outputs = len(base_score)
    n_changed = len(trees) if averages else n_outputs
    values = trees.values * (len(trees) // n_outputs if averages else 1)
    sizes = np.diff(trees.starts[: n_changed + 1])
    values[: sizes.sum(), 0] += np.repeat(base_score[trees.outputs[:n_changed]], sizes)
    if not np.isfinite(values).all():
        raise ValueError("LightGBM cannot express leaf values beyond the range of float64")
    return replace(trees, values=values)


def to_arrays(
    trees: Trees,
    recodings: Mapping[int, Recoding],
    shrinkage: Floats,
    zero_is_missing: bool,
    with_missing: Mask,
) -> tuple[TreeArrays, Integers]:
    """Return LightGBM's arrays, and each node's leaf number or -1."""
    nodes = trees.nodes
    sizes = np.diff(trees.starts)
    num_leaves, roots = (sizes + 1) // 2, np.repeat(trees.starts[:-1], sizes)
    is_leaf, is_categorical = nodes["feature"] == LEAF, nodes["category_count"] > 0
    # LightGBM sends a missing category right, so where we send it left the sides are exchanged.
    is_flipped = is_categorical & (nodes["missing_goes_left"] == 1)
    lefts = roots + nodes["left"] + is_flipped
    rights = roots + nodes["left"] + ~is_flipped
    numbers = best_first(trees, lefts, rights)
    splits = np.empty(len(nodes) - num_leaves.sum(), np.int64)
    leaves = np.empty(num_leaves.sum(), np.int64)
    for chosen, is_chosen, counts in (
        (splits, ~is_leaf, num_leaves - 1),
        (leaves, is_leaf, num_leaves),
    ):
        chosen[(np.repeat(starts_of(counts)[:-1], sizes) + numbers)[is_chosen]] = np.flatnonzero(
            is_chosen
        )
    children = np.where(is_leaf, ~numbers, numbers)
    own, rows = nodes.take(splits), _row_counts(trees, roots)
    word_count, words = _sets(own, trees.categories, recodings)
    thresholds = np.where(own["threshold"] == BELOW_ZERO, -NEAR_ZERO, own["threshold"])
    arrays = TreeArrays(
        num_leaves=num_leaves,
        shrinkage=shrinkage,
        split_feature=own["feature"].astype(np.int64),
        split_gain=nearest(own["gain"]),
        threshold=thresholds,
        decision_type=_decision_types(own, zero_is_missing, with_missing),
        left_child=children[lefts[splits]],
        right_child=children[rights[splits]],
        internal_value=trees.values[splits, 0],
        internal_weight=own["cover"].copy(),
        internal_count=rows[splits],
        leaf_value=trees.values[leaves, 0],
        leaf_weight=np.where(np.repeat(num_leaves, num_leaves) > 1, nodes["cover"][leaves], np.nan),
        leaf_count=rows[leaves],
        word_count=word_count,
        words=words,
    )
    return arrays, np.where(is_leaf, numbers, -1)


def _row_counts(trees: Trees, roots: Integers) -> Integers:
    """Return whole numbers by which LightGBM's SHAP values weigh the paths as ours do."""
    rows, covers = trees.nodes["rows"], trees.nodes["cover"]
    if rows[trees.starts[:-1]].all():
        return rows.astype(np.int64)
    is_whole = (covers == np.floor(covers)) & (covers >= 1) & (covers <= SCALED_COUNT)
    are_counts = np.repeat(
        np.logical_and.reduceat(is_whole, trees.starts[:-1]), np.diff(trees.starts)
    )
    with np.errstate(all="ignore"):
        scaled = np.nan_to_num(covers / covers[roots] * SCALED_COUNT).clip(1, SCALED_COUNT).round()
    return np.where(rows[roots] > 0, rows, np.where(are_counts, covers, scaled)).astype(np.int64)


def _decision_types(splits: Any, zero_is_missing: bool, with_missing: Mask) -> Integers:
    features, is_categorical = splits["feature"], splits["category_count"] > 0
    nan_left = splits["missing_goes_left"] == 1
    # A column has one missing type, which is None only if NaN always goes where 0 does.
    has_own_way = with_missing.copy()
    has_own_way[features[~is_categorical & (nan_left != (splits["threshold"] >= 0))]] = True
    kinds = np.where(has_own_way[features], NAN_MISSING, NO_MISSING)
    if zero_is_missing:
        kinds[~is_categorical] = ZERO_MISSING
    # LightGBM ignores the default side where the type is None, but shap goes by that side alone.
    flags = np.where(is_categorical, CATEGORICAL, DEFAULT_LEFT * nan_left)
    return ((kinds << MISSING_SHIFT) | flags).astype(np.int64)


def _sets(splits: Any, categories: Any, recodings: Mapping[int, Recoding]) -> tuple[Integers, Any]:
    """Return each split's number of words, and the words, which end with the last that is not 0."""
    word_count, parts = np.zeros(len(splits), np.int64), []
    categorical = np.flatnonzero(splits["category_count"] > 0)
    categorical = categorical[np.argsort(splits["feature"][categorical], kind="stable")]
    features, firsts = np.unique(splits["feature"][categorical], return_index=True)
    room = MOST_WORDS
    for feature, chosen in zip(features.tolist(), np.split(categorical, firsts)[1:], strict=True):
        top = int(recodings[feature].theirs[-1])
        if (room := room - len(chosen) * (top // WORD_BITS + 1)) < 0:
            raise ValueError(
                f"LightGBM's sets of bits could take over {MOST_WORDS:,} words, since the codes of "
                f"column {feature} go up to {top:,}. Use smaller codes."
            )
        places, table = _set_table(splits[chosen], categories, recodings[feature])
        word_count[chosen] = np.where(table != 0, places, 0).max(axis=1) + 1
        rows, columns = np.nonzero(table)
        parts.append((chosen[rows], places[columns], table[rows, columns]))
    starts = starts_of(word_count)
    words = np.zeros(starts[-1], np.uint32)
    for owners, places, values in parts:
        words[starts[owners] + places] = values
    return word_count, words


def _set_table(splits: Any, categories: Any, recoding: Recoding) -> tuple[Integers, Any]:
    """Return the places of the words that a column's codes are in, and those words by split."""
    places, columns = np.unique(recoding.theirs // WORD_BITS, return_inverse=True)
    bits = (1 << recoding.theirs % WORD_BITS).astype(np.uint32)
    everything = np.zeros(len(places), np.uint32)
    np.add.at(everything, columns, bits)
    # One of our levels has several codes if training met it in several spellings.
    by_level, n_codes = np.argsort(recoding.ours), np.bincount(recoding.ours)
    counts = splits["category_count"]
    listed = categories[spans(splits["category_start"], counts)]
    entries = by_level[spans(starts_of(n_codes)[listed], n_codes[listed])]
    rows = np.repeat(np.repeat(np.arange(len(splits)), counts), n_codes[listed])
    table = np.zeros((len(splits), len(places)), np.uint32)
    np.add.at(table, (rows, columns[entries]), bits[entries])
    table[splits["missing_goes_left"] == 1] ^= everything
    return places, table
