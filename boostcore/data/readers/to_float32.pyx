"""Long arrays of integers as float32, on several threads: the numbers, or a table's for them.

NumPy takes up to three passes on one thread for these. On many cores that would be much of a fit.
"""

cimport numpy as cnp
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint64_t

from boostcore.engine.runtime.threads cimport (
    Range, Team, count_parts, make_team, part_range, raise_failure, run_tasks,
)

import numpy as np

cnp.import_array()

LONG_ARRAY = 1 << 15  # NumPy is as quick for fewer cells

ctypedef fused Integer:
    int8_t
    int16_t
    int32_t
    int64_t
    uint8_t
    uint16_t

cdef enum:
    EXACT = 1 << 24  # float32 holds every integer below this in size


cdef struct Conversion:
    const void* integers
    int width  # in bytes
    bint is_signed
    float* floats
    Py_ssize_t count
    Py_ssize_t parts
    const float* table  # for the integers from -1 on, or NULL
    uint64_t table_size
    uint8_t* misfits  # for each part, whether an integer was out of range


cdef inline bint convert(const Integer* integers, const Conversion* job, Range some) noexcept nogil:
    cdef const float* table = job.table
    cdef float* floats = job.floats
    cdef uint64_t place, size = job.table_size
    cdef Integer least = 0, most = 0
    cdef Py_ssize_t i
    if table == NULL:
        for i in range(some.start, some.stop):
            least, most = min(least, integers[i]), max(most, integers[i])
            floats[i] = <int32_t> integers[i]
        return <int64_t> least > -EXACT and <int64_t> most < EXACT
    for i in range(some.start, some.stop):
        place = <uint64_t> <int64_t> integers[i] + 1
        if place >= size:
            return False
        floats[i] = table[place]
    return True


cdef void convert_part(void* context, Py_ssize_t part, int thread) noexcept nogil:
    cdef const Conversion* job = <const Conversion*> context
    cdef Range some = part_range(job.count, job.parts, part)
    cdef bint fits
    if job.width == 8:
        fits = convert(<const int64_t*> job.integers, job, some)
    elif job.width == 4:
        fits = convert(<const int32_t*> job.integers, job, some)
    elif job.width == 2 and job.is_signed:
        fits = convert(<const int16_t*> job.integers, job, some)
    elif job.width == 2:
        fits = convert(<const uint16_t*> job.integers, job, some)
    elif job.is_signed:
        fits = convert(<const int8_t*> job.integers, job, some)
    else:
        fits = convert(<const uint8_t*> job.integers, job, some)
    job.misfits[part] = not fits


def to_float32(cnp.ndarray integers not None, int threads, table=None):
    """Return the integers as float32, or else ``table[integers + 1]``.

    Return None where NumPy has to do the work: for an unusual type or layout, and for an integer
    that float32 would round or that the table lacks.
    """
    cdef Team team = make_team(threads)
    cdef Conversion job
    dtype = (<object> integers).dtype
    if not (
        (dtype.kind == "i" or (dtype.kind == "u" and dtype.itemsize <= 2))
        and cnp.PyArray_ISBEHAVED_RO(integers)
        and cnp.PyArray_ISONESEGMENT(integers)
    ):
        return None
    floats = np.empty_like(integers, np.float32, subok=False)
    job.integers, job.floats = cnp.PyArray_DATA(integers), <float*> cnp.PyArray_DATA(floats)
    job.width, job.is_signed = dtype.itemsize, dtype.kind == "i"
    job.count, job.table = cnp.PyArray_SIZE(integers), NULL
    job.parts = count_parts(&team, job.count)
    if table is not None:
        table = np.ascontiguousarray(table, np.float32)
        job.table, job.table_size = <const float*> cnp.PyArray_DATA(table), table.size
    misfits = np.zeros(job.parts, np.uint8)
    job.misfits = <uint8_t*> cnp.PyArray_DATA(misfits)
    with nogil:
        run_tasks(&team, convert_part, &job, job.parts)
    raise_failure(&team)
    return None if misfits.any() else floats
