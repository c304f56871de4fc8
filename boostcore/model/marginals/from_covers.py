"""Marginals for a model that has derived features and stores none, from what it does store.

A table counts the training rows of each key, which gives the distribution of its columns. For any
other column, each split on it is an observation: of the rows between the bounds that the splits
above it set, so much cover went left and so much right. The distribution that explains those best
is found by self-consistency (Turnbull, "The empirical distribution function with arbitrarily
grouped, censored and truncated data", 1976).
"""

from collections.abc import Iterator
from itertools import repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats, Mask
from boostcore.engine.base.trees import LEAF, Trees
from boostcore.model.derived import DIGIT_BITS, OTHER, PRODUCT, SUM, Derived
from boostcore.model.marginals.distribution import Marginals, ranked_columns
from boostcore.model.marginals.from_rows import level_order, middle_strata
from boostcore.model.marginals.hypercube import STRATA

MOST_SPLITS = 512  # A feature's splits with the most cover are used, as they are the least biased.
DETAIL_ITERATIONS, EARLY_ITERATIONS = 100, 24
HUGE = 1e150  # A threshold beyond this only separates the missing values from the others.
# Rows that a derived split has selected by a column say little about that column.
SELECTED_WEIGHT = 1e-3
# A split that saw no missing value sends them to its heavier child. If they go to a child with less
# than this share of the cover, training must have had some.
LIGHT_SHARE = 0.25


class Splits(NamedTuple):
    """Some splits on one feature. The last axis of each array runs over the splits."""

    nodes: NDArray[np.void]
    weights: Floats  # How much went left, and how much went right.
    earliness: Floats  # The cover of the split's tree, over the most of any tree.
    bounds: Floats  # The values that reach the split are above the first and at most the second.
    meets_missing: Mask  # Whether a missing value reaches the split.

    def schedule(self) -> Iterator[Floats]:
        """Yield the weights of each iteration.

        Cover is a sum of hessians, which counts rows evenly only in the first rounds. So all splits
        first shape the detail, and the last iterations give ever more weight to the early trees.
        """
        yield from repeat(self.weights, DETAIL_ITERATIONS)
        weights = self.weights
        for _ in range(EARLY_ITERATIONS):
            weights = weights * self.earliness
            yield from repeat(weights / (weights.max() or 1.0), 2)


def recover_marginals(
    trees: Trees, derived: Derived, category_counts: NDArray[np.int32]
) -> Marginals:
    """Return an estimate of the marginals of the columns that the trees read."""
    linked = _LinkedTrees(trees, derived)
    columns, strata = sorted(ranked_columns(trees, derived)), {}
    for column in columns:
        n_levels = category_counts[column]
        found = _counted(derived, column, n_levels or np.inf)
        if found is None and len((splits := linked.splits_on(column)).nodes):
            found = _levels(splits, trees.categories, n_levels) if n_levels else _numbers(splits)
        if found is not None:
            order = level_order(found[0], derived, column)
            strata[column] = middle_strata(found[0][order], found[1][order])
    for column in columns:
        if column not in strata:
            strata[column] = _paired_strata(linked, derived, column, strata)
    return Marginals.of(strata, {})


class _LinkedTrees:
    """Trees in which a node knows its parent."""

    def __init__(self, trees: Trees, derived: Derived) -> None:
        self._nodes, self._derived = trees.nodes, derived
        self._features = trees.nodes["feature"].copy()
        self._covers = np.maximum(trees.nodes["cover"], 0.0) / 2  # halves cannot overflow
        self._most_cover = self._covers.max(initial=0.0) or 1.0
        self._roots = np.repeat(trees.starts[:-1], np.diff(trees.starts))
        self._lefts = self._roots + trees.nodes["left"]
        splits = np.flatnonzero(self._features != LEAF)
        self._parents = np.full(len(trees.nodes), -1)
        self._parents[self._lefts[splits]] = self._parents[self._lefts[splits] + 1] = splits

    def splits_on(self, feature: int) -> Splits:
        """Return the most telling splits on a feature."""
        numbers = np.flatnonzero(self._features == feature)
        covers = self._covers[[self._lefts[numbers], self._lefts[numbers] + 1]]
        weights = covers / self._most_cover
        order = np.argsort(-weights.sum(axis=0), kind="stable")[:MOST_SPLITS]
        numbers, weights = numbers[order], weights[:, order] * weights[:, order].sum(axis=0)

        derived = self._derived
        readers = [derived.n_columns + i for i, own in enumerate(derived.sources) if feature in own]
        bounds = np.tile([[-np.inf], [np.inf]], len(numbers))
        meets_missing, is_selected = np.ones(len(numbers), bool), np.zeros(len(numbers), bool)
        places, children = np.arange(len(numbers)), numbers
        while (has_parent := self._parents[children] >= 0).any():
            places, children = places[has_parent], children[has_parent]
            parents = self._parents[children]
            above, is_left = self._nodes[parents], children == self._lefts[parents]
            is_same = above["feature"] == feature
            low = np.where(is_same & ~is_left, above["threshold"], -np.inf)
            high = np.where(is_same & is_left, above["threshold"], np.inf)
            bounds[:, places] = np.fmax(bounds[0, places], low), np.fmin(bounds[1, places], high)
            meets_missing[places] &= ~is_same | (is_left == above["missing_goes_left"])
            is_selected[places] |= np.isin(above["feature"], readers)
            is_selected[places] |= is_same & (above["category_count"] > 0)
            children = parents
        weights[:, is_selected] *= SELECTED_WEIGHT
        earliness = self._covers[self._roots[numbers]] / self._most_cover
        return Splits(self._nodes[numbers], weights, earliness, bounds, meets_missing)


def _counted(derived: Derived, column: int, limit: float) -> tuple[Floats, Floats] | None:
    """Return a column's values and their counts, from the narrowest table that it keys."""
    keyed = [own[own >= 0].tolist() for own in derived.table_columns]
    tables = [table for table, own in enumerate(keyed) if column in own]
    if not tables:
        return None
    table = min(tables, key=lambda it: len(keyed[it]))
    entries, own = slice(*derived.table_starts[table : table + 2]), keyed[table]
    keys = derived.table_keys[entries]
    if len(own) > 1:
        keys = keys >> DIGIT_BITS * (len(own) - 1 - own.index(column)) & OTHER
    codes = keys - (keys > OTHER)
    cells = np.where((keys == OTHER) | (codes >= limit), np.nan, codes)
    values, places = np.unique(cells, return_inverse=True)
    counts = np.bincount(places, np.clip(derived.table_values[entries, 0], 1, HUGE))
    return values, counts.astype(np.float64)


def _numbers(splits: Splits) -> tuple[Floats, Floats]:
    """Return a number between each two thresholds and then NaN, and the share of each."""
    thresholds = splits.nodes["threshold"]
    edges = np.unique(thresholds[np.abs(thresholds) < HUGE])
    values = _between(edges)
    size = len(values)
    first = np.searchsorted(edges, splits.bounds[0], side="right")
    middle = np.maximum(np.searchsorted(edges, thresholds) + 1, first)
    stop = np.maximum(np.searchsorted(edges, splits.bounds[1]) + 1, middle)
    starts, stops = np.array([first, middle]), np.array([middle, stop])
    goes_left = splits.nodes["missing_goes_left"] == 1
    takes_missing = np.array([goes_left, ~goes_left]) & splits.meets_missing
    shares = _first_shares(size, splits, takes_missing)
    for weights in splits.schedule():
        so_far = np.append(0, np.cumsum(shares[:-1]))
        sides = so_far[stops] - so_far[starts] + takes_missing * shares[-1]
        factors = []
        for density in _densities(weights, sides):
            steps = np.bincount(starts.ravel(), density.ravel(), size + 1)
            steps -= np.bincount(stops.ravel(), density.ravel(), size + 1)
            factors.append(np.append(np.cumsum(steps[:-1]), density[takes_missing].sum()))
        shares = _rescaled(shares, *factors)
    return np.append(values, np.nan), shares


def _between(edges: Floats) -> Floats:
    """Return a number on each side of every threshold."""
    if not len(edges):
        return np.zeros(1)
    # A threshold lies midway between two values. One that is alone usually separates 0 and 1.
    low, high = np.diff(edges)[[0, -1]] / 2 if len(edges) > 1 else (0.5, 0.5)
    least = max(edges[0] - low, 0.0) if edges[0] >= 0 else edges[0] - low
    return np.concatenate([[least], (edges[:-1] + edges[1:]) / 2, [edges[-1] + high]])


def _levels(splits: Splits, categories: NDArray[np.int32], size: int) -> tuple[Floats, Floats]:
    """Return the codes and then NaN, and the share of each."""
    nodes = splits.nodes
    owners = np.repeat(np.arange(len(nodes)), nodes["category_count"])
    codes = np.concatenate(
        [categories[it["category_start"] :][: it["category_count"]] for it in nodes]
    )
    goes_left = nodes["missing_goes_left"] == 1
    shares = _first_shares(size, splits, np.array([goes_left, ~goes_left]) & splits.meets_missing)
    owners = np.append(owners, np.flatnonzero(goes_left))
    codes = np.append(codes, np.full(np.count_nonzero(goes_left), size))
    for weights in splits.schedule():
        left = np.bincount(owners, shares[codes], len(nodes))
        factors = [
            density[1].sum() + np.bincount(codes, (density[0] - density[1])[owners], size + 1)
            for density in _densities(weights, np.array([left, 1 - left]))
        ]
        shares = _rescaled(shares, *factors)
    return np.append(np.arange(size), np.nan), shares


def _first_shares(size: int, splits: Splits, takes_missing: Mask) -> Floats:
    """Return equal shares, and last one for missing values if some split shows that it saw any."""
    is_light = splits.weights < LIGHT_SHARE * splits.weights.sum(axis=0)
    saw_missing = (is_light & takes_missing).any() or (splits.nodes["threshold"] > HUGE).any()
    return np.append(np.full(size, 1 / size), 0.25 * saw_missing) / (1 + 0.25 * saw_missing)


def _densities(weights: Floats, sides: Floats) -> tuple[Floats, Floats]:
    """Return the observed weight per unit of share, for each side and for its whole split."""
    sides = np.maximum(sides, 1e-9)
    return weights / sides, np.tile(weights.sum(axis=0) / sides.sum(axis=0), (2, 1))


def _rescaled(shares: Floats, seen: Floats, expected: Floats) -> Floats:
    """Take one step of self-consistency: scale each share by observed over expected weight."""
    shares = shares * (np.maximum(seen, 0) + 1e-12) / (np.maximum(expected, 0) + 1e-12)
    return shares / shares.sum()


def _paired_strata(
    linked: _LinkedTrees, derived: Derived, column: int, strata: dict[int, Floats]
) -> Floats:
    """Return the strata of a column that only pairs read.

    The column gets one constant, chosen so that a pair has the size that its splits show. If both
    of a pair's columns are unknown, the first takes the pair's strata and the second is 0 or 1.
    """
    for number, (operation, first, second) in enumerate(derived.pairs.tolist()):
        if column not in (first, second):
            continue
        splits = linked.splits_on(derived.n_columns + number)
        if not len(splits.nodes):
            continue
        whole = middle_strata(*_numbers(splits))
        other = strata.get(second if column == first else first)
        if other is None and column == first:
            return whole
        if other is None or not len(whole) or not len(other):
            break
        factor = derived.pair_factors[number]
        with np.errstate(all="ignore"):
            if operation == SUM:
                pair, own = whole.mean(), other.mean()
                value = pair - factor * own if column == first else (pair - own) / factor
            else:
                pair, own = (np.copysign(np.abs(it).mean(), it.sum()) for it in (whole, other))
                quotient = own / pair if column == second else pair * own
                value = pair / own if operation == PRODUCT else quotient
        if np.isfinite(value):
            return np.full(STRATA, value)
    is_term = (derived.pairs[:, 0] == SUM) & (derived.pairs[:, 1:] == column).any(axis=1)
    return np.full(STRATA, 0.0 if is_term.any() else 1.0)
