"""The features that trees are grown on: a table's columns, and those derived from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from boostcore.engine.hist.bin_edges import find_edges
from boostcore.engine.hist.blocks import BinnedBlocks
from boostcore.learners.auto.folds import Rows, weights_of
from boostcore.learners.auto.presets import Shape
from boostcore.learners.auto.target_encoding import FEW_LEVELS, Key, Statistics
from boostcore.model.derived import Derived

# On a very wide table, the bins of all features together, and the least that each one keeps.
MOST_BINS, LEAST_BINS = 1 << 19, 15


class Pair(NamedTuple):
    """A row of `Derived.pairs`, and its factor."""

    operation: int
    first: int
    second: int
    factor: float = 1.0


class Clock(NamedTuple):
    """A column that tells the time, and how many of the latest rows share its last bin.

    Attributes
    ----------
    column : int
    sign : int
        1 if it rises with time, and -1 if it falls.
    width : float
        The share of the training rows in the last bin.
    since : float
        That bin starts no earlier than this, in the column's values times the sign.
    """

    column: int
    sign: int
    width: float
    since: float = -np.inf

    def read(self, rows: Rows) -> NDArray[np.floating]:
        """Return the column, stopped at the start of its last bin."""
        times = self.sign * rows.column(self.column)
        known = times[: rows.n_training][~np.isnan(times[: rows.n_training])]
        if len(known):
            rank = min(int((1 - self.width) * len(known)), len(known) - 1)
            times = np.minimum(times, max(np.partition(known, rank)[rank], self.since))
        return self.sign * times


@dataclass(frozen=True)
class Recipe:
    """The derived features, the columns of many levels that are split on too, and the clocks."""

    pairs: tuple[Pair, ...] = ()
    keys: tuple[Key, ...] = ()
    split_columns: tuple[int, ...] = ()
    clocks: tuple[Clock, ...] = ()


@dataclass(frozen=True)
class View:
    """Some features, binned, with the model's number for each and the columns that it reads."""

    blocks: BinnedBlocks
    numbers: NDArray[np.int32]
    sources: Sequence[tuple[int, ...]]


class Features:
    """A recipe, applied to some rows."""

    def __init__(self, rows: Rows, recipe: Recipe, statistics: Statistics | None = None) -> None:
        self.rows = rows
        self.recipe = recipe
        self._statistics = statistics or Statistics(rows)
        n_columns = rows.matrix.n_features
        pairs = Derived(
            n_columns,
            np.array([pair[:3] for pair in recipe.pairs], np.int32).reshape(-1, 3),
            np.array([pair.factor for pair in recipe.pairs], np.float64),
        )
        self.derived = self._statistics.add_tables(pairs, recipe.keys)
        self._times = [clock.read(rows) for clock in recipe.clocks]
        self._pairs = []
        if recipe.pairs:
            chunks = pairs.chunks(rows.matrix, 1)
            self._pairs = list(np.hstack([it.source.T[n_columns:].copy() for _, it in chunks]))

    def view(self, shape: Shape, seed: int, threads: int) -> View:
        """Bin the features that a shape sees. The seed picks the folds of the statistics."""
        rows, recipe = self.rows, self.recipe
        counts = rows.category_counts
        sources = [*((column,) for column in range(len(counts))), *self.derived.sources]
        many = {key[0] for key in recipe.keys if len(key) == 1 and counts[key[0]] > FEW_LEVELS}

        def sees(own: Key) -> bool:
            return shape.combines if len(own) > 1 else shape.few_levels or own[0] in many

        clocks = [clock.column for clock in recipe.clocks]
        hidden = many.difference(recipe.split_columns).union(clocks)
        numbers = [column for column in range(len(counts)) if column not in hidden]
        statistics = self._statistics.features(list(filter(sees, recipe.keys)), seed)
        pairs = self._pairs if shape.combines else []
        matrix = rows.table(numbers, [*self._times, *pairs, *statistics])
        numbers += clocks
        numbers += [it for it in range(len(counts), len(sources)) if sees(sources[it])]
        counts = np.pad(counts, (0, len(self.derived)))[numbers]
        bins = min(shape.bins, max(MOST_BINS // len(numbers), LEAST_BINS))
        weights = np.where(np.arange(len(rows)) < rows.n_training, weights_of(rows.targets), 0.0)
        # scikit-learn's thresholds lie midway between two values, which suits new rows best.
        edges = find_edges(matrix, weights, counts, bins, "midway", threads)
        blocks = BinnedBlocks(matrix, *edges, counts, threads)
        return View(blocks, np.array(numbers, np.int32), [sources[number] for number in numbers])
