"""What a model remembers of its training rows: counts between cuts, and no row or text."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from boostcore.common.limits import MAX_ROWS
from boostcore.common.types import Floats
from boostcore.data.schema import Schema
from boostcore.model import container
from boostcore.model.validation import checked_array

# What a summary counts. A counter holds numbers that later rows are expected to exceed, such as
# years or serial numbers. Lengths are those of a column's texts.
NUMBERS, DATES, COUNTER, LEVELS, LENGTHS = KINDS = range(5)
LARGEST = 1e300  # Larger numbers count as this, so that no difference overflows.
FLOAT32_ERROR = 2.0**-22
MOST_SUMMARIES, MOST_CUTS, MOST_RELATED = 2048, 128, 24
ARRAYS = {"columns", "new_shares", "starts", "cuts", "counts", "related", "correlations", "orders"}

Counts = NDArray[np.int64]


class Summary(NamedTuple):
    """One column of the sampled rows. The rows that its counts leave over are missing.

    Attributes
    ----------
    cuts : ndarray
        For levels, the codes of the common ones. Otherwise the low end of the range, the cuts
        within it, and the high end. A column of very few values has none.
    counts : ndarray of shape (cuts + 1,)
        For levels, the rows of each and then of all others. Otherwise the rows below the range, in
        each of its bins, and above it.
    new_share : float
        At most about this share of new rows is expected to hold a value that is no level.
    """

    column: int
    kind: int
    cuts: Floats
    counts: Counts
    new_share: float = 0.0

    def quantile(self, level: float) -> float:
        """Return the first cut that has at least this share of the values below it."""
        below = np.cumsum(self.counts[:-1]) / self.counts.sum()
        return float(self.cuts[min(int(np.searchsorted(below, level)), len(below) - 1)])


@dataclass(frozen=True, eq=False)
class Profile:
    """Summaries of ``n_sampled`` of a table's ``n_rows`` rows.

    Attributes
    ----------
    equal_share : float
        The share of the pairs of sampled rows that are equal.
    related, correlations, orders : ndarray
        Some of the columns that matter most, the correlations of their ranks, and the shares of the
        rows in which one is less than another.
    predictions : ndarray of shape (outputs, 4), or None
        The low and high ends of each response, and its mean and standard deviation when clipped.
    """

    n_rows: int
    n_sampled: int
    equal_share: float
    summaries: tuple[Summary, ...]
    related: NDArray[np.int32]
    correlations: Floats
    orders: Floats
    predictions: Floats | None

    def missing_share(self, summary: Summary) -> float:
        """Return the share of the rows that a summary does not count."""
        return (self.n_sampled - int(summary.counts.sum())) / self.n_sampled

    def to_state(self) -> tuple[dict[str, Any], container.Arrays]:
        """Return its plain values and its arrays."""
        own = self.summaries
        arrays: container.Arrays = {
            "columns": np.array([(it.column, it.kind) for it in own], np.int32).reshape(-1, 2),
            "new_shares": np.array([it.new_share for it in own], np.float64),
            "starts": np.cumsum([0, *(len(it.cuts) for it in own)], dtype=np.int32),
            "cuts": np.concatenate([np.zeros(0), *(it.cuts for it in own)]),
            "counts": np.concatenate([np.zeros(0), *(it.counts for it in own)]).astype(np.int32),
            "related": self.related,
            "correlations": self.correlations,
            "orders": self.orders,
            **({} if self.predictions is None else {"predictions": self.predictions}),
        }
        return {"rows": self.n_rows, "sampled": self.n_sampled, "equal": self.equal_share}, arrays

    @classmethod
    def from_state(
        cls, fields: Any, arrays: container.Arrays, schema: Schema, n_outputs: int
    ) -> "Profile":
        """Rebuild it from untrusted data, or raise ValueError."""

        def read(name: str, dtype: Any, *shape: int | None) -> NDArray[Any]:
            return checked_array(f"the profile's {name}", arrays[name], dtype, shape)

        container.check_keys("the profile", fields, {"rows", "sampled", "equal"})
        container.check_keys("the profile's arrays", arrays, ARRAYS, ("predictions",))
        n_rows, n_sampled, equal = fields["rows"], fields["sampled"], fields["equal"]
        _require(type(equal) is float and 0 <= equal <= 1, "share of equal rows")
        are_integers = type(n_rows) is int and type(n_sampled) is int
        _require(are_integers and 0 < n_sampled <= min(n_rows, MAX_ROWS) and n_rows < 2**63, "size")
        columns, cuts = read("columns", np.int32, None, 2), read("cuts", np.float64, None)
        _require(len(columns) <= MOST_SUMMARIES, "number of columns")
        shares = read("new_shares", np.float64, len(columns))
        starts = read("starts", np.int32, len(columns) + 1).tolist()
        counts = read("counts", np.int32, len(cuts) + len(columns)).astype(np.int64)
        _require(starts == sorted(starts) and starts[0] == 0 and starts[-1] == len(cuts), "starts")
        summaries = tuple(
            Summary(column, kind, cuts[start:stop], counts[start + at : stop + at + 1], share)
            for at, ((column, kind), (start, stop), share) in enumerate(
                zip(columns.tolist(), pairwise(starts), shares.tolist(), strict=True)
            )
        )
        for summary in summaries:
            _check(summary, schema, n_sampled)
        related = read("related", np.int32, None)
        correlations = read("correlations", np.float64, len(related), len(related))
        known = {it.column for it in summaries if it.kind != LENGTHS}
        _require(len(related) <= MOST_RELATED and known >= {*related.tolist()}, "related columns")
        _require(not (np.abs(correlations) > 1).any(), "correlations")
        orders = read("orders", np.float64, len(related), len(related))
        _require(((orders >= 0) & (orders <= 1)).all(), "orders")
        predictions = None
        if "predictions" in arrays:
            predictions = read("predictions", np.float64, n_outputs, 4)
            low, high, _, deviations = predictions.T
            is_sound = (
                (low <= high) & (deviations >= 0) & (np.abs(predictions) <= 2 * LARGEST).all(1)
            )
            _require(bool(is_sound.all()), "predictions")
        return cls(n_rows, n_sampled, equal, summaries, related, correlations, orders, predictions)


def tally(kind: int, cuts: Floats, values: Floats) -> Counts:
    """Return the counts of a `Summary`, for ascending values of which none is missing."""
    if kind == LEVELS:
        counts = np.searchsorted(values, cuts, "right") - np.searchsorted(values, cuts)
        return np.append(counts, len(values) - counts.sum())
    ends = np.searchsorted(values, cuts, "right")
    if len(cuts):
        ends[0] = np.searchsorted(values, cuts[0] - margin_of(cuts[0]))
        ends[-1] = np.searchsorted(values, cuts[-1] + margin_of(cuts[-1]), "right")
    return np.diff(ends, prepend=0, append=len(values))


def margin_of(values: Any) -> Any:
    """Return the distance within which a number is one of these, in either precision."""
    return np.abs(values) * FLOAT32_ERROR + 1 / LARGEST


def known_values(cells: NDArray[Any]) -> Floats:
    """Return the cells that are not missing, in ascending order."""
    values = np.sort(cells[cells == cells]).astype(np.float64, copy=False)
    return np.clip(values, -LARGEST, LARGEST) + 0.0  # A sort leaves the order of -0 and 0 open.


def _check(summary: Summary, schema: Schema, n_sampled: int) -> None:
    column, kind, cuts, counts, new_share = summary
    _require(0 <= column < schema.n_features and kind in KINDS, "column")
    _require(counts.min() >= 0 and counts.sum() <= n_sampled and 0 <= new_share <= 1, "counts")
    _require(len(cuts) <= MOST_CUTS and not (np.abs(cuts) > 2 * LARGEST).any(), "cuts")
    _require(not (cuts[1:] < cuts[:-1]).any() and (counts.any() or not len(cuts)), "cuts")
    n_levels = len(schema.levels(column))
    if kind == LEVELS:
        are_codes = ((cuts >= 0) & (cuts < n_levels) & (cuts % 1 == 0)).all()
        _require(bool(n_levels and are_codes and np.diff(cuts).all()), "levels")
    else:
        _require(len(cuts) != 1 and (kind == LENGTHS or not n_levels), "cuts")


def _require(condition: Any, what: str) -> None:
    if not condition:
        raise ValueError(f"invalid profile: bad {what}")
