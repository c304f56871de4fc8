# build: per SIMD level
"""A checksum of a matrix's values, at about the speed of reading them.

Each cell's bits are added to a multiple of its position and scrambled by a bijection, and the
results are summed. A change to any one cell therefore changes the sum, while the order in which
cells are visited, the layout in memory and the number of threads do not.
"""

cimport numpy as cnp
from libc.stdint cimport uint32_t, uint64_t
from libc.stdlib cimport llabs

from boostcore.engine.base.matrix cimport DENSE, Column, Matrix, MatrixView, dense_column, is_sparse
from boostcore.engine.runtime.pointers cimport as_uint64s
from boostcore.engine.runtime.threads cimport Team, count_tiles, make_team, raise_failure, run_tasks

import numpy as np

cnp.import_array()

cdef enum:
    TASK_CELLS = 1 << 20
    TILE_ROWS = 256
    LONG_ROW = 16  # a shorter row of a strided table is not worth a loop of its own

# The bits of a float32 or of a float64.
ctypedef fused Bits:
    uint32_t
    uint64_t


# One call of `checksum_values`. A sparse matrix counts as one column of its stored values.
cdef struct ChecksumJob:
    const MatrixView* matrix
    Py_ssize_t n_rows
    Py_ssize_t n_columns
    Py_ssize_t task_rows
    uint64_t* sums  # by task


cdef inline uint64_t scramble(uint64_t bits) noexcept nogil:
    bits = (bits ^ bits >> 32) * 0xBF58476D1CE4E5B9ULL
    return bits ^ bits >> 29


cdef inline uint64_t sum_bits(
    const Bits* cells, Py_ssize_t stride, Py_ssize_t count, uint64_t position, uint64_t step
) noexcept nogil:
    cdef uint64_t total = 0, key = position * 0x9E3779B97F4A7C15ULL
    cdef Py_ssize_t i
    step *= 0x9E3779B97F4A7C15ULL
    if stride == sizeof(Bits):
        for i in range(count):
            total += scramble(cells[i] + key)
            key += step
    else:
        for i in range(count):
            total += scramble((<const Bits*> (<const char*> cells + i * stride))[0] + key)
            key += step
    return total


cdef uint64_t sum_line(
    Column line, Py_ssize_t start, Py_ssize_t count, uint64_t position, uint64_t step
) noexcept nogil:
    """Sum some cells of a row or a column, whose positions start at `position`, `step` apart."""
    cdef const char* first = line.data + start * line.stride
    if line.is_double:
        return sum_bits(<const uint64_t*> first, line.stride, count, position, step)
    return sum_bits(<const uint32_t*> first, line.stride, count, position, step)


cdef void sum_rows(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef const ChecksumJob* job = <const ChecksumJob*> context
    cdef const MatrixView* matrix = job.matrix
    cdef Py_ssize_t row, feature, count, width = job.n_columns, start = task * job.task_rows
    cdef Py_ssize_t stop = min(start + job.task_rows, job.n_rows), tile_rows = TILE_ROWS
    cdef Py_ssize_t row_stride = matrix.values.stride
    cdef Column line = matrix.values
    cdef uint64_t total = 0
    cdef bint is_dense = matrix.layout == DENSE
    if is_sparse(matrix) or (is_dense and row_stride == width * matrix.column_stride):
        line.stride = matrix.column_stride if is_dense else row_stride
        total = sum_line(line, start * width, (stop - start) * width, start * width, 1)
    elif is_dense and width >= LONG_ROW and llabs(matrix.column_stride) < llabs(row_stride):
        line.stride = matrix.column_stride
        for row in range(start, stop):
            line.data = matrix.values.data + row * row_stride
            total += sum_line(line, 0, width, row * width, 1)
    else:
        # Columns that are views of one row-major table share cache lines, so they go in tiles.
        if llabs(dense_column(matrix, width - 1).stride) <= 8:
            tile_rows = job.task_rows
        while start < stop:
            count = min(tile_rows, stop - start)
            for feature in range(width):
                line = dense_column(matrix, feature)
                total += sum_line(line, start, count, start * width + feature, width)
            start += count
    job.sums[task] = total


def checksum_values(Matrix matrix not None, int threads=1):
    """Return the checksum of a matrix's cells, or of a sparse one's stored values."""
    cdef ChecksumJob job
    job.matrix = &matrix.view
    job.n_rows = matrix.view.n_rows
    job.n_columns = matrix.view.n_features
    if is_sparse(job.matrix):
        job.n_rows, job.n_columns = len(matrix.buffers[2]), 1
    job.task_rows = max(TASK_CELLS // job.n_columns, TILE_ROWS)
    cdef Py_ssize_t tasks = count_tiles(job.n_rows, job.task_rows)
    cdef Team team = make_team(max(1, min(threads, tasks)))
    sums = np.zeros(tasks, np.uint64)
    job.sums = as_uint64s(sums, tasks)
    with nogil:
        run_tasks(&team, sum_rows, &job, tasks)
    raise_failure(&team)
    return int(sums.sum())
