"""The features that trees are grown on: a table's columns, and those that are derived from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from boostcore.engine.hist.bin_edges import find_edges
from boostcore.engine.hist.blocks import BinnedBlocks
from boostcore.learners.auto.folds import Fold, weights_of
from boostcore.learners.auto.presets import Preset
from boostcore.learners.auto.target_encoding import FEW_LEVELS, Key, TargetEncoder
from boostcore.model.derived import Derived

# On a very wide table, the bins of all features together, and the least that each one keeps.
MOST_BINS, LEAST_BINS = 1 << 19, 15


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
    """Some features, binned, with the model's number for each and the columns that it reads."""

    blocks: BinnedBlocks
    numbers: NDArray[np.int32]
    sources: Sequence[Key]


class Features:
    """The features that a plan derives from some rows."""

    def __init__(self, rows: Fold, plan: FeaturePlan, encoder: TargetEncoder | None = None) -> None:
        self.rows = rows
        self.plan = plan
        self._encoder = encoder or TargetEncoder(rows)
        n_columns = rows.matrix.n_features
        pairs = Derived(
            n_columns,
            np.array([pair[:3] for pair in plan.pairs], np.int32).reshape(-1, 3),
            np.array([pair.factor for pair in plan.pairs], np.float64),
        )
        self.derived = self._encoder.add_tables(pairs, plan.keys)
        self._times = [time.read(rows) for time in plan.time_columns]
        self._pairs = []
        if plan.pairs:
            chunks = pairs.chunks(rows.matrix, 1)
            self._pairs = list(np.hstack([it.source.T[n_columns:].copy() for _, it in chunks]))

    def binned(self, preset: Preset, seed: int, threads: int) -> BinnedFeatures:
        """Bin the features that a preset sees. The seed picks the folds of the encoding."""
        rows, plan = self.rows, self.plan
        counts = rows.category_counts
        sources = [*((column,) for column in range(len(counts))), *self.derived.sources]
        many = {key[0] for key in plan.keys if len(key) == 1 and counts[key[0]] > FEW_LEVELS}

        def sees(own: Key) -> bool:
            return preset.combines if len(own) > 1 else preset.few_levels or own[0] in many

        time_columns = [time.column for time in plan.time_columns]
        hidden = many.difference(plan.split_columns).union(time_columns)
        numbers = [column for column in range(len(counts)) if column not in hidden]
        statistics = self._encoder.features(list(filter(sees, plan.keys)), seed)
        pairs = self._pairs if preset.combines else []
        matrix = rows.table(numbers, [*self._times, *pairs, *statistics])
        numbers += time_columns
        numbers += [it for it in range(len(counts), len(sources)) if sees(sources[it])]
        counts = np.pad(counts, (0, len(self.derived)))[numbers]
        bins = min(preset.bins, max(MOST_BINS // len(numbers), LEAST_BINS))
        weights = np.where(np.arange(len(rows)) < rows.n_training, weights_of(rows.targets), 0.0)
        # scikit-learn's thresholds lie midway between two values, which suits new rows best.
        edges = find_edges(matrix, weights, counts, bins, "midway", threads)
        blocks = BinnedBlocks(matrix, *edges, counts, threads)
        return BinnedFeatures(blocks, np.array(numbers, np.int32), [sources[it] for it in numbers])
