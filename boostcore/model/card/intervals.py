"""Prediction intervals, from a summary of the errors on held-out rows.

`learners/auto/intervals.py` makes the summary, and describes the method.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.data.schema import Schema
from boostcore.engine.base.matrix import Matrix
from boostcore.model import container
from boostcore.model.extracted.extraction import columns_of
from boostcore.model.links import respond
from boostcore.model.validation import checked_array

TAILS = ("both", "lower", "upper")
FEWEST_TAIL_ROWS = 5  # With fewer errors beyond each end, the two tails are pooled.


class Tail(NamedTuple):
    """Ascending errors, in the units of their rows, and the share of new rows that each covers."""

    errors: Floats
    levels: Floats

    def reach(self, level: float) -> float:
        """Return the least error that covers this share, or infinity if none does."""
        rank = np.searchsorted(self.levels, level - 1e-12)
        return max(float(self.errors[rank]), 0.0) if rank < len(self.errors) else math.inf


@dataclass(frozen=True, eq=False)
class Calibration:
    """What gives the intervals of one output.

    Attributes
    ----------
    knots, scales : ndarray
        The typical error at some predictions, which is a row's unit before it is stretched.
    tails : mapping
        The sizes of the errors under "both", and perhaps those of each sign.
    n_rows : int
        The number of errors behind the tails.
    spread : Ensemble or None
        It predicts half the logarithm of the stretch, from the table's columns and then from those
        of the model's columns that ``extracted`` lists.
    """

    knots: Floats
    scales: Floats
    tails: Mapping[str, Tail]
    n_rows: int
    spread: Any = None
    extracted: NDArray[np.int32] = field(default_factory=lambda: np.zeros(0, np.int32))

    def ends(
        self, matrix: Matrix, predictions: Floats, coverage: float, n_jobs: int | None
    ) -> Floats:
        """Return each row's lower and upper end. They are infinite if the errors were too few."""
        below = above = self.tails["both"].reach(coverage)
        if "lower" in self.tails and self.n_rows * (1 - coverage) / 2 >= FEWEST_TAIL_ROWS:
            below, above = (self.tails[it].reach((1 + coverage) / 2) for it in ("lower", "upper"))
        units = interpolate(predictions, self.knots, self.scales)
        if self.spread is not None:
            units *= respond("exp", 2 * self.spread.scores(self._read(matrix), n_jobs))[:, 0]
        return np.column_stack([predictions - below * units, predictions + above * units])

    def arrays(self) -> container.Arrays:
        """Return the arrays of a file, apart from those of the spread."""
        tails = {name: np.column_stack(tail) for name, tail in self.tails.items()}
        return {"knots": self.knots, "scales": self.scales, "extracted": self.extracted, **tails}

    @classmethod
    def from_arrays(cls, n_rows: Any, arrays: container.Arrays, offered: range) -> "Calibration":
        """Rebuild it from untrusted data, for a model whose extracted columns are ``offered``."""
        names = TAILS if "lower" in arrays else TAILS[:1]
        container.check_keys(
            "the arrays of intervals", arrays, {"knots", "scales", "extracted", *names}
        )
        knots = checked_array("interval knots", arrays["knots"], np.float64, (None,))
        scales = checked_array("interval scales", arrays["scales"], np.float64, (len(knots),))
        extracted = checked_array("interval columns", arrays["extracted"], np.int32, (None,))
        tails = {
            name: Tail(*checked_array("interval errors", arrays[name], np.float64, (None, 2)).T)
            for name in names
        }
        if type(n_rows) is not int or not 0 < n_rows < 2**31:
            raise ValueError("intervals have an impossible number of rows")
        if not len(knots) or (scales <= 0).any():
            raise ValueError("intervals need one or more positive scales")
        if any((it[1:] < it[:-1]).any() for own in ([knots], *tails.values()) for it in own):
            raise ValueError("the knots, errors and levels of intervals must ascend")
        if not all(it in offered for it in extracted.tolist()):
            raise ValueError("intervals read a number that the model does not extract")
        return cls(knots, scales, tails, n_rows, None, extracted)

    def _read(self, matrix: Matrix) -> Matrix:
        n_own = self.spread.n_features - len(self.extracted)
        if np.array_equal(self.extracted, np.arange(n_own, matrix.n_features)):
            return matrix
        columns = columns_of(matrix)
        return Matrix([*columns[:n_own], *(columns[it] for it in self.extracted)])


def spread_schema(schema: Schema, n_extracted: int) -> Schema:
    """Return the schema of a spread, which reads rows that its model has encoded."""
    return Schema(schema.n_features + n_extracted, None, schema.features, math.nan)


def interpolate(places: Floats, knots: Floats, values: Floats) -> Floats:
    """Return what `numpy.interp` does on x86-64. On Arm that fuses a multiply and an add."""
    inside = np.clip(places, knots[0], knots[-1])
    before = np.searchsorted(knots, inside, "right") - 1
    widths = np.diff(knots, append=knots[-1])
    slopes = np.diff(values, append=values[-1]) / np.where(widths > 0, widths, 1.0)
    lines = slopes[before] * (inside - knots[before]) + values[before]
    return np.where(places < knots[0], values[0], lines)
