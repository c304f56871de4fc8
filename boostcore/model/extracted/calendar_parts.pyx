"""The calendar parts of instants, in the Gregorian calendar and a zone's own time."""

cimport numpy as cnp
from libc.math cimport NAN, fabs, floor
from libc.stdint cimport int32_t, int64_t

from boostcore.engine.runtime.pointers cimport as_doubles, as_int32s

cnp.import_array()

# These repeat `calendars.py`.
cdef enum:
    HOUR = 0
    MINUTE_OF_DAY = 1
    WEEKDAY = 2
    DAY_OF_MONTH = 3
    MONTH = 4
    DAY_OF_YEAR = 5
    DAYS_SINCE_1970 = 6
    N_PARTS = 7

cdef enum:
    DAY = 86400
    ERA_DAYS = 146097  # The calendar repeats after 400 years.
    MARCH_2000 = 11017  # The day on which an era starts, if years are taken to start in March.


cdef inline int64_t days_of(int64_t year, int64_t month, int64_t day) noexcept nogil:
    """Return the days from 1970 to a date after the year 1."""
    year -= month <= 2
    day += (153 * ((month + 9) % 12) + 2) // 5 - 1
    return 365 * year + year // 4 - year // 100 + year // 400 + day - 5 * ERA_DAYS + MARCH_2000


cdef inline double seconds_of_digits(double number) noexcept nogil:
    """Read a number such as 20240131 or 202401310930. One such as 99999999 is a missing date."""
    if not 1e7 <= number < 1e14:
        return NAN
    cdef int64_t digits = <int64_t> number
    while digits < 1e12:
        digits *= 100
    cdef int64_t date = digits // 1000000, month = date // 100 % 100, day = date % 100
    if not (date >= 10000000 and 1 <= month <= 12 and 1 <= day <= 31):
        return NAN
    cdef int64_t seconds = digits // 10000 % 100 * 3600 + digits // 100 % 100 * 60 + digits % 100
    return <double> (DAY * days_of(date // 10000, month, day) + seconds)


cdef inline void split_instant(double seconds, double* parts) noexcept nogil:
    cdef double days = floor(seconds / DAY), minutes = floor((seconds - days * DAY) / 60)
    cdef int64_t day = (<int64_t> days - MARCH_2000) % ERA_DAYS
    day += ERA_DAYS * (day < 0)
    parts[DAYS_SINCE_1970], parts[WEEKDAY] = days, (day + 2) % 7
    parts[MINUTE_OF_DAY], parts[HOUR] = minutes, floor(minutes / 60)
    cdef int64_t year = (day - day // 1460 + day // 36524 - day // 146096) // 365
    day -= 365 * year + year // 4 - year // 100
    cdef int64_t month = (5 * day + 2) // 153
    parts[DAY_OF_MONTH], parts[MONTH] = day - (153 * month + 2) // 5 + 1, (month + 2) % 12 + 1
    # Every year has room for 29 February, so that a holiday keeps its number.
    parts[DAY_OF_YEAR] = (day + 60) % 366 + 1


def calendar_parts(cells not None, double unit, wanted not None, changes not None, shifts not None):
    """Return the wanted parts by rows. The arguments are the fields of a `Calendar`."""
    cdef Py_ssize_t row, i, low, count, n_rows = len(cells), n_changes = len(changes)
    cdef cnp.npy_intp[2] shape = [len(wanted), n_rows]
    result = cnp.PyArray_EMPTY(2, shape, cnp.NPY_FLOAT64, False)
    cdef const double* cell = as_doubles(cells, n_rows)
    cdef const int32_t* part = as_int32s(wanted, shape[0])
    cdef const double* change = as_doubles(changes, n_changes)
    cdef const double* shift = as_doubles(shifts, n_changes + 1)
    cdef double* found = as_doubles(result, shape[0] * n_rows)
    cdef double parts[N_PARTS]
    cdef double seconds
    for i in range(shape[0]):
        if not 0 <= part[i] < N_PARTS:
            raise ValueError("there is no such part of a date")
    with nogil:
        for row in range(n_rows):
            seconds = cell[row] / unit if unit else seconds_of_digits(cell[row])
            low, count = 0, n_changes
            while count:
                if change[low + count // 2] <= seconds:
                    low, count = low + count // 2 + 1, (count - 1) // 2
                else:
                    count //= 2
            seconds += shift[low]
            if fabs(seconds) < 1e15:
                split_instant(seconds, parts)
            for i in range(shape[0]):
                found[i * n_rows + row] = parts[part[i]] if fabs(seconds) < 1e15 else NAN
    return result
