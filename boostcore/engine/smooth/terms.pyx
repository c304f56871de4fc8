# build: per SIMD level
"""The scores of smooth terms. ``model/smooth.py`` describes them.

A row's sums lie side by side, so each term adds two contiguous lines of values to them.
"""

cimport numpy as cnp

from boostcore.engine.base.matrix cimport Matrix, MatrixView, value_at
from boostcore.engine.runtime.pointers cimport address, as_bools, as_doubles, as_int32s, as_int64s
from boostcore.engine.runtime.threads cimport Team, count_tiles, make_team, raise_failure, run_tasks
from boostcore.engine.smooth.sines cimport phasor

cnp.import_array()

cdef enum:
    TASK_ROWS = 256


# One call on the rows of a matrix. Each task function reads only its own results.
cdef struct RowsJob:
    const SmoothView* smooth
    const MatrixView* matrix
    double* sums  # (threads, outputs + units)
    double* scores  # the first of this block's outputs in the first row
    Py_ssize_t stride  # in `scores`, from one row to the next
    float* places


cdef void score_rows(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef const RowsJob* job = <const RowsJob*> context
    cdef const SmoothView* smooth = job.smooth
    cdef Py_ssize_t row, term, i, n_units = smooth.n_units, width = smooth.n_outputs + n_units
    cdef double* sums = job.sums + thread * (width + LANES)
    cdef double* units = sums + smooth.n_outputs
    for row in range(task * TASK_ROWS, min((task + 1) * TASK_ROWS, job.matrix.n_rows)):
        for i in range(width):
            sums[i] = 0
        for term in range(smooth.n_terms):
            cell = value_at(job.matrix, row, smooth.columns[term])
            add_place(smooth, locate(smooth, term, cell), 1.0, sums)
        for i in range(n_units):
            units[i] = phasor(units[i]).sine
        for i in range(smooth.n_outputs):
            sums[i] += dot(smooth.amplitudes + i * n_units, units, n_units)
            job.scores[row * job.stride + i] += sums[i]


cdef void place_rows(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef const RowsJob* job = <const RowsJob*> context
    cdef const SmoothView* smooth = job.smooth
    cdef Py_ssize_t row, term
    cdef Place place
    for row in range(task * TASK_ROWS, min((task + 1) * TASK_ROWS, job.matrix.n_rows)):
        for term in range(smooth.n_terms):
            place = locate(smooth, term, value_at(job.matrix, row, smooth.columns[term]))
            job.places[row * smooth.n_terms + term] = <float> (place.knot + place.share)


cdef class SmoothTerms:
    """The engine's form of a `Smooth`, whose arrays it trusts. Threads may share it."""

    def __cinit__(self, columns, is_categorical, starts, knots, values, amplitudes):
        cdef Py_ssize_t n_outputs = amplitudes.shape[0], n_units = amplitudes.shape[1]
        self.arrays = columns, is_categorical, starts, knots, values, amplitudes
        self.n_columns = columns.max() + 1
        self.view = SmoothView(
            len(columns),
            n_outputs,
            n_units,
            as_int32s(columns, len(columns)),
            as_bools(is_categorical, len(columns)),
            as_int64s(starts, len(columns) + 1),
            as_doubles(knots, len(knots)),
            as_doubles(values, len(knots) * (n_outputs + n_units)),
            as_doubles(amplitudes, n_outputs * n_units),
        )

    def add_scores(
        self, Matrix matrix not None, cnp.ndarray scores not None, Py_ssize_t first, int threads
    ):
        """Add to scores of shape (rows, outputs), from the output `first` on."""
        matrix = readable(matrix, self.n_columns)
        cdef Py_ssize_t n_tasks = count_tiles(matrix.view.n_rows, TASK_ROWS)
        cdef Py_ssize_t stride = cnp.PyArray_SIZE(scores) // matrix.view.n_rows
        if not 0 <= first <= stride - self.view.n_outputs:
            raise ValueError("the scores lack these outputs")
        cdef Team team = make_team(min(threads, n_tasks))
        cdef cnp.npy_intp size = team.threads * (self.view.n_outputs + self.view.n_units + LANES)
        sums = cnp.PyArray_EMPTY(1, &size, cnp.NPY_FLOAT64, False)
        cdef double* target = as_doubles(scores, matrix.view.n_rows * stride) + first
        cdef RowsJob job = RowsJob(
            &self.view, &matrix.view, as_doubles(sums, size), target, stride, NULL
        )
        with nogil:
            run_tasks(&team, score_rows, &job, n_tasks)
        raise_failure(&team)

    def places(self, Matrix matrix not None, int threads):
        """Return each cell's knot plus its share of the way to the next, rows by terms."""
        matrix = readable(matrix, self.n_columns)
        cdef Py_ssize_t n_tasks = count_tiles(matrix.view.n_rows, TASK_ROWS)
        cdef Team team = make_team(min(threads, n_tasks))
        cdef cnp.npy_intp[2] shape = [matrix.view.n_rows, self.view.n_terms]
        places = cnp.PyArray_EMPTY(2, shape, cnp.NPY_FLOAT32, False)
        cdef RowsJob job = RowsJob(&self.view, &matrix.view, NULL, NULL, 0, NULL)
        job.places = <float*> address(places, cnp.NPY_FLOAT32, shape[0] * shape[1])
        with nogil:
            run_tasks(&team, place_rows, &job, n_tasks)
        raise_failure(&team)
        return places


cdef Matrix readable(Matrix matrix, Py_ssize_t n_columns):
    if matrix.view.n_features < n_columns:
        raise ValueError(f"the smooth terms need {n_columns} columns")
    return matrix.by_columns() if matrix.is_sparse else matrix
