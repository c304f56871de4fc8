# build: per SIMD level
"""The passes over the rows that most metrics take each round: the link, and each row's loss.

Threads take parts of the rows a block at a time. The formula is chosen once for each block, so that
each is a vector loop of its own. A NaN among the predictions gives a NaN among the losses.
"""

cimport numpy as cnp
from libc.math cimport INFINITY, NAN, fabs
from libc.stdint cimport int64_t

from boostcore.engine.base.exp_log cimport exponential, logarithm
from boostcore.engine.runtime.pointers cimport as_doubles, as_int64s
from boostcore.engine.runtime.threads cimport BLOCK_ROWS
from boostcore.objectives.kernels.row_blocks cimport run_blocks

import numpy as np

cnp.import_array()


cpdef enum Link:
    IDENTITY
    LOGISTIC  # of the parameter times the score
    EXPONENTIAL
    SOFTMAX


# What `row_terms` computes. Those that read a class give NaN for a target that is none.
cpdef enum Term:
    SQUARED_ERROR
    ABSOLUTE_ERROR
    LOG_LOSS  # the parameter is the least probability
    SIDED_LOG_LOSS  # likewise, and a target above 0 counts as 1
    ERROR  # the parameter is the threshold
    SIDED_ERROR
    CLASS_LOG_LOSS
    CLASS_ERROR  # whether the first of the likeliest classes is wrong
    CLASS_RANK_ERROR  # whether more classes than the parameter are at least as likely as the own


# One call of `respond`.
cdef struct LinkJob:
    Link link
    double parameter
    const double* scores
    Py_ssize_t row_step, output_step, n_outputs
    const int64_t* rows
    double* results


cdef inline double unclipped_exp(double x) noexcept nogil:
    """Return exp(x) with the bits that a prediction has, also where it overflows."""
    cdef double inner = -708.0 if x < -708.0 else (708.0 if x > 708.0 else x)
    return exponential(inner) * exponential(x - inner)


cdef inline bint are_moderate(const double* values, Py_ssize_t count, double scale) noexcept nogil:
    """Tell whether the second factor of `unclipped_exp` would be 1 for all the scaled values."""
    cdef int64_t n_moderate = 0
    cdef Py_ssize_t i
    for i in range(count):
        n_moderate += fabs(scale * values[i]) <= 708.0
    return n_moderate == count


cdef void take_softmax(double* values, Py_ssize_t n_rows, Py_ssize_t width) noexcept nogil:
    cdef double[BLOCK_ROWS] by_row
    cdef Py_ssize_t row, i
    cdef double own
    for row in range(n_rows):
        own = values[row * width]
        for i in range(row * width + 1, (row + 1) * width):
            own = values[i] if values[i] > own else own
        by_row[row] = own
    for row in range(n_rows):
        for i in range(row * width, (row + 1) * width):
            values[i] = 0.0 if values[i] == by_row[row] else values[i] - by_row[row]
    for i in range(n_rows * width):
        values[i] = unclipped_exp(values[i])
    for row in range(n_rows):
        own = 0
        for i in range(row * width, (row + 1) * width):
            own += values[i]
        for i in range(row * width, (row + 1) * width):
            values[i] /= own


cdef void link_block(void* context, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
    cdef LinkJob job = (<const LinkJob*> context)[0]
    cdef Py_ssize_t i, output, row, width = job.n_outputs
    cdef double* values = job.results + start * width
    cdef double odds, score
    if job.rows == NULL and job.row_step == width and (job.output_step == 1 or width == 1):
        for i in range(count * width):
            values[i] = job.scores[start * width + i]
    else:
        for i in range(count):
            row = start + i if job.rows == NULL else job.rows[start + i]
            for output in range(width):
                values[i * width + output] = job.scores[
                    row * job.row_step + output * job.output_step
                ]
    if job.link == LOGISTIC and are_moderate(values, count * width, job.parameter):
        for i in range(count * width):
            score = job.parameter * values[i]
            odds = exponential(-fabs(score))
            values[i] = (odds if score < 0 else 1.0) / (1.0 + odds)
    elif job.link == LOGISTIC:
        for i in range(count * width):
            score = job.parameter * values[i]
            odds = unclipped_exp(-fabs(score))
            values[i] = (odds if score < 0 else 1.0) / (1.0 + odds)
    elif job.link == EXPONENTIAL:
        for i in range(count * width):
            values[i] = unclipped_exp(values[i])
    elif job.link == SOFTMAX:
        take_softmax(values, count, width)


def respond(Link link, double parameter, cnp.ndarray scores not None, rows, int threads):
    """Return the response to float64 scores, rows by outputs, that have any strides.

    ``rows`` are the numbers of those that are wanted, which are trusted, or None for all.
    """
    if not (scores.ndim == 2 and scores.dtype == np.float64 and cnp.PyArray_ISBEHAVED_RO(scores)):
        raise ValueError("the scores must be a table of float64")
    cdef Py_ssize_t n_rows = len(scores if rows is None else rows), width = scores.shape[1]
    results = np.empty((n_rows, width))
    cdef LinkJob job = LinkJob(
        link, parameter, <const double*> cnp.PyArray_DATA(scores), scores.strides[0] // 8,
        scores.strides[1] // 8, width, as_int64s(rows, n_rows), as_doubles(results, results.size),
    )
    if width:
        run_blocks(link_block, &job, n_rows, n_rows * width, threads)
    return results


# One call of `row_terms`.
cdef struct TermJob:
    Term term
    double parameter
    const double* targets
    const double* predictions
    Py_ssize_t n_classes
    double* results


cdef inline double surprise(double chance, double least) noexcept nogil:
    chance = least if chance < least else chance
    return -logarithm(chance) if chance < INFINITY else -chance


cdef inline bint are_hard(const double* targets, Py_ssize_t count) noexcept nogil:
    cdef int64_t n_others = 0
    cdef Py_ssize_t i
    for i in range(count):
        n_others += (targets[i] != 0) & (targets[i] != 1)
    return n_others == 0


cdef void fill_numbers(void* context, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
    cdef TermJob job = (<const TermJob*> context)[0]
    cdef const double* targets = job.targets + start
    cdef const double* predictions = job.predictions + start
    cdef double* results = job.results + start
    cdef double chance
    cdef Py_ssize_t i
    if job.term == SQUARED_ERROR:
        for i in range(count):
            results[i] = (predictions[i] - targets[i]) * (predictions[i] - targets[i])
    elif job.term == ABSOLUTE_ERROR:
        for i in range(count):
            results[i] = fabs(predictions[i] - targets[i])
    elif job.term == ERROR:
        for i in range(count):
            results[i] = fabs((1.0 if predictions[i] > job.parameter else 0.0) - targets[i])
    elif job.term == SIDED_ERROR:
        for i in range(count):
            results[i] = 1.0 if (predictions[i] > job.parameter) != (targets[i] > 0) else 0.0
    elif job.term == SIDED_LOG_LOSS or are_hard(targets, count):
        for i in range(count):
            chance = predictions[i]
            results[i] = surprise(chance if targets[i] > 0 else 1.0 - chance, job.parameter)
    else:
        for i in range(count):
            results[i] = targets[i] * surprise(predictions[i], job.parameter)
            results[i] += (1.0 - targets[i]) * surprise(1.0 - predictions[i], job.parameter)


cdef inline double class_term(const TermJob* job, const double* row, Py_ssize_t own) noexcept nogil:
    cdef Py_ssize_t code, n_ahead = 0
    if job.term == CLASS_LOG_LOSS:
        return row[own]
    if job.term == CLASS_ERROR:
        for code in range(job.n_classes):
            n_ahead += (row[code] > row[own]) | ((code < own) & (not row[code] < row[own]))
        return n_ahead > 0
    for code in range(job.n_classes):
        n_ahead += row[code] >= row[own]
    return n_ahead > job.parameter


cdef void fill_classes(void* context, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
    cdef TermJob job = (<const TermJob*> context)[0]
    cdef Py_ssize_t row
    cdef double code
    for row in range(start, start + count):
        code = job.targets[row]
        if 0 <= code < job.n_classes and code == <Py_ssize_t> code:
            job.results[row] = class_term(
                &job, job.predictions + row * job.n_classes, <Py_ssize_t> code
            )
        else:
            job.results[row] = NAN
    if job.term == CLASS_LOG_LOSS:
        for row in range(start, start + count):
            job.results[row] = surprise(job.results[row], job.parameter)


def row_terms(Term term, double parameter, targets not None, predictions not None, int threads):
    """Return the term of each target. Both arrays are C-contiguous float64."""
    cdef Py_ssize_t count = targets.size
    cdef Py_ssize_t width = predictions.shape[1] if term >= CLASS_LOG_LOSS else 1
    results = np.empty(targets.shape)
    cdef TermJob job = TermJob(
        term, parameter, as_doubles(targets, count), as_doubles(predictions, count * width), width,
        as_doubles(results, count),
    )
    if term >= CLASS_LOG_LOSS:
        run_blocks(fill_classes, &job, count, count * width, threads)
    else:
        run_blocks(fill_numbers, &job, count, count, threads)
    return results
