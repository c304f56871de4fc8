"""What a single cell means, whichever library it came from.

Every cell is missing, text, a number, a date or a duration. Dates are seconds since 1970 in UTC
and durations are seconds, so neither depends on a unit or a time zone.
"""

import datetime
import decimal
import enum
import math
import numbers
from contextlib import suppress
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from boostcore.common.messages import show
from boostcore.common.types import Floats

Kind = Literal["number", "text", "date", "duration", "empty"]
Value = str | int | float

_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_NAIVE_EPOCH = _EPOCH.replace(tzinfo=None)
_TICKS_PER_SECOND = {
    unit: 1000**power for power, unit in enumerate(("s", "ms", "us", "ns", "ps", "fs", "as"))
}


def read_cell(cell: Any, subject: str) -> tuple[Kind, Value | None]:
    """Return a cell's kind and its canonical value, which is None if it is missing.

    Equal cells get one value of one type: 1, 1.0, True and Decimal(1) all become the integer 1.
    `subject` names the column in errors.
    """
    if isinstance(cell, str):
        # CSV readers disagree on whether an empty cell is missing or "", so both are missing.
        return ("text", str.__str__(cell)) if cell.strip() else ("empty", None)
    if cell is None or type(cell).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return "empty", None
    if isinstance(cell, np.datetime64 | np.timedelta64):
        kind: Kind = "date" if isinstance(cell, np.datetime64) else "duration"
        return _canonical(kind, to_seconds(np.array([cell]))[0])
    if isinstance(cell, int | np.integer | np.bool_):
        to_float(cell, subject)
        return "number", int(cell)
    if isinstance(cell, float):
        return _canonical("number", cell)
    if isinstance(cell, decimal.Decimal | numbers.Real):
        if math.isnan(to_float(cell, subject)):
            return "empty", None
        return _canonical("number", cell)
    if isinstance(cell, datetime.date | datetime.timedelta | datetime.time):
        if hasattr(cell, "to_numpy"):  # pandas' subclasses carry nanoseconds
            return read_cell(cell.to_numpy(), subject)
        kind = "date" if isinstance(cell, datetime.date) else "duration"
        return _canonical(kind, read_time(cell))
    if isinstance(cell, bytes):
        return read_cell(cell.decode(errors="backslashreplace"), subject)
    if isinstance(cell, enum.Enum):
        return read_cell(cell.value, subject)
    if type(cell).__name__ == "Period":
        return read_cell(cell.start_time, subject)
    if type(cell).__name__ in ("Interval", "UUID"):
        return "text", str(cell)
    if isinstance(cell, numbers.Complex):
        raise ValueError(f"Complex data not supported: {subject} holds {show(cell)}")
    raise unsupported_cell(cell, subject)


def to_float(number: Any, subject: str) -> float:
    """Round a real number to a float, but never to infinity."""
    if isinstance(number, decimal.Decimal) and number.is_nan():
        return math.nan  # float() refuses a signalling one
    with suppress(OverflowError):
        rounded = float(number)
        if not math.isinf(rounded) or rounded == number:
            return rounded
    raise ValueError(
        f"{subject} holds {show(number)}, which is beyond the range of float64. Scale it down, or "
        "convert it to text if it is an identifier."
    )


def unsupported_cell(cell: object, subject: str) -> TypeError:
    """Describe a cell that is no single value, such as a list."""
    return TypeError(
        f"{subject} holds {show(cell)}, of type {type(cell).__name__}. Each cell of this argument "
        "must be a string, a number, a date or a duration: convert the column or drop it."
    )


def to_seconds(times: NDArray[Any]) -> Floats:
    """Convert datetime64 or timedelta64 values to seconds, with NaN for NaT."""
    unit = np.datetime_data(times.dtype)[0]
    if unit not in _TICKS_PER_SECOND:
        unit = "s"
    ticks = times.astype(f"{times.dtype.kind}8[{unit}]", copy=False).view(np.int64)
    # Only the fraction is divided, so that an instant gives the same float in every unit.
    whole, fraction = np.divmod(ticks, _TICKS_PER_SECOND[unit])
    seconds = whole + fraction / _TICKS_PER_SECOND[unit]
    seconds[np.isnat(times)] = np.nan
    return seconds


def read_time(time: datetime.date | datetime.time | datetime.timedelta) -> float:
    """Return the seconds since 1970 of a date, since midnight of a time, or of a duration."""
    if isinstance(time, datetime.time):
        time = datetime.datetime.combine(_EPOCH, time)
    elif isinstance(time, datetime.date) and not isinstance(time, datetime.datetime):
        time = datetime.datetime.combine(time, datetime.time())
    if isinstance(time, datetime.datetime):
        time = time - (_EPOCH if time.tzinfo else _NAIVE_EPOCH)
    return time.days * 86400 + time.seconds + time.microseconds / 1e6


def _canonical(kind: Kind, number: Any) -> tuple[Kind, Value | None]:
    rounded = float(number)
    if rounded != rounded:
        return "empty", None
    # Converting the original keeps a Decimal identifier exact beyond 2**53.
    return kind, round(number) if rounded.is_integer() else rounded
