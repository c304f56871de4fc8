# build: per SIMD level
"""Coordinate descent on a quadratic model of the loss, with an elastic-net penalty.

Friedman, Hastie and Tibshirani, "Regularization Paths for Generalized Linear Models via Coordinate
Descent", 2010.

Each step needs the gradients that the previous one left, so terms are updated one by one. Threads
share out the outputs, or else the blocks of a long term. A block is summed in eight lanes and the
blocks are added in order, which gives the same bits at any thread count and vector width. Where two
dense terms follow each other, one pass moves the first and sums the second while it is in cache.
"""

cimport numpy as cnp
from cython cimport floating
from libc.math cimport isfinite
from libc.stdint cimport int32_t, int64_t

from boostcore.engine.linear.terms cimport LinearTerms, Term
from boostcore.engine.runtime.pointers cimport address, as_doubles, as_int64s
from boostcore.engine.runtime.threads cimport (
    BLOCK_ROWS, NOT_FINITE, Range, Team, count_tiles, fail, keep_going, make_subteam, make_team,
    part_range, raise_failure, run_tasks,
)

import numpy as np

cnp.import_array()

cdef enum:
    LANES = 8
    VALUES_PER_THREAD = 1 << 15  # threads meet after every pass, so each needs this much work
    VALUES_PER_POLL = 1 << 18


# The first and second derivatives of the loss by one term's coefficient.
cdef struct TermSums:
    double gradient  # the sum of g x
    double hessian  # the sum of h x²


# One output's arrays, each with a value for every row.
cdef struct RowArrays:
    double* gradients
    const double* hessians
    double* scores


# One pass over the rows, which applies the step of one term, sums another, or does both.
cdef struct TermPass:
    RowArrays rows
    const Term* moved  # or NULL
    double step
    const Term* summed  # or NULL; of the size of `moved` if there are both
    TermSums* block_sums
    Py_ssize_t size
    Py_ssize_t parts


# One call of `CoordinateDescent.move` or `CoordinateDescent.steps`.
cdef struct DescentJob:
    Team* team
    const Term* terms
    Py_ssize_t n_terms
    Py_ssize_t n_rows
    RowArrays rows  # of the first output
    Py_ssize_t hessian_stride  # from one output to the next; 0 where all share an array
    double* coefficients
    const int64_t* order  # NULL to report every term's step and move none
    Py_ssize_t order_stride  # from one output to the next; 0 where all share an order
    Py_ssize_t n_updates
    double* steps
    TermSums* block_sums  # (threads, blocks)
    double learning_rate
    double l1
    double l2
    double least_hessian


cdef inline void move_values(
    RowArrays rows, const floating* values, const int32_t* listed, Range block, double step
) noexcept nogil:
    cdef Py_ssize_t i, row
    cdef double change
    if listed == NULL:
        for i in range(block.start, block.stop):
            change = values[i] * step
            rows.gradients[i] += rows.hessians[i] * change
            rows.scores[i] += change
    else:
        for i in range(block.start, block.stop):
            row, change = listed[i], values[i] * step
            rows.gradients[row] += rows.hessians[row] * change
            rows.scores[row] += change


cdef inline TermSums sum_values(
    RowArrays rows, const floating* values, const int32_t* listed, Range block
) noexcept nogil:
    cdef double gradients[LANES]
    cdef double hessians[LANES]
    cdef TermSums sums = TermSums(0, 0)
    cdef Py_ssize_t i, row, lane, start = block.start
    cdef double value
    if listed == NULL:
        for lane in range(LANES):
            gradients[lane] = hessians[lane] = 0
        while start + LANES <= block.stop:
            for lane in range(LANES):
                gradients[lane] += rows.gradients[start + lane] * values[start + lane]
            for lane in range(LANES):
                value = values[start + lane]
                hessians[lane] += rows.hessians[start + lane] * value * value
            start += LANES
        for lane in range(LANES):
            sums.gradient += gradients[lane]
            sums.hessian += hessians[lane]
    for i in range(start, block.stop):
        row, value = i if listed == NULL else listed[i], values[i]
        sums.gradient += rows.gradients[row] * value
        sums.hessian += rows.hessians[row] * value * value
    return sums


cdef inline void move_block(
    RowArrays rows, const Term* term, Range block, double step
) noexcept nogil:
    if term.is_double:
        move_values(rows, term.values.doubles, term.rows, block, step)
    else:
        move_values(rows, term.values.floats, term.rows, block, step)


cdef inline TermSums sum_block(RowArrays rows, const Term* term, Range block) noexcept nogil:
    if term.is_double:
        return sum_values(rows, term.values.doubles, term.rows, block)
    return sum_values(rows, term.values.floats, term.rows, block)


cdef void run_part(void* context, Py_ssize_t part, int thread) noexcept nogil:
    cdef const TermPass* work = <const TermPass*> context
    cdef Range block, share = Range(0, work.size)
    if work.parts > 1:
        share = part_range(work.size, work.parts, part)
    block.start = share.start
    while block.start < share.stop:
        block.stop = min(block.start + BLOCK_ROWS, share.stop)
        if work.moved != NULL:
            move_block(work.rows, work.moved, block, work.step)
        if work.summed != NULL:
            work.block_sums[block.start // BLOCK_ROWS] = sum_block(work.rows, work.summed, block)
        block.start = block.stop


cdef inline void run_pass(Team* team, TermPass* work, const Term* summed) noexcept nogil:
    """Make the move that is due, if any, and sum the blocks of a term, if any."""
    work.summed = summed
    work.size = work.moved.size if summed == NULL else summed.size
    work.parts = min(team.threads, work.size // VALUES_PER_THREAD)
    if work.parts > 1:
        run_tasks(team, run_part, work, work.parts)
    else:
        run_part(work, 0, 0)
    work.moved = NULL


cdef inline TermSums sum_term(Team* team, TermPass* work, const Term* term) noexcept nogil:
    cdef TermSums sums = TermSums(0, 0)
    cdef Py_ssize_t block
    if work.moved != NULL and (work.moved.rows != NULL or term.rows != NULL):
        run_pass(team, work, NULL)
    run_pass(team, work, term)
    for block in range(count_tiles(term.size, BLOCK_ROWS)):
        sums.gradient += work.block_sums[block].gradient
        sums.hessian += work.block_sums[block].hessian
    return sums


cdef inline double coordinate_step(
    const DescentJob* job, Py_ssize_t term, TermSums sums, double coefficient
) noexcept nogil:
    """Return the soft-thresholded Newton step of one term. It stops at 0 rather than cross it."""
    if term == job.n_terms - 1:
        return -sums.gradient / sums.hessian if sums.hessian > 0 else 0
    if sums.hessian <= job.least_hessian:
        return 0
    cdef double slope = sums.gradient + job.l2 * coefficient
    cdef double curvature = sums.hessian + job.l2
    if coefficient - slope / curvature >= 0:
        return max(-(slope + job.l1) / curvature, -coefficient)
    return min(-(slope - job.l1) / curvature, -coefficient)


cdef void descend(const DescentJob* job, Py_ssize_t output, Team* team, int thread) noexcept nogil:
    cdef double* coefficients = job.coefficients + output * job.n_terms
    cdef Py_ssize_t update, term, unpolled = 0
    cdef double step
    cdef TermSums sums
    cdef TermPass work
    work.rows.gradients = job.rows.gradients + output * job.n_rows
    work.rows.hessians = job.rows.hessians + output * job.hessian_stride
    work.rows.scores = job.rows.scores + output * job.n_rows
    work.block_sums = job.block_sums + thread * count_tiles(job.n_rows, BLOCK_ROWS)
    work.moved = NULL
    for update in range(job.n_updates):
        term = update if job.order == NULL else job.order[output * job.order_stride + update]
        sums = sum_term(team, &work, job.terms + term)
        step = coordinate_step(job, term, sums, coefficients[term])
        if job.order == NULL:
            job.steps[output * job.n_terms + term] = step
        elif step != 0:
            work.moved, work.step = job.terms + term, job.learning_rate * step
            coefficients[term] += work.step
        if not (isfinite(sums.gradient + sums.hessian) and isfinite(coefficients[term])):
            fail(team, NOT_FINITE)
            return
        unpolled += job.terms[term].size + 1
        if unpolled > VALUES_PER_POLL:
            unpolled = 0
            if not keep_going(team, 0):
                return
    if work.moved != NULL:
        run_pass(team, &work, NULL)


cdef void descend_alone(void* context, Py_ssize_t output, int thread) noexcept nogil:
    cdef const DescentJob* job = <const DescentJob*> context
    cdef Team team = make_subteam(job.team, thread)
    descend(job, output, &team, thread)


cdef class CoordinateDescent:
    """Moves coefficients one at a time, for one caller at a time.

    Parameters
    ----------
    terms : LinearTerms
    coefficients : ndarray of float64, shape (outputs, terms)
        They are changed in place. The last is the bias, which has no penalty.
    scores : ndarray of float64, shape (outputs, rows)
        They follow the coefficients.
    learning_rate, l1, l2 : float
    least_hessian : float
        A term stays where it is unless its sum of h x² is greater.
    threads : int
    """

    cdef DescentJob template
    cdef Py_ssize_t n_outputs
    cdef int threads
    cdef tuple buffers

    def __cinit__(
        self,
        LinearTerms terms not None,
        coefficients not None,
        scores not None,
        *,
        double learning_rate,
        double l1,
        double l2,
        double least_hessian,
        int threads,
    ):
        cdef DescentJob* job = &self.template
        cdef Py_ssize_t term, n_values = 0
        self.n_outputs = len(scores)
        for term in range(terms.n_terms):
            n_values += terms.terms[term].size
        self.threads = max(1, min(threads, n_values * self.n_outputs // VALUES_PER_THREAD))
        block_sums = np.empty((self.threads, count_tiles(terms.n_rows, BLOCK_ROWS), 2))
        self.buffers = (terms, coefficients, scores, block_sums)
        job.terms, job.n_terms, job.n_rows = terms.terms, terms.n_terms, terms.n_rows
        job.coefficients = self.by_output(coefficients, job.n_terms)
        job.rows.scores = self.by_output(scores, job.n_rows)
        job.block_sums = <TermSums*> address(block_sums, cnp.NPY_FLOAT64, block_sums.size)
        job.learning_rate, job.l1, job.l2 = learning_rate, l1, l2
        job.least_hessian = least_hessian

    def move(self, gradients not None, hessians not None, order not None):
        """Update the terms in the given order, and the gradients in place after each.

        Parameters
        ----------
        gradients : ndarray of float64, shape (outputs, rows)
        hessians : ndarray of float64, shape (outputs, rows) or (rows,)
        order : ndarray of int64, shape (outputs, updates) or (updates,)
        """
        cdef DescentJob job = self.template
        if not 0 <= order.min() <= order.max() < job.n_terms:
            raise ValueError("the order names a term that does not exist")
        job.n_updates = order.shape[order.ndim - 1]
        job.order_stride = 0 if order.ndim == 1 else job.n_updates
        job.order = as_int64s(order, job.n_updates + (self.n_outputs - 1) * job.order_stride)
        self.run(&job, gradients, hessians)

    def steps(self, gradients not None, hessians not None):
        """Return the full step that each term would take if it went first, outputs by terms."""
        cdef DescentJob job = self.template
        steps = np.empty((self.n_outputs, job.n_terms))
        job.order, job.n_updates, job.steps = NULL, job.n_terms, self.by_output(steps, job.n_terms)
        self.run(&job, gradients, hessians)
        return steps

    cdef double* by_output(self, array, Py_ssize_t size) except NULL:
        return as_doubles(array, self.n_outputs * size)

    cdef int run(self, DescentJob* job, gradients, hessians) except -1:
        cdef Team team = make_team(self.threads)
        cdef Py_ssize_t output, side_by_side = self.n_outputs
        job.team = &team
        job.rows.gradients = self.by_output(gradients, job.n_rows)
        job.hessian_stride = 0 if hessians.ndim == 1 else job.n_rows
        job.rows.hessians = as_doubles(
            hessians, job.n_rows + (self.n_outputs - 1) * job.hessian_stride
        )
        # Outputs that would leave threads idle share the whole team, if their terms are long.
        if job.n_rows // VALUES_PER_THREAD > self.n_outputs % team.threads:
            side_by_side -= self.n_outputs % team.threads
        with nogil:
            run_tasks(&team, descend_alone, job, side_by_side)
            for output in range(side_by_side, self.n_outputs):
                if keep_going(&team, 0):
                    descend(job, output, &team, 0)
        return raise_failure(&team)
