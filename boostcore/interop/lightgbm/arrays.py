"""Trees as LightGBM numbers them, in flat arrays that run through all trees.

A tree of n leaves has n - 1 splits, numbered in the order in which they were made. A child is the
number of a later split, or ``~leaf``. A categorical split sends left the codes in a set of bits.
"""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats, Mask
from boostcore.interop.runs import Integers, spans, starts_of

# A decision type has two flags, and above them the kind of value that takes the default direction.
CATEGORICAL, DEFAULT_LEFT, MISSING_SHIFT = 1, 2, 2
MISSING_TYPES = ("None", "Zero", "NaN")
NO_MISSING, ZERO_MISSING, NAN_MISSING = range(3)
# LightGBM reads every value of at most this size as 0.
NEAR_ZERO = float(np.float32(1e-35))
BELOW_ZERO = float(np.nextafter(-NEAR_ZERO, -np.inf))
WORD_BITS = 32
LEAF_FIELDS = ("leaf_value", "leaf_weight", "leaf_count")


@dataclass(frozen=True, eq=False)
class TreeArrays:
    """A sequence of trees. The fields have the names that they have in the file.

    Attributes
    ----------
    num_leaves, shrinkage : ndarray of shape (trees,)
    leaf_value, leaf_weight, leaf_count : ndarray of shape (leaves,)
        The weight is NaN in a tree of one leaf that does not state it.
    word_count : ndarray of shape (splits,)
        How many of the ``words`` each split has, which is 0 for a numeric one.
    words : ndarray of uint32
        The sets of bits of the categorical splits, in their order.
    """

    num_leaves: Integers
    shrinkage: Floats
    split_feature: Integers
    split_gain: NDArray[np.float32]
    threshold: Floats
    decision_type: Integers
    left_child: Integers
    right_child: Integers
    internal_value: Floats
    internal_weight: Floats
    internal_count: Integers
    leaf_value: Floats
    leaf_weight: Floats
    leaf_count: Integers
    word_count: Integers
    words: NDArray[np.uint32]

    def __len__(self) -> int:
        return len(self.num_leaves)

    @property
    def leaf_starts(self) -> Integers:
        return starts_of(self.num_leaves)

    @property
    def split_starts(self) -> Integers:
        return starts_of(self.num_leaves - 1)

    @property
    def split_trees(self) -> Integers:
        """The number of the tree that each split is in."""
        return np.repeat(np.arange(len(self)), self.num_leaves - 1)

    @property
    def is_categorical(self) -> Mask:
        return (self.decision_type & CATEGORICAL) != 0

    def left_codes(self) -> tuple[Integers, Integers]:
        """Return each pair of a categorical split and a code that it sends left, in order."""
        used = np.flatnonzero(self.words)
        bits = np.unpackbits(self.words[used].astype("<u4").view(np.uint8), bitorder="little")
        places, offsets = np.divmod(np.flatnonzero(bits), WORD_BITS)
        starts = starts_of(self.word_count)
        splits = np.searchsorted(starts, used, side="right") - 1
        return splits[places], (used - starts[splits])[places] * WORD_BITS + offsets

    def take(self, numbers: Integers) -> Self:
        """Return these trees, in this order."""
        leaves = spans(self.leaf_starts[numbers], self.num_leaves[numbers])
        splits = spans(self.split_starts[numbers], self.num_leaves[numbers] - 1)
        chosen = dict.fromkeys(LEAF_FIELDS, leaves) | {"num_leaves": numbers, "shrinkage": numbers}
        chosen["words"] = spans(starts_of(self.word_count)[splits], self.word_count[splits])
        return type(self)(*(getattr(self, name)[chosen.get(name, splits)] for name in FIELDS))

    def joined(self, later: Self) -> Self:
        """Return these trees and then the later ones."""
        pairs = ((getattr(self, name), getattr(later, name)) for name in FIELDS)
        return type(self)(*map(np.concatenate, pairs))


FIELDS = tuple(it.name for it in fields(TreeArrays))
