"""Smooth terms, which a model adds to the sum of its trees.

Each term reads one column. It has values at a few knots, and is linear between them and flat past
the outer ones. Its first values go straight to the outputs, which makes a linear spline. The others
are added to the angles of units, and each unit adds a multiple of its angle's sine to each output.
The units can be random Fourier features or those of a neural network. Sines, unlike other
activations, leave Shapley values a closed form (``engine/smooth/shapley.pyx``).
"""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.lazy import cached_property
from boostcore.common.types import Floats
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.smooth.terms import SmoothTerms
from boostcore.model.validation import checked_array

LARGEST = 1e300  # so that the distance between two knots is finite
LARGEST_ANGLE = 1e9  # The engine's sine needs a sum of angles that still has digits below a turn.
RULE_ERROR = 1e-14  # in a unit's Shapley values, as a share of its amplitude


@dataclass(frozen=True, eq=False)
class Smooth:
    """Some terms that share their units.

    Attributes
    ----------
    first_output : int
        The first of the consecutive outputs that it adds to.
    columns : ndarray of int32, shape (terms,)
    is_categorical : ndarray of uint8, shape (terms,)
        Whether a term's knots are codes, between which there is nothing.
    starts : ndarray of int64, shape (terms + 1,)
        Where each term's knots begin.
    knots : ndarray of float64
        Strictly ascending within a term, but for its last, which is 0. That one stands for a
        missing value, and for any code that is not listed.
    values : ndarray of float64, shape (knots, outputs + units)
    amplitudes : ndarray of float64, shape (outputs, units)
    gains : ndarray of float64, shape (terms,)
        Each term's share of the fall in the loss, on the scale of the gains of splits.
    """

    first_output: int
    columns: NDArray[np.int32]
    is_categorical: NDArray[np.uint8]
    starts: NDArray[np.int64]
    knots: Floats
    values: Floats
    amplitudes: Floats
    gains: Floats

    @property
    def outputs(self) -> slice:
        """The outputs that it adds to."""
        return slice(self.first_output, self.first_output + len(self.amplitudes))

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {name: getattr(self, name) for name in ARRAYS}

    @cached_property
    def kernel(self) -> SmoothTerms:
        """The compiled code that scores these terms."""
        layout = self.columns, self.is_categorical.view(bool), self.starts, self.knots
        return SmoothTerms(*layout, self.values, self.amplitudes)

    def scaled(self, factor: float) -> "Smooth":
        """Return terms that add so many times as much."""
        values = self.values.copy()
        values[:, : len(self.amplitudes)] *= factor
        amplitudes, gains = self.amplitudes * factor, self.gains * factor
        return replace(self, values=values, amplitudes=amplitudes, gains=gains)

    def add_shapley_values(
        self,
        results: Floats,
        owners: NDArray[np.intp],
        matrix: Matrix,
        background: tuple[Matrix, Floats],
        threads: int,
    ) -> None:
        """Add to rows by columns by outputs, or for interactions to those with the columns twice.

        ``owners`` has the column of the results that each of the matrix counts for.
        """
        from boostcore.engine.shap.quadrature import gauss_rule
        from boostcore.engine.smooth.shapley import shapley_values

        used, numbers = np.unique(owners[self.columns], return_inverse=True)
        rule, pairs = gauss_rule(self._count_points(len(used))), results.ndim == 4
        players = numbers.astype(np.int32)
        values = shapley_values(self.kernel, players, matrix, *background, rule, pairs, threads)
        places: tuple[Any, ...] = (used[:, None], used) if pairs else (used,)
        results[:, *places, self.outputs] += values

    def _count_points(self, n_players: int) -> int:
        """Return the even number of points that the Gauss rule of the Shapley values needs.

        Half as many as there are players are exact. Fewer do if the angles move little: with r as
        `_reach`, the k-th derivative of an integrand is at most 4 r^k, so that the error of m
        points is below 8 (r / 4)^(2m) / (2m)!.
        """
        count, error = 0, 8.0
        while 2 * count < n_players and error > RULE_ERROR:
            for factor in range(2 * count + 1, 2 * count + 5):
                error *= self._reach / 4 / factor
            count += 2
        return count

    @cached_property
    def _reach(self) -> float:
        """The most that the terms can move one unit's angle, each counting for at most 2."""
        angles, starts = self.values[:, len(self.amplitudes) :], self.starts[:-1]
        spans = np.maximum.reduceat(angles, starts) - np.minimum.reduceat(angles, starts)
        return float(np.minimum(spans, 2.0).sum(axis=0).max(initial=0.0))

    def checked(self, category_counts: NDArray[np.int32], n_outputs: int) -> "Smooth":
        """Return a read-only form, or raise ValueError unless it suits these columns."""
        columns = checked_array("smooth columns", self.columns, np.int32, (None,))
        flags = checked_array("smooth kinds", self.is_categorical, np.uint8, columns.shape)
        starts = checked_array("smooth starts", self.starts, np.int64, (len(columns) + 1,))
        knots = checked_array("knots", self.knots, np.float64, (None,))
        amplitudes = checked_array("amplitudes", self.amplitudes, np.float64, (None, None))
        shape = len(knots), sum(amplitudes.shape)
        values = checked_array("smooth values", self.values, np.float64, shape)
        gains = checked_array("smooth gains", self.gains, np.float64, columns.shape)
        if not len(columns) or columns.min() < 0 or columns.max() >= len(category_counts):
            raise ValueError("a smooth term has an unknown column")
        if (flags != (category_counts[columns] > 0)).any():
            raise ValueError("a smooth term must be categorical exactly if its column is")
        if type(first := self.first_output) is not int or not 0 <= first < self.outputs.stop:
            raise ValueError("smooth terms need an output")
        if self.outputs.stop > n_outputs:
            raise ValueError("smooth terms add to an output that the model does not have")
        is_rising = (starts[1:] > starts[:-1]).all() and (np.diff(starts) > 1).all()
        if starts[0] != 0 or starts[-1] != len(knots) or not is_rising:
            raise ValueError("smooth starts must rise by two or more from 0 to the number of knots")
        falls = np.flatnonzero(knots[1:] <= knots[:-1]) + 1
        if not np.isin(falls, [starts, starts - 1]).all() or np.abs(knots).max() > LARGEST:
            raise ValueError(f"a term's knots must be strictly ascending, and within {LARGEST}")
        if knots[starts[1:] - 1].any():
            raise ValueError("a term's last knot stands for a missing value, and must be 0")
        if np.abs(values[:, len(amplitudes) :]).max(initial=0.0) > LARGEST_ANGLE:
            raise ValueError(f"the angles of smooth terms must be within {LARGEST_ANGLE:g}")
        return Smooth(first, columns, flags, starts, knots, values, amplitudes, gains)


ARRAYS = tuple(it.name for it in fields(Smooth)[1:])
