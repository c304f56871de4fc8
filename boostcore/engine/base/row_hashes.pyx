"""Find equal rows in linear time.

A row's hash is the sum of one 64-bit hash for each of its cells that is not zero, so it is the same
whether the table is dense or sparse. Equal hashes are then numbered in an open-addressed table.
"""

cimport numpy as cnp
from libc.stdint cimport int32_t, uint64_t

from boostcore.engine.base.exp_log cimport to_bits
from boostcore.engine.base.matrix cimport (
    SPARSE_ROWS, Matrix, MatrixView, dense_column, is_sparse, read_value, read_values,
)
from boostcore.engine.base.sampling cimport mix
from boostcore.engine.runtime.pointers cimport as_int32s, as_uint64s
from boostcore.engine.runtime.threads cimport (
    Range, Team, count_parts, make_team, part_range, raise_failure, run_tasks,
)

import numpy as np

cnp.import_array()

cdef enum:
    TILE_ROWS = 256  # this many rows of a row-major table stay in the cache across its columns


cdef inline uint64_t hash_cell(Py_ssize_t feature, double value) noexcept nogil:
    if value == 0:
        return 0
    # Every NaN takes the bits of zero, which no other value has here.
    return mix(mix(0, feature), to_bits(value) if value == value else 0)


# One call of `hash_rows` on a dense table.
cdef struct HashJob:
    const MatrixView* matrix
    uint64_t* hashes
    Py_ssize_t parts


cdef void hash_dense(void* context, Py_ssize_t part, int thread) noexcept nogil:
    cdef const HashJob* job = <const HashJob*> context
    cdef const MatrixView* matrix = job.matrix
    cdef uint64_t* hashes = job.hashes
    cdef Range rows = part_range(matrix.n_rows, job.parts, part)
    cdef double values[TILE_ROWS]
    cdef Py_ssize_t i, feature, count, start = rows.start
    while start < rows.stop:
        count = min(<Py_ssize_t> TILE_ROWS, rows.stop - start)
        for feature in range(matrix.n_features):
            read_values(dense_column(matrix, feature), start, count, matrix.missing, values)
            for i in range(count):
                hashes[start + i] += hash_cell(feature, values[i])
        start += count


cdef void hash_sparse(const MatrixView* matrix, uint64_t* hashes) noexcept nogil:
    cdef bint by_rows = matrix.layout == SPARSE_ROWS
    cdef Py_ssize_t line, entry, index
    for line in range(matrix.n_rows if by_rows else matrix.n_features):
        for entry in range(matrix.starts[line], matrix.starts[line + 1]):
            index = matrix.indices[entry]
            hashes[line if by_rows else index] += hash_cell(
                index if by_rows else line, read_value(matrix.values, entry, matrix.missing)
            )


def hash_rows(Matrix matrix not None, int threads=1):
    """Return a hash of each row. All NaNs are equal, and so are 0, -0 and an absent cell."""
    result = np.zeros(matrix.view.n_rows, np.uint64)
    cdef uint64_t* hashes = as_uint64s(result, matrix.view.n_rows)
    cdef Team team = make_team(threads)
    cdef HashJob job = HashJob(&matrix.view, hashes, count_parts(&team, matrix.view.n_rows))
    with nogil:
        if is_sparse(&matrix.view):
            hash_sparse(&matrix.view, hashes)
        else:
            run_tasks(&team, hash_dense, &job, job.parts)
    raise_failure(&team)
    return result


def number_distinct(cnp.ndarray given not None):
    """Number the distinct hashes from 0 as they first appear.

    Return each entry's number, and how many equal entries come before it.
    """
    cdef Py_ssize_t i, count = len(given)
    cdef uint64_t bucket, mask = (<uint64_t> 1 << (2 * len(given)).bit_length()) - 1
    cdef int32_t n_distinct = 0
    cdef const uint64_t* hashes = as_uint64s(given, count)
    table, result = np.full(mask + 1, -1, np.int32), np.zeros((2, count), np.int32)
    cdef int32_t* latest = as_int32s(table, mask + 1)  # by bucket
    cdef int32_t* numbers = as_int32s(result, 2 * count)
    cdef int32_t* earlier = numbers + count
    with nogil:
        for i in range(count):
            bucket = mix(0, hashes[i]) & mask
            while latest[bucket] >= 0 and hashes[latest[bucket]] != hashes[i]:
                bucket = (bucket + 1) & mask
            if latest[bucket] < 0:
                numbers[i] = n_distinct
                n_distinct += 1
            else:
                numbers[i] = numbers[latest[bucket]]
                earlier[i] = earlier[latest[bucket]] + 1
            latest[bucket] = <int32_t> i
    return result[0], result[1]
