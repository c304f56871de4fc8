"""The numbers, dates and durations that a text can stand for.

A parser gives one reading for each convention of its kind, with None where that convention cannot
read the text. It never chooses among them: a column's `Notation` does.
"""

import datetime
import math
import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

from boostcore.data.readers.values import Kind, read_time

Readings = tuple[float | None, ...]

# The positions of the conventions in the readings of a number, and in those of a date.
POINT, COMMA = range(2)
DAY_FIRST, MONTH_FIRST, YEAR_FIRST = range(3)

UNITS = "%$£€¥₹₽₩₺₪"
# What people, spreadsheets and databases write where a number or a date is not known.
_PLACEHOLDERS = frozenset(
    {"na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan", "nat", "null", "(null)", "\\n"}
    | {"none", "nil", "missing", "unknown", "undefined", "not available", "0000-00-00"}
    | {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "0000-00-00 00:00:00"}
)
_MARKS = "?-\u2013\u2014._*#/ "  # any run of these is a placeholder too
_TRUTHS = {"true": 1.0, "false": 0.0}

_AMOUNT = re.compile(
    rf"(?P<sign>[-+]?) ?(?P<before>[{UNITS}]?) ?(?P<inner>-?)(?P<digits>[.,]?\d(?:[\d.,']| \d)*)"
    rf"(?P<power>[eE][-+]?\d+| ?(?:[kKmMB]|bn))? ?(?P<after>[{UNITS}]?)"
)
_MAGNITUDES = {"k": "e3", "m": "e6", "b": "e9", "bn": "e9"}
# The Indian system has groups of two digits before the last three, as in "12,34,567".
_WITH_POINT = re.compile(r"(\d*|[1-9]\d{0,2}((,\d{2,3})*,\d{3}|([' ]\d{3})+))(\.\d*)?")
_WITH_COMMA = re.compile(r"(\d*|[1-9]\d{0,2}([.' ]\d{3})+)(,\d+)?")
_TYPOGRAPHY = str.maketrans("\u2212\u2019\u00a0\u202f\u2009", "-'   ")
_TYPOGRAPHY |= {0xFEE0 + code: code for code in range(0x21, 0x7F)}  # the full-width forms of ASCII

_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")
# CSV readers leave these forms of ISO 8601 as text: "20240131T093000" and the week "2024-W05".
_OTHER_ISO = re.compile(r"\d{8}T\d{4}|\d{4}[- ]?W\d\d")
_CLOCK = re.compile(
    r"(?P<hour>\d\d?)(?P<rest>:\d\d(:\d\d([.,]\d+)?)?) ?(?P<half>[AP]M)? ?(UTC|GMT)?"
    r"(?P<zone>Z|[-+]\d\d(:?\d\d)?)?(?= |,|$)"
)
_DAYS = re.compile(r"(-?\d{1,6}) DAYS?,? \+?")
# The days, hours, minutes and seconds of "38:31:00", or of "2H 50M" and "1 HOUR, 5 MINS".
_LONG_CLOCK = re.compile(r"()(\d{1,4}):([0-5]\d):([0-5]\d(?:\.\d+)?)")
_SPAN = re.compile(
    "".join(
        rf"(?:(\d{{1,6}}) ?(?:{unit}),? ?)?"
        for unit in ("D|DAYS?", "H|HRS?|HOURS?", "M|MINS?|MINUTES?", "S|SECS?|SECONDS?")
    )
)
_DAY_RANGE = re.compile(r"[A-Z]\.? \d\d? ?[-\u2013/] ?\d\d$")  # "MARCH 22-26" is not in 2026
_DAY_FIELDS = re.compile(r"(\d{1,4})([-/.])(\d\d?)\2(\d\d|\d{4}|\d)")
_MONTH_FIELDS = re.compile(r"((?:19|20)\d\d)[-/](\d\d)|(\d\d?)[-/]((?:19|20)\d\d)")
_QUARTER = re.compile(r"((?:19|20)\d\d)[- ]?Q([1-4])|Q([1-4])[-/ ]?((?:19|20)\d\d)")
_FIELD = re.compile(r"(\d+)(?:ST|ND|RD|TH)?|([A-Z]+)")
_LONGEST_DATE = 64
# strptime would read these names in the language of the process's locale.
_MONTH_NAMES = (
    "JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST SEPTEMBER OCTOBER NOVEMBER DECEMBER"
)
_MONTHS = {
    name[:length]: str(number)
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, 4, None)
}
_WEEKDAY = re.compile(r"^(MON|TUES?|WED(NES)?|THU(RS)?|FRI|SAT(UR)?|SUN)(DAY)?,? ")


def is_placeholder(text: str) -> bool:
    """Tell whether a text says that there is no value."""
    text = text.strip()
    return not text.strip(_MARKS) or text.lower() in _PLACEHOLDERS


def plain_number(text: str) -> float | None:
    """Return what a CSV reader would make of a number or a boolean, or else None."""
    try:
        number = float(text)
    except ValueError:
        return _TRUTHS.get(text.strip().lower())
    # Python alone allows underscores, and it rounds the likes of the code "7E410" to infinity.
    if "_" in text or (not math.isfinite(number) and "inf" not in text.lower()):
        return None
    return number


def plain_date(text: str) -> float | None:
    """Return the seconds since 1970 of an ISO date or timestamp, or else None."""
    text = text.strip()
    if _ISO_DAY.match(text):
        with suppress(ValueError):
            return read_time(datetime.datetime.fromisoformat(text))
    return None


def plain_duration(text: str) -> float | None:
    """Return the seconds of a time of day, or of a duration as Python and pandas print it."""
    if ":" not in text:
        return None
    text = text.strip().upper()
    days = _DAYS.match(text)
    time = _read_clock(_CLOCK.fullmatch(text, days.end() if days else 0))
    return None if time is None else read_time(time) + (86400 * int(days[1]) if days else 0)


def parse_number(text: str) -> tuple[Readings, str] | None:
    """Return a number as read with a decimal point and with a decimal comma, and its unit."""
    if "." not in text and "," not in text and (plain := plain_number(text)) is not None:
        return (plain, plain), ""
    text = (text if text.isascii() else text.translate(_TYPOGRAPHY)).strip()
    if text[:1] == "(" and text[-1] == ")":  # a debit, as accountants write it
        text = "-" + text[1:-1].strip()
    elif text[-1:] == "-":  # a debit, as accounting software writes it
        text = "-" + text[:-1]
    if not (match := _AMOUNT.fullmatch(text)):
        return None
    sign, before, inner, digits, power, after = match.groups("")
    sign, unit = sign + inner, before + after
    if len(sign) > 1 or len(unit) > 1:
        return None
    if magnitude := _MAGNITUDES.get(power.strip().lower()):
        if unit in ("", "%"):  # Without a currency, "5M" may be months or metres and not millions.
            return None
        power = magnitude
    point = comma = None
    bare = digits.replace("'", "").replace(" ", "")
    if _WITH_POINT.fullmatch(digits):
        point = plain_number(sign + bare.replace(",", "") + power)
    if _WITH_COMMA.fullmatch(digits):
        comma = plain_number(sign + bare.replace(".", "").replace(",", ".") + power)
    if point not in (None, comma) and before in ("$", "£") and "," in digits:
        comma = None  # nobody writes "$1,234" for a dollar and a bit
    return None if point is None and comma is None else ((point, comma), unit)


def parse_date(text: str) -> tuple[Readings, str] | None:
    """Return a date's seconds since 1970 with the day, the month and the year first."""
    if (seconds := plain_date(text)) is not None:
        return (seconds,) * 3, ""
    if len(text) > _LONGEST_DATE:
        return None
    text, time = " ".join(text.upper().split()), datetime.time()
    if _OTHER_ISO.match(text):
        with suppress(ValueError):
            return (read_time(datetime.datetime.fromisoformat(text.replace(" W", "-W"))),) * 3, ""
    if ":" in text:
        clock = _CLOCK.search(text)
        if clock is None or (read := _read_clock(clock)) is None:
            return None
        before = text[: clock.start()].removesuffix("T").removesuffix(" AT ").rstrip(", ")
        text, time = f"{before} {text[clock.end() :].lstrip(', ')}".strip(), read
    days = _read_day(text)
    if not any(days):
        return None
    combine = datetime.datetime.combine
    return tuple(read_time(combine(day, time)) if day else None for day in days), ""


def written_zone(text: str) -> datetime.tzinfo | None:
    """Return the offset from UTC that a date's text names, if it names one."""
    text = text.strip().upper()
    if _ISO_DAY.match(text) or _OTHER_ISO.match(text):
        with suppress(ValueError):
            return datetime.datetime.fromisoformat(text).tzinfo
    clock = _CLOCK.search(" ".join(text.split()))
    if clock is None or (time := _read_clock(clock)) is None:
        return None
    return time.tzinfo or (datetime.UTC if clock[0].endswith(("UTC", "GMT")) else None)


def parse_duration(text: str) -> tuple[Readings, str] | None:
    """Return the seconds of a duration, for which there is one convention."""
    seconds, text = plain_duration(text), text.strip().upper()
    if seconds is None and text and (match := _LONG_CLOCK.fullmatch(text) or _SPAN.fullmatch(text)):
        days, hours, minutes, rest = (float(part or 0) for part in match.groups())
        seconds = 86400 * days + 3600 * hours + 60 * minutes + rest
    return None if seconds is None else ((seconds,), "")


PARSERS: dict[Kind, Callable[[str], tuple[Readings, str] | None]] = {
    "number": parse_number,
    "date": parse_date,
    "duration": parse_duration,
}
# These read what file readers turn into typed values by themselves, and read it as those do.
PLAIN_PARSERS: dict[Kind, Callable[[str], float | None]] = {
    "number": plain_number,
    "date": plain_date,
    "duration": plain_duration,
}


def _read_clock(clock: re.Match[str] | None) -> datetime.time | None:
    if clock is None:
        return None
    hour = int(clock["hour"])
    if clock["half"]:
        if hour > 12:
            return None
        hour = hour % 12 + 12 * (clock["half"] == "PM")
    try:
        return datetime.time.fromisoformat(f"{hour:02}{clock['rest']}{clock['zone'] or ''}")
    except ValueError:
        return None


@lru_cache(maxsize=8192)  # many timestamps share each day
def _read_day(text: str) -> tuple[datetime.date | None, ...]:
    if match := _MONTH_FIELDS.fullmatch(text):
        return (_day(match[1] or match[4], match[2] or match[3], "1"),) * 3
    if match := _QUARTER.fullmatch(text):
        return (_day(match[1] or match[4], str(3 * int(match[2] or match[3]) - 2), "1"),) * 3
    if not (match := _DAY_FIELDS.fullmatch(text)):
        return (_read_named_day(text),) * 3
    first, mark, second, third = match.groups()
    if len(first) == 4:
        return (_day(first, second, third),) * 3
    is_padded = len(text) == len("dd-mm-yy") and len(third) == 2
    if mark == "." and len(third) < 4 and not is_padded:  # a version, such as "1.2.10"
        return (None,) * 3
    year_first = _day(first, second, third) if mark == "-" and is_padded else None
    return _day(third, second, first), _day(third, first, second), year_first


def _read_named_day(text: str) -> datetime.date | None:
    """Read a date whose month is a word, such as "5 March 2023", "Jan 5, 2024" or "Dec-2011"."""
    fields = _FIELD.findall(_WEEKDAY.sub("", text))
    numbers, words = ([field[side] for field in fields if field[side]] for side in (0, 1))
    if len(words) != 1 or words[0] not in _MONTHS or _DAY_RANGE.search(text):
        return None
    if len(numbers) == 1 and len(numbers[0]) == 4:
        numbers.append("1")
    if len(numbers) != 2 or (len(fields) == 3 and fields[2][1]):  # "10-15 Jan" is a range
        return None
    year, day = numbers if len(numbers[0]) == 4 else reversed(numbers)
    return _day(year, _MONTHS[words[0]], day)


def _day(year: str, month: str, day: str) -> datetime.date | None:
    layout = "%y %m %d" if len(year) == 2 else "%Y %m %d"
    try:
        return datetime.datetime.strptime(f"{year} {month} {day}", layout).date()
    except ValueError:
        return None
