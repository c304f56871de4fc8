"""Trees, between `Trees` and XGBoost's document.

XGBoost sends a row left if ``float32(x) < condition``, or if its category is not in the split's
list. Where our routing rule cannot express that directly, the two children are swapped.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats, Mask
from boostcore.data.readers.names import name_column
from boostcore.engine.base.trees import LEAF, Trees
from boostcore.interop.runs import Integers, distinct, spans, starts_of
from boostcore.interop.xgboost.columns import BLANK, Levels
from boostcore.interop.xgboost.entries import TreeEntries
from boostcore.interop.xgboost.renumbering import fill_splits, list_codes, to_lists, to_nodes
from boostcore.interop.xgboost.spans import TreeTable
from boostcore.model.validation import MAX_NODES

_CODE_BITS = 32


@dataclass(frozen=True)
class ForeignTrees:
    """Trees in our layout, whose categorical splits still list XGBoost's codes.

    Attributes
    ----------
    nodes, values, starts : ndarray
        As in `Trees`, but only the leaves' values count.
    numbers : ndarray of shape (nodes,)
        Each node's number within its tree in the file.
    splits : ndarray
        The categorical splits, ascending.
    owners, codes : ndarray
        Each pair of a position in ``splits`` and a code that the split lists.
    has_covers : bool
    """

    nodes: NDArray[np.void]
    values: Floats
    starts: Integers
    numbers: Integers
    splits: Integers
    owners: Integers
    codes: Integers
    has_covers: bool

    @property
    def features(self) -> Integers:
        """The feature of each categorical split."""
        return self.nodes["feature"][self.splits].astype(np.int64)


def read_lists(entries: TreeEntries, n_outputs: int) -> tuple[dict[str, Any], Integers, int]:
    """Return the lists that have an entry for each node, the trees' sizes and the leaves' width."""
    sizes = entries.sizes("num_nodes", MAX_NODES)
    widths = np.maximum(entries.sizes("size_leaf_vector", n_outputs, 1), 1)
    if (widths != widths[:1]).any():
        raise ValueError("it mixes trees of one output with trees of vector leaves")
    # The first list proves the sizes by which absent ones are filled in. Trees with vector leaves
    # had no statistics before XGBoost 3.2.
    lists = {
        key: entries.column(key, dtype, sizes, is_optional)
        for key, dtype, is_optional in (
            ("left_children", np.int32, False),
            ("right_children", np.int32, False),
            ("split_conditions", np.float32, False),
            ("split_type", np.int32, True),
            ("split_indices", np.int32, False),
            ("default_left", np.int32, False),
            ("sum_hessian", np.float32, True),
            ("loss_changes", np.float32, ~entries.having("sum_hessian")),
        )
    }
    return lists, sizes, int(widths.max(initial=1))


def read_trees(entries: TreeEntries, n_features: int, n_outputs: int) -> ForeignTrees:
    """Read the nodes that a row can reach, which leaves out the pruned ones."""
    lists, sizes, width = read_lists(entries, n_outputs)
    listing, counts, codes = read_codes(entries, lists["split_type"], sizes)
    nodes, starts, sources = to_nodes(lists, sizes, n_features)
    if width > 1:
        is_leaf = nodes["feature"] == LEAF
        vectors = read_vectors(entries, lists["right_children"], sizes, sources[is_leaf], width)
        values = np.zeros((len(nodes), width))
        values[is_leaf] = vectors
    else:
        with np.errstate(invalid="ignore"):  # a damaged file can hold a signalling NaN
            values = lists["split_conditions"].take(sources).astype(np.float64)[:, None]
    splits = np.flatnonzero(nodes["category_count"]) if len(listing) else listing
    places = np.searchsorted(listing, sources[splits])
    owners = np.repeat(np.arange(len(splits)), counts[places])
    codes = codes[spans(starts_of(counts)[places], counts[places])]
    has_covers = bool(nodes["cover"][:1].any() or nodes["cover"].any())
    sources -= np.repeat(starts_of(sizes)[:-1], np.diff(starts))
    return ForeignTrees(nodes, values, starts, sources, splits, owners, codes, has_covers)


def read_codes(
    entries: TreeEntries, kinds: NDArray[np.int32], sizes: Integers
) -> tuple[Integers, Integers, Integers]:
    """Return the categorical splits among all nodes, how many codes each sends right, and those."""
    listing, starts = np.flatnonzero(kinds), starts_of(sizes)
    if not len(listing):
        return listing, listing, listing
    n_splits = np.diff(np.searchsorted(listing, starts))
    # What a tree without such a split has under these keys is of no account.
    numbers = np.flatnonzero(n_splits)
    chosen, n_splits = entries.take(numbers), n_splits[numbers]

    def require(is_sound: Mask, counts: Any = 1) -> None:
        if not is_sound.all():
            number = np.repeat(numbers, counts)[is_sound.argmin()]
            raise ValueError(f"the lists of categories in tree {number} do not match its splits")

    codes, n_codes = chosen.joined({"categories": True}, np.int32)
    nodes, n_nodes = chosen.joined({"categories_nodes": True}, np.int32)
    require((n_nodes == n_splits) & (n_codes >= 0))
    firsts, counts = (
        chosen.column(key, np.int32, n_splits).astype(np.int64)
        for key in ("categories_segments", "categories_sizes")
    )
    bounds, code_starts = starts_of(counts), starts_of(n_codes)
    require((nodes + np.repeat(starts[numbers], n_splits) == listing) & (counts > 0), n_splits)
    require(bounds[np.cumsum(n_splits)] == code_starts[1:])
    require(firsts + np.repeat(code_starts[:-1], n_splits) == bounds[:-1], n_splits)
    require(codes >= 0, n_codes)
    return listing, counts, codes.astype(np.int64)


def read_vectors(
    entries: TreeEntries, right: NDArray[np.int32], sizes: Integers, leaves: Integers, width: int
) -> Floats:
    """Return the values of some leaves, which are given by their places among all nodes."""
    starts = starts_of(sizes)
    owners = np.searchsorted(starts, leaves, side="right") - 1
    table, lengths = entries.joined({"leaf_weights": False}, np.float32)
    # Since XGBoost 3.2, a leaf's right child is its row in a table of leaves.
    has_table, rows = lengths >= 0, right[leaves]
    counts, is_listed = np.maximum(lengths, 0) // width, has_table[owners]
    is_wrong = has_table & (lengths % width != 0)
    is_wrong |= has_table & (counts < np.bincount(owners, minlength=len(sizes)))
    is_wrong[owners[is_listed & ((rows < 0) | (rows >= counts[owners]))]] = True
    if is_wrong.any():
        raise entries.tree(int(is_wrong.argmax())).fault(
            "leaf_weights", "does not match the leaves"
        )
    older = np.flatnonzero(~has_table)
    weights = entries.take(older).column("base_weights", np.float32, sizes[older] * width)
    firsts = np.where(
        has_table, starts_of(counts)[:-1], counts.sum() + starts_of(sizes * ~has_table)[:-1]
    )
    places = firsts[owners] + np.where(is_listed, rows, leaves - starts[owners])
    with np.errstate(invalid="ignore"):
        return np.concatenate([table, weights]).reshape(-1, width)[places].astype(np.float64)


def largest_codes(trees: ForeignTrees) -> dict[int, int]:
    """Return the largest code that a split lists, for each feature with categorical splits."""
    features, places = np.unique(trees.features, return_inverse=True)
    largest = np.zeros(len(features), np.int64)
    by_split = np.maximum.reduceat(trees.codes, np.flatnonzero(np.diff(trees.owners, prepend=-1)))
    np.maximum.at(largest, places, by_split)
    return dict(zip(features.tolist(), largest.tolist(), strict=True))


def route_as_missing(trees: ForeignTrees, missing: float, levels: Levels) -> ForeignTrees:
    """Send the category whose code is ``missing`` with the missing values, as XGBoost does."""
    if not (missing >= 0 and missing.is_integer()):
        return trees
    has_code = np.isin(trees.features, [at for at, cells in levels.items() if missing < len(cells)])
    if not has_code.any():
        return trees
    is_kept = ~(has_code[trees.owners] & (trees.codes == missing))
    added = np.flatnonzero(has_code & (trees.nodes["missing_goes_left"][trees.splits] == 1))
    owners = np.append(trees.owners[is_kept], added)
    if not np.bincount(owners, minlength=len(trees.splits)).all():
        raise ValueError(
            f"a split sets the category with the code {missing:g} apart from missing "
            f"values, so it was not trained with missing={missing:g}"
        )
    codes = np.append(trees.codes[is_kept], np.full(len(added), int(missing)))
    return replace(trees, owners=owners, codes=codes)


def join_trees(
    trees: ForeignTrees,
    outputs: Integers,
    recodings: Mapping[int, Integers],
    names: Sequence[str | int] | None,
) -> Trees:
    """Return the trees with our category codes, and with a value in every node."""
    owners, codes = _recode(trees, recodings, names)
    counts = np.bincount(owners, minlength=len(trees.splits))
    trees.nodes["category_count"][trees.splits] = counts
    trees.nodes["category_start"][trees.splits] = np.where(counts > 0, starts_of(counts)[:-1], 0)
    joined = Trees(
        trees.nodes, trees.values, trees.starts, outputs.astype(np.int32), codes.astype(np.int32)
    )
    # The file's own weights of the splits lack the learning rate.
    fill_splits(joined, not trees.has_covers)
    return joined


def _recode(
    trees: ForeignTrees, recodings: Mapping[int, Integers], names: Sequence[str | int] | None
) -> tuple[Integers, Integers]:
    """Return the distinct pairs of a categorical split and one of our codes, in order."""
    features, places = np.unique(trees.features, return_inverse=True)
    tables = [recodings.get(feature, features[:0]) for feature in features.tolist()]
    sizes, by_code = np.array(list(map(len, tables)), np.int64), places[trees.owners]
    if (is_beyond := trees.codes >= sizes[by_code]).any():
        owner = trees.owners[is_beyond.argmax()]
        raise ValueError(
            f"a split lists category {trees.codes[trees.owners == owner].max()} of "
            f"{name_column(names, int(features[places[owner]]))}, which has "
            f"{sizes[places[owner]]} levels"
        )
    codes = np.concatenate([sizes[:0], *tables])[starts_of(sizes)[by_code] + trees.codes]
    blanks = np.array([np.count_nonzero(table == BLANK) for table in tables], np.int64)
    expected = blanks[places] * trees.nodes["missing_goes_left"][trees.splits]
    found = np.bincount(trees.owners[codes == BLANK], minlength=len(places))
    if (parted := features[places[found != expected]]).size:
        raise ValueError(
            f"{name_column(names, int(parted[0]))} has a blank level that the trees tell apart "
            "from a missing value, and boostcore reads blank text as missing. Rename the level, in "
            "the data and through categories="
        )
    pairs = distinct(((trees.owners << _CODE_BITS) + codes)[codes >= 0])
    return pairs >> _CODE_BITS, pairs & (2**_CODE_BITS - 1)


def write_trees(trees: Trees, n_features: int, recodings: Mapping[int, Integers]) -> TreeTable:
    """Return each tree's entry. ``recodings`` has our code for each of XGBoost's."""
    starts, width = trees.starts, trees.leaf_width
    lists, numbers, splits, counts, codes = _arrange(trees, recodings)
    roots = starts[np.searchsorted(starts, splits, side="right") - 1]
    order = np.argsort(roots + numbers[splits], kind="stable")
    codes, counts = codes[spans(starts_of(counts)[order], counts[order])], counts[order]
    split_starts, bounds = np.searchsorted(splits, starts).astype(np.int64), starts_of(counts)
    code_starts = bounds[split_starts]
    segments = bounds[:-1] - np.repeat(code_starts[:-1], np.diff(split_starts))
    columns = {key: (values, starts) for key, values in lists.items()} | {
        "base_weights": (lists["base_weights"], starts * width),
        "categories": (codes, code_starts),
        "categories_nodes": (numbers[splits[order]], split_starts),
        "categories_segments": (segments, split_starts),
        "categories_sizes": (counts, split_starts),
    }
    columns, sizes = dict(sorted(columns.items())), np.diff(starts)
    if width > 1:  # older releases read the leaves from base_weights
        table = lists["base_weights"].reshape(-1, width)[lists["left_children"] == LEAF]
        columns["leaf_weights"] = table.ravel(), starts_of((sizes + 1) // 2 * width)
    parameters = {
        size: {
            "num_deleted": "0",
            "num_feature": str(n_features),
            "num_nodes": str(size),
            "size_leaf_vector": str(width),
        }
        for size in set(sizes.tolist())
    }
    return TreeTable(columns, [parameters[size] for size in sizes.tolist()])


def written_numbers(trees: Trees, recodings: Mapping[int, Integers]) -> NDArray[np.int32]:
    """Return the number that each node has in its tree's entry."""
    return _arrange(trees, recodings)[1]


def _arrange(
    trees: Trees, recodings: Mapping[int, Integers]
) -> tuple[dict[str, NDArray[Any]], NDArray[np.int32], Integers, Integers, NDArray[np.int32]]:
    """Return what `to_lists` does, the categorical splits, and the codes that they list."""
    listed = trees.nodes["category_count"] if len(trees.categories) else trees.categories
    splits, is_swapped = np.flatnonzero(listed).astype(np.int64), np.zeros(len(trees.nodes), bool)
    is_swapped[splits], counts, codes = list_codes(trees, splits, recodings)
    return *to_lists(trees, is_swapped), splits, counts, codes
