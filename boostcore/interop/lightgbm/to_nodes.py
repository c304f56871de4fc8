"""LightGBM's trees as ours, with its rules for missing values and zeros.

The children of its split i become the nodes 2i + 1 and 2i + 2, so each follows its parent.

| Missing type | NaN                   | A value within 1e-35 of 0 |
| None         | goes where 0 goes     | goes where 0 goes         |
| Zero         | default direction     | default direction         |
| NaN          | default direction     | goes where 0 goes         |

At a categorical split, whatever is not in the set goes right, as NaN and unknown codes do.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats, Mask
from boostcore.data.readers.names import name_column
from boostcore.data.schema import Schema
from boostcore.engine.base.trees import Trees
from boostcore.interop.lightgbm.arrays import (
    BELOW_ZERO,
    DEFAULT_LEFT,
    MISSING_SHIFT,
    NEAR_ZERO,
    NO_MISSING,
    ZERO_MISSING,
    TreeArrays,
)
from boostcore.interop.lightgbm.columns import BLANK, Recoding
from boostcore.interop.lightgbm.numbering import place_nodes
from boostcore.interop.marker import Marker, is_numeric_split, route_marker
from boostcore.interop.runs import Integers, distinct, spans, starts_of

ZERO = Marker(0.0, BELOW_ZERO, NEAR_ZERO, copy_share=2.0**-32, least_cover=1e-290)
MOST_ADDED_NODES = 2**17  # to route zeros
MOST_SPELT_LEVELS = 2**24  # that splits list although the file does not


def to_trees(
    arrays: TreeArrays, n_outputs: int, schema: Schema, recodings: Mapping[int, Recoding]
) -> tuple[Trees, Schema, Integers]:
    """Return the trees, the schema that they need, and each node's leaf number or -1."""
    kinds, thresholds = arrays.decision_type >> MISSING_SHIFT, arrays.threshold
    thresholds = np.where(
        (thresholds > BELOW_ZERO) & (thresholds < NEAR_ZERO),
        np.where(thresholds < 0, BELOW_ZERO, NEAR_ZERO),
        thresholds,
    )
    default_left = (arrays.decision_type & DEFAULT_LEFT) != 0
    nan_left = np.where(kinds == NO_MISSING, thresholds > 0, default_left) & ~arrays.is_categorical
    has_levels = np.isin(arrays.split_feature, list(recodings))
    owners, codes, is_flipped = _left_levels(arrays, thresholds, nan_left, schema, recodings)
    thresholds = np.where(has_levels, 0.0, thresholds)
    nodes, values, places, leaf_numbers = place_nodes(arrays, thresholds, nan_left, is_flipped)
    pairs = np.sort((places[owners] << 32) + codes)
    listing, firsts, counts = np.unique(pairs >> 32, return_index=True, return_counts=True)
    nodes["category_start"][listing], nodes["category_count"][listing] = firsts, counts
    starts, categories = (
        starts_of(2 * arrays.num_leaves - 1),
        (pairs & (2**32 - 1)).astype(np.int32),
    )
    outputs = np.arange(len(arrays), dtype=np.int32) % np.int32(n_outputs)
    trees = Trees(nodes, values, starts, outputs, categories)

    zero_is_missing = np.zeros(len(nodes), bool)
    zero_is_missing[places[(kinds == ZERO_MISSING) & ~has_levels]] = True
    if schema.missing == 0 or not _parts_zero_from_nan(nodes[zero_is_missing]).any():
        return trees, schema, leaf_numbers
    return _route_zeros(trees, schema, leaf_numbers, zero_is_missing)


def _left_levels(
    arrays: TreeArrays,
    thresholds: Floats,
    nan_left: Mask,
    schema: Schema,
    recodings: Mapping[int, Recoding],
) -> tuple[Integers, Integers, Mask]:
    """Return each pair of a split and a level that goes left, and the splits that change sides.

    Our lists cannot be empty, so a split that sends no level left lists all, with its children
    exchanged.
    """
    features, is_categorical = arrays.split_feature, arrays.is_categorical
    if not recodings:
        return features[:0], features[:0], np.zeros(len(features), bool)
    positions = np.array(sorted(recodings), np.int64)
    tables = [recodings[position] for position in positions.tolist()]
    sizes = np.array([len(table.theirs) for table in tables], np.int64)
    theirs = np.concatenate([positions[:0], *(table.theirs for table in tables)])
    ours = np.concatenate([positions[:0], *(table.ours for table in tables)])
    keys = (np.repeat(positions, sizes) << 32) + theirs

    owners, codes = arrays.left_codes()
    wanted = (features[owners] << 32) + codes
    is_known = np.isin(wanted, keys)
    owners, entries = owners[is_known], np.searchsorted(keys, wanted[is_known])

    # An ordered category column is split by a threshold on its codes.
    ordered = np.flatnonzero(np.isin(features, positions) & ~is_categorical)
    bases, tops = features[ordered] << 32, np.floor(thresholds[ordered].clip(-1, 2**31))
    firsts = np.searchsorted(keys, bases)
    stops = np.searchsorted(keys, bases + tops.astype(np.int64), side="right")
    is_special = (arrays.decision_type[ordered] >> MISSING_SHIFT == ZERO_MISSING) & (
        keys[firsts] == bases
    )
    special, zeros = ordered[is_special], firsts[is_special]
    firsts = firsts + is_special
    counts = _limited(np.maximum(stops - firsts, 0))
    owners = np.concatenate([owners, np.repeat(ordered, counts), special[nan_left[special]]])
    entries = np.concatenate([entries, spans(firsts, counts), zeros[nan_left[special]]])

    codes = ours[entries]
    has_blank = np.isin(features, keys[ours == BLANK] >> 32)
    blank_left = np.bincount(owners[codes == BLANK], minlength=len(features)) > 0
    if (parted := features[has_blank & (blank_left != nan_left)]).size:
        raise ValueError(
            f"{name_column(schema.names, int(parted[0]))} has a blank level that the trees tell "
            "apart from a missing value. Rename it, in the data and through categories="
        )
    # Several spellings of one level have the same code here.
    pairs = distinct((owners[codes != BLANK] << 32) + codes[codes != BLANK])
    owners, codes = pairs >> 32, pairs & (2**32 - 1)

    is_flipped = np.isin(features, positions) & (np.bincount(owners, minlength=len(features)) == 0)
    flipped = np.flatnonzero(is_flipped)
    counts = _limited(schema.category_counts[features[flipped]].astype(np.int64))
    owners = np.concatenate([owners, np.repeat(flipped, counts)])
    return owners, np.concatenate([codes, spans(np.zeros_like(flipped), counts)]), is_flipped


def _limited(counts: Integers) -> Integers:
    if counts.sum(dtype=np.int64) > MOST_SPELT_LEVELS:
        raise ValueError(
            f"its splits on ordered categories list more than {MOST_SPELT_LEVELS:,} levels in all. "
            "Call from_lightgbm with categories={} and pass the codes as plain numbers"
        )
    return counts


def _parts_zero_from_nan(nodes: NDArray[np.void]) -> Mask:
    return is_numeric_split(nodes) & ((nodes["threshold"] > 0) != nodes["missing_goes_left"])


def _route_zeros(
    trees: Trees, schema: Schema, leaf_numbers: Integers, zero_is_missing: Mask
) -> tuple[Trees, Schema, Integers]:
    """Make zeros follow NaN at some splits.

    Further splits do that exactly, but each can double the subtree below it. In a large model 0
    becomes the schema's missing number instead, if no other split tells the two apart.
    """
    nodes = trees.nodes
    listing = nodes[nodes["category_count"] > 0]
    zero_codes = np.full(schema.n_features, -1)
    for position, feature in schema.features.items():
        zero_codes[position] = feature.codes.get(0, -1)
    own_zeros, counts = zero_codes[listing["feature"]], listing["category_count"]
    is_zero = trees.categories == np.repeat(own_zeros, counts)
    zero_left = np.diff(starts_of(is_zero)[starts_of(counts)])
    can_be_marker = not (
        (_parts_zero_from_nan(nodes) & ~zero_is_missing).any()
        or ((own_zeros >= 0) & (zero_left != listing["missing_goes_left"])).any()
        or schema.missing == schema.missing
    )
    routed = route_marker(trees.covered_by_rows(), ZERO, zero_is_missing, MOST_ADDED_NODES)
    if routed is not None:
        return routed[0], schema, leaf_numbers[routed[1]]
    if can_be_marker:
        return trees, replace(schema, missing=0.0), leaf_numbers
    raise ValueError(
        "it reads 0 as a missing value in some columns and as a value in others, which takes more "
        f"than {MOST_ADDED_NODES:,} further nodes to express. Predict with "
        "boostcore.lightgbm.Booster, which reads any such model, or train with NaN in place of "
        "those zeros and without zero_as_missing"
    )
