"""The features that trees are grown on: a table's columns, and those that are derived from them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.base.trees import LEAF
from boostcore.engine.edges.bin_edges import find_edges
from boostcore.engine.hist.blocks import BinnedBlocks
from boostcore.learners.auto.folds import Fold, weights_of
from boostcore.learners.auto.presets import Preset
from boostcore.learners.auto.target_encoding import FEW_LEVELS, Key, TargetEncoder
from boostcore.learners.side_by_side import map_on_threads
from boostcore.model.derived import Derived

# On a very wide table, the bins of all features together, and the least that each one keeps.
MOST_BINS, LEAST_BINS = 1 << 19, 15
PAIR_CELLS = 1 << 17  # so many values of pairs are computed and transposed within the cache


class Pair(NamedTuple):
    """A row of `Derived.pairs`, and its factor."""

    operation: int
    first: int
    second: int
    factor: float = 1.0


class TimeColumn(NamedTuple):
    """A column that tells the time, and how many of the latest rows share its last bin.

    ``sign`` is 1 if it rises with time and -1 if it falls. The last bin holds the share ``width``
    of the training rows, but starts no earlier than ``since``, a value times the sign.
    """

    column: int
    sign: int
    width: float
    since: float = -np.inf

    def read(self, rows: Fold) -> NDArray[np.floating]:
        """Return the column, with later times lowered to the start of its last bin."""
        times = self.sign * rows.column(self.column)
        known = times[: rows.n_training][~np.isnan(times[: rows.n_training])]
        if len(known):
            rank = min(int((1 - self.width) * len(known)), len(known) - 1)
            times = np.minimum(times, max(np.partition(known, rank)[rank], self.since))
        return self.sign * times


@dataclass(frozen=True)
class FeaturePlan:
    """The derived features, and the columns that trees read in a special way.

    Trees split on ``split_columns`` although these have many levels.
    """

    pairs: tuple[Pair, ...] = ()
    keys: tuple[Key, ...] = ()
    split_columns: tuple[int, ...] = ()
    time_columns: tuple[TimeColumn, ...] = ()


class BinnedFeatures(NamedTuple):
    """Some features, binned, with the model's number for each."""

    blocks: BinnedBlocks
    numbers: NDArray[np.int32]


class Features:
    """The features that a plan derives from some rows."""

    def __init__(
        self, rows: Fold, plan: FeaturePlan, threads: int, encoder: TargetEncoder | None = None
    ) -> None:
        self.rows = rows
        self.plan = plan
        self._encoder = encoder or TargetEncoder(rows)
        n_columns = rows.matrix.n_features
        pairs = Derived(
            n_columns,
            np.array([pair[:3] for pair in plan.pairs], np.int32).reshape(-1, 3),
            np.array([pair.factor for pair in plan.pairs], np.float64),
        )
        threads = min(threads, rows.useful_threads)
        self.derived = self._encoder.add_tables(pairs, plan.keys, threads)
        self._times = [time.read(rows) for time in plan.time_columns]
        self._pairs = _combine(rows, pairs, threads) if plan.pairs else []

    def column_gains(self, pieces: Iterable[NDArray[np.void]]) -> Floats:
        """Return each column's gain in these nodes. A derived feature's is shared equally."""
        derived = self.derived
        gains = np.zeros(derived.n_columns + len(derived))
        for nodes in pieces:
            is_split = nodes["feature"] != LEAF
            np.add.at(gains, nodes["feature"][is_split], nodes["gain"][is_split])
        for feature, own in enumerate(derived.sources, derived.n_columns):
            gains[list(own)] += gains[feature] / len(own)
        return gains[: derived.n_columns]

    def binned(self, preset: Preset, least_leaf: float, seed: int, threads: int) -> BinnedFeatures:
        """Bin the features that a preset sees. The seed picks the folds of the encoding.

        No leaf can have rows that weigh less than ``least_leaf`` together.
        """
        rows, plan = self.rows, self.plan
        counts = rows.category_counts
        many = {key[0] for key in plan.keys if len(key) == 1 and counts[key[0]] > FEW_LEVELS}

        def sees(own: Key) -> bool:
            return preset.combines if len(own) > 1 else preset.few_levels or own[0] in many

        time_columns = [time.column for time in plan.time_columns]
        is_read = np.ones(len(counts), bool)
        if rows.is_wide:
            # Trees take time for each feature, even one that could never fill a leaf.
            is_read = rows.nonzero_weights >= max(least_leaf, np.finfo(float).tiny)
            is_read[rows.nonzero_weights.argmax()] = True
        is_read[[*many.difference(plan.split_columns), *time_columns]] = False
        numbers = np.flatnonzero(is_read).tolist()
        statistics = self._encoder.features(list(filter(sees, plan.keys)), seed, threads)
        pairs = self._pairs if preset.combines else []
        matrix = rows.table(numbers, [*self._times, *pairs, *statistics])
        numbers += time_columns
        derived = [it for it, own in enumerate(self.derived.sources, len(counts)) if sees(own)]
        counts = np.pad(counts[numbers], (0, len(derived)))
        numbers += derived
        bins = min(preset.bins, max(MOST_BINS // len(numbers), LEAST_BINS))
        weights = np.where(np.arange(len(rows)) < rows.n_training, weights_of(rows.targets), 0.0)
        # scikit-learn's thresholds lie midway between two values, which suits new rows best.
        edges = find_edges(matrix, weights, counts, bins, "midway", threads)
        blocks = BinnedBlocks(matrix, *edges, counts, threads)
        return BinnedFeatures(blocks, np.array(numbers, np.int32))


def _combine(rows: Fold, pairs: Derived, threads: int) -> list[Floats]:
    """Return the values of each pair in all rows."""
    used, operands = np.unique(pairs.pairs[:, 1:].ravel(), return_inverse=True)
    columns = Matrix([rows.column(it) for it in used.tolist()])
    renumbered = np.column_stack([pairs.pairs[:, 0], operands.reshape(-1, 2)]).astype(np.int32)
    kernel = Derived(len(used), renumbered, pairs.pair_factors).kernel
    values, step = np.empty((len(pairs), len(rows))), PAIR_CELLS // len(pairs) + 1

    def fill(start: int) -> None:
        stop = min(start + step, len(rows))
        values[:, start:stop] = kernel.extend(columns, start, stop, 1).T[len(used) :]

    map_on_threads(fill, range(0, len(rows), step), threads)
    return list(values)
