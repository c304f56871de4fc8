"""The calendar parts of a column of dates, in the time zone that it had in training."""

import math
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from boostcore.common.lazy import cached_property
from boostcore.common.types import Floats
from boostcore.data.encoding import Feature
from boostcore.data.raw_columns import RawColumns
from boostcore.model.container import Arrays, check_keys
from boostcore.model.extracted.base import Extractor
from boostcore.model.extracted.calendar_parts import calendar_parts
from boostcore.model.validation import checked_array

PARTS = (
    "hour",
    "minute_of_day",
    "weekday",
    "day_of_month",
    "month",
    "day_of_year",
    "days_since_1970",
)
HOUR, MINUTE_OF_DAY, WEEKDAY, DAY_OF_MONTH, MONTH, DAY_OF_YEAR, DAYS_SINCE_1970 = range(len(PARTS))
DIGITS = 0.0  # the unit of numbers such as 20240131 and 202401310930
UNITS = DIGITS, 1.0, 1e3, 1e6, 1e9
# What the dates of training were: numbers, dates that named no zone, or dates that named one.
NUMBERS, LOCAL, ZONED = ORIGINS = "numbers", "local", "zoned"


@dataclass(frozen=True, eq=False)
class Calendar(Extractor):
    """The zone is stored as its offsets from UTC, so a model needs no database of zones.

    Attributes
    ----------
    parts : ndarray of int32
        Places in `PARTS`.
    origin : str
        One of `ORIGINS`.
    unit : float
        The number of a cell's units in a second, or `DIGITS`.
    changes : ndarray
        The ascending instants from which another shift holds.
    shifts : ndarray of shape (changes + 1,)
        The seconds by which the zone's clocks are ahead of UTC.
    """

    kind = "calendar"

    column: int
    parts: NDArray[np.int32]
    origin: str
    unit: float = 1.0
    changes: Floats = field(default_factory=lambda: np.zeros(0))
    shifts: Floats = field(default_factory=lambda: np.zeros(1))

    @cached_property
    def reads_table(self) -> bool:
        return self.origin == LOCAL or bool(self.shifts.any())

    def labels(self, name: Any) -> list[str]:
        return [f"{PARTS[part]}({name})" for part in self.parts.tolist()]

    def extract(self, cells: NDArray[Any], table: RawColumns | None) -> Floats:
        cells = np.ascontiguousarray(cells, np.float64)
        if table is not None and self.reads_table:
            self._check_zone(cells, table)
        return calendar_parts(cells, self.unit, self.parts, self.changes, self.shifts)

    def _check_zone(self, cells: Floats, table: RawColumns) -> None:
        """Refuse dates that might be meant as UTC or as the time on the wall."""
        row = 0 if math.isfinite(cells[0]) else int(np.isfinite(cells).argmax())
        if not math.isfinite(cells[row]):
            return
        if self.origin == ZONED and table.lacks_zone(self.column, row):
            raise ValueError(
                f"{table.subject(self.column)} had a time zone in training but now has none, so "
                "its hour and day are ambiguous. Give it its zone, as with dt.tz_localize."
            )
        if self.origin == LOCAL and table.has_offset(self.column, row):
            raise ValueError(
                f"{table.subject(self.column)} had no time zone in training but now has one, so "
                "its hour and day are ambiguous. Convert it to the zone that training meant, and "
                "then drop the zone, as with dt.tz_localize(None)."
            )

    def to_state(self) -> tuple[dict[str, Any], Arrays]:
        arrays: Arrays = {"parts": self.parts, "changes": self.changes, "shifts": self.shifts}
        return {"origin": self.origin, "unit": self.unit}, arrays

    @classmethod
    def from_state(cls, column: int, feature: Feature, fields: Any, arrays: Arrays) -> Self:
        check_keys("a calendar", fields, {"origin", "unit"})
        check_keys("a calendar's arrays", arrays, {"parts", "changes", "shifts"})
        parts = checked_array("calendar parts", arrays["parts"], np.int32, (None,))
        changes = checked_array("zone changes", arrays["changes"], np.float64, (None,))
        shifts = checked_array("zone shifts", arrays["shifts"], np.float64, (len(changes) + 1,))
        origin, unit = fields["origin"], fields["unit"]
        if not len(parts) or parts.min() < 0 or parts.max() >= len(PARTS):
            raise ValueError("a calendar has an unknown part")
        if origin not in ORIGINS or type(unit) is not float or unit not in UNITS:
            raise ValueError("a calendar has an unknown origin or unit")
        if origin != NUMBERS and unit != 1:
            raise ValueError("a calendar of dates must have the unit 1, as they are in seconds")
        if (changes[1:] <= changes[:-1]).any() or (origin != ZONED and shifts.any()):
            raise ValueError("a calendar's zone must change at ascending instants")
        if feature.kind != ("number" if origin == NUMBERS else "date") or feature.levels:
            raise ValueError("a calendar reads a column that holds no dates")
        return cls(column, parts, origin, unit, changes, shifts)
