# build: per SIMD level
"""One number per row from its scores and its target: the losses of first-order boosting, and the
gradients that second-order boosting has no use for. Each formula is a vector loop over a block.
"""

cimport numpy as cnp
from libc.math cimport fabs

from boostcore.engine.base.exp_log cimport exponential, logarithm
from boostcore.engine.runtime.pointers cimport address
from boostcore.engine.runtime.threads cimport (
    BLOCK_ROWS,
    Range,
    Team,
    count_parts,
    make_team,
    part_range,
    raise_failure,
    run_tasks,
)

cnp.import_array()


cpdef enum Formula:
    RESIDUAL
    SQUARED_ERROR
    ABSOLUTE_ERROR
    ABSOLUTE_GRADIENT
    PINBALL_LOSS  # the parameter is the quantile
    PINBALL_GRADIENT
    HUBER_LOSS  # the parameter is the residual at which the loss turns linear
    HUBER_GRADIENT
    EXPONENTIAL_LOSS
    EXPONENTIAL_GRADIENT
    BINOMIAL_DEVIANCE
    MULTINOMIAL_LOSS


cdef struct Job:
    Formula formula
    double parameter
    Py_ssize_t n_rows
    Py_ssize_t n_outputs
    Py_ssize_t parts
    const double* scores
    const double* targets
    const double* weights
    double* results


cdef inline double clip(double value, double limit) noexcept nogil:
    value = value if value < limit else limit
    return value if value > -limit else -limit


cdef inline double softplus(double x) noexcept nogil:
    """ln(1 + exp(x)). The last term restores what rounding 1 + exp(-|x|) has lost."""
    cdef double small = exponential(-fabs(x))
    cdef double rounded = 1.0 + small
    return (x if x > 0 else 0.0) + logarithm(rounded) + (small - (rounded - 1.0)) / rounded


cdef inline double compute(
    Formula formula, double score, double target, double parameter
) noexcept nogil:
    cdef double residual = target - score
    cdef double away = 1.0 - 2.0 * target  # the direction in which a score of two classes is wrong
    if formula == RESIDUAL:
        return residual
    if formula == SQUARED_ERROR:
        return residual * residual
    if formula == ABSOLUTE_ERROR:
        return fabs(residual)
    if formula == ABSOLUTE_GRADIENT:
        return 1.0 if residual < 0 else -1.0
    if formula == PINBALL_LOSS:
        return residual * (parameter - 1.0 if residual < 0 else parameter)
    if formula == PINBALL_GRADIENT:
        return 1.0 - parameter if residual < 0 else -parameter
    if formula == HUBER_LOSS:
        return clip(residual, parameter) * (residual - 0.5 * clip(residual, parameter))
    if formula == HUBER_GRADIENT:
        return -clip(residual, parameter)
    if formula == EXPONENTIAL_LOSS:
        return exponential(away * score)
    if formula == EXPONENTIAL_GRADIENT:
        return away * exponential(away * score)
    return 2.0 * softplus(away * score)


cdef inline void fill(
    Formula formula, const Job* job, Py_ssize_t start, Py_ssize_t count
) noexcept nogil:
    cdef const double* scores = job.scores + start
    cdef const double* targets = job.targets + start
    cdef double* results = job.results + start
    cdef double parameter = job.parameter
    cdef Py_ssize_t i
    for i in range(count):
        results[i] = compute(formula, scores[i], targets[i], parameter)


cdef void fill_multinomial(const Job* job, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
    cdef const double* targets = job.targets + start
    cdef double largest[BLOCK_ROWS]
    cdef double totals[BLOCK_ROWS]
    cdef double own[BLOCK_ROWS]
    cdef const double* scores
    cdef double score, label
    cdef Py_ssize_t i, output
    for i in range(count):
        largest[i] = own[i] = job.scores[start + i]
        totals[i] = 0.0
    for output in range(1, job.n_outputs):
        scores = job.scores + output * job.n_rows + start
        label = output
        for i in range(count):
            score = scores[i]
            largest[i] = score if score > largest[i] else largest[i]
            own[i] = score if targets[i] == label else own[i]
    for output in range(job.n_outputs):
        scores = job.scores + output * job.n_rows + start
        for i in range(count):
            totals[i] += exponential(scores[i] - largest[i])
    for i in range(count):
        job.results[start + i] = logarithm(totals[i]) + (largest[i] - own[i])


cdef void fill_block(const Job* job, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
    # Each call names its formula, so that the compiler makes a loop for that one alone.
    if job.formula == RESIDUAL:
        fill(RESIDUAL, job, start, count)
    elif job.formula == SQUARED_ERROR:
        fill(SQUARED_ERROR, job, start, count)
    elif job.formula == ABSOLUTE_ERROR:
        fill(ABSOLUTE_ERROR, job, start, count)
    elif job.formula == ABSOLUTE_GRADIENT:
        fill(ABSOLUTE_GRADIENT, job, start, count)
    elif job.formula == PINBALL_LOSS:
        fill(PINBALL_LOSS, job, start, count)
    elif job.formula == PINBALL_GRADIENT:
        fill(PINBALL_GRADIENT, job, start, count)
    elif job.formula == HUBER_LOSS:
        fill(HUBER_LOSS, job, start, count)
    elif job.formula == HUBER_GRADIENT:
        fill(HUBER_GRADIENT, job, start, count)
    elif job.formula == EXPONENTIAL_LOSS:
        fill(EXPONENTIAL_LOSS, job, start, count)
    elif job.formula == EXPONENTIAL_GRADIENT:
        fill(EXPONENTIAL_GRADIENT, job, start, count)
    elif job.formula == BINOMIAL_DEVIANCE:
        fill(BINOMIAL_DEVIANCE, job, start, count)
    else:
        fill_multinomial(job, start, count)


cdef void fill_part(void* context, Py_ssize_t part, int thread) noexcept nogil:
    cdef const Job* job = <const Job*> context
    cdef Range rows = part_range(job.n_rows, job.parts, part)
    cdef const double* weights = job.weights
    cdef double* results = job.results
    cdef Py_ssize_t row, count, start = rows.start
    while start < rows.stop:
        count = min(<Py_ssize_t> BLOCK_ROWS, rows.stop - start)
        fill_block(job, start, count)
        if weights != NULL:
            for row in range(start, start + count):
                # A row of weight 0 may be wild enough to have overflowed.
                results[row] = results[row] * weights[row] if weights[row] > 0 else 0.0
        start += count


def evaluate(
    Formula formula,
    double parameter,
    scores not None,
    targets not None,
    weights,
    results not None,
    int threads,
):
    """Fill `results` with the formula's value in each row, times the row's weight if any.

    Scores are (outputs, rows). Targets are float64, and classes among them are numbered from 0.
    """
    cdef Team team = make_team(threads)
    cdef Job job
    job.formula, job.parameter = formula, parameter
    job.n_outputs, job.n_rows = scores.shape
    cdef Py_ssize_t width = max(job.n_outputs, 1) if formula == MULTINOMIAL_LOSS else 1
    cdef Py_ssize_t size = width * job.n_rows
    job.parts = count_parts(&team, size)
    job.scores = <const double*> address(scores, cnp.NPY_FLOAT64, size)
    job.targets = <const double*> address(targets, cnp.NPY_FLOAT64, job.n_rows)
    job.weights = <const double*> address(weights, cnp.NPY_FLOAT64, job.n_rows)
    job.results = <double*> address(results, cnp.NPY_FLOAT64, job.n_rows)
    with nogil:
        run_tasks(&team, fill_part, &job, job.parts)
    raise_failure(&team)
