"""What a model with derived features knows of its columns: their distributions and correlations.

Its SHAP values compare a row with a background that is built from these. A column is cut into 64
strata of equal weight, and each stratum is one number. Nothing says which numbers met in a row,
and a number that few rows had is stored only as part of an average.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.base.trees import LEAF, Trees
from boostcore.model.derived import Derived
from boostcore.model.marginals.hypercube import STRATA, correlated_orders, independent_orders
from boostcore.model.smooth import Smooth
from boostcore.model.validation import checked_array

CORRELATED_COLUMNS = 32  # Correlations are kept among so many columns, those with the most gain.


@dataclass(frozen=True, eq=False)
class Marginals:
    """Runs of equal strata, column by column. The strata that a column leaves over are missing.

    Attributes
    ----------
    marginal_columns : ndarray of int32, shape (runs,)
        Ascending.
    marginal_values : ndarray of float64, shape (runs,)
        A number or a category's code. Neighbours are alike, in size or in their mean target.
    marginal_counts : ndarray of uint8, shape (runs,)
        How many of the column's strata have this value.
    correlated_columns : ndarray of int32, shape (pairs, 2)
    correlations : ndarray of float64, shape (pairs,)
        The rank correlation of each pair, with cells ranked in the order of their strata.
    """

    marginal_columns: NDArray[np.int32]
    marginal_values: Floats
    marginal_counts: NDArray[np.uint8]
    correlated_columns: NDArray[np.int32]
    correlations: Floats

    @classmethod
    def of(
        cls, strata: Mapping[int, Floats], correlations: Mapping[tuple[int, int], float]
    ) -> "Marginals":
        """Return the marginals of columns that have these values in their strata."""
        listed = sorted(strata)
        columns = np.repeat(listed, [len(strata[it]) for it in listed])
        values = np.concatenate([np.zeros(0), *(strata[it] for it in listed)])
        begins = np.ones(len(values), bool)
        begins[1:] = (columns[1:] != columns[:-1]) | (values[1:] != values[:-1])
        return cls(
            columns[begins].astype(np.int32),
            values[begins],
            np.diff(np.flatnonzero(begins), append=len(values)).astype(np.uint8),
            np.array(list(correlations), np.int32).reshape(-1, 2),
            np.array(list(correlations.values()), np.float64),
        )

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {name: getattr(self, name) for name in ARRAYS}

    def checked(self, category_counts: NDArray[np.int32]) -> "Marginals":
        """Return a read-only form, or raise ValueError unless it suits these columns."""
        columns = checked_array("marginal columns", self.marginal_columns, np.int32, (None,))
        values = checked_array("marginal values", self.marginal_values, np.float64, columns.shape)
        counts = checked_array("marginal counts", self.marginal_counts, np.uint8, columns.shape)
        is_known = (columns >= 0) & (columns < len(category_counts))
        if not is_known.all() or (columns[1:] < columns[:-1]).any():
            raise ValueError("marginal columns must be known and ascending")
        if not counts.all() or (np.bincount(columns, counts) > STRATA).any():
            raise ValueError(f"marginal counts must be positive, and at most {STRATA} to a column")
        levels = category_counts[columns]
        if ((levels > 0) & ((values < 0) | (values >= levels) | (values % 1 != 0))).any():
            raise ValueError("marginal values of a categorical column must be its codes")
        pairs = checked_array("correlated columns", self.correlated_columns, np.int32, (None, 2))
        correlations = checked_array("correlations", self.correlations, np.float64, (len(pairs),))
        if ((pairs < 0) | (pairs >= len(category_counts))).any():
            raise ValueError("correlated columns must be known")
        if (np.abs(correlations) > 1).any():
            raise ValueError("correlations must be from -1 to 1")
        return Marginals(columns, values, counts, pairs, correlations)

    def background(self, n_columns: int, ranked: list[int]) -> Matrix:
        """Return rows in which each ranked column shows each stratum once. Others are missing."""
        places = {column: place for place, column in enumerate(ranked[:CORRELATED_COLUMNS])}
        wanted = np.zeros((len(places), len(places)))
        for pair, value in zip(self.correlated_columns.tolist(), self.correlations, strict=True):
            if places.keys() >= set(pair):
                wanted[places[pair[0]], places[pair[1]]] = value
                wanted[places[pair[1]], places[pair[0]]] = value
        orders = independent_orders(len(ranked))
        orders[: len(places)] = correlated_orders(orders[: len(places)], wanted)

        cells = [np.full(STRATA, np.nan)] * n_columns
        bounds = np.searchsorted(self.marginal_columns, np.add(ranked, [[0], [1]]))
        for column, start, stop, order in zip(ranked, *bounds, orders, strict=True):
            values = self.marginal_values[start:stop].repeat(self.marginal_counts[start:stop])
            cells[column] = np.append(values, np.full(STRATA - len(values), np.nan))[order]
        return Matrix(cells)


ARRAYS = tuple(it.name for it in fields(Marginals))


def ranked_columns(trees: Trees, derived: Derived, smooth: Sequence[Smooth] = ()) -> list[int]:
    """Return the columns that a model reads in any way, those with the most gain first."""
    is_split = trees.nodes["feature"] != LEAF
    features = trees.nodes["feature"][is_split]
    gains = np.bincount(features, trees.nodes["gain"][is_split]).tolist()
    totals: dict[int, float] = {}
    for feature in np.flatnonzero(np.bincount(features)).tolist():
        for column in (own := derived.columns_of(feature)):
            totals[column] = totals.get(column, 0.0) + gains[feature] / len(own)
    for block in smooth:
        for column, gain in zip(block.columns.tolist(), block.gains.tolist(), strict=True):
            totals[column] = totals.get(column, 0.0) + gain
    return sorted(totals, key=lambda column: (-totals[column], column))
