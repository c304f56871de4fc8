# The parallel loop of the losses whose rows are independent. A thread takes a contiguous part of
# the rows a block at a time, so that several vector loops over a block find it in the cache.

from boostcore.engine.runtime.threads cimport (
    BLOCK_ROWS, Range, Team, count_parts, make_team, part_range, raise_failure, run_tasks,
)

ctypedef void (*BlockTask)(void* context, Py_ssize_t start, Py_ssize_t count) noexcept nogil

# One call of `run_blocks`.
cdef struct BlockLoop:
    BlockTask task
    void* context
    Py_ssize_t n_rows
    Py_ssize_t parts


cdef inline void run_part(void* context, Py_ssize_t part, int thread) noexcept nogil:
    cdef const BlockLoop* loop = <const BlockLoop*> context
    cdef Range rows = part_range(loop.n_rows, loop.parts, part)
    while rows.start < rows.stop:
        loop.task(loop.context, rows.start, min(<Py_ssize_t> BLOCK_ROWS, rows.stop - rows.start))
        rows.start += BLOCK_ROWS


cdef inline int run_blocks(
    BlockTask task, void* context, Py_ssize_t n_rows, Py_ssize_t n_scores, int threads
) except -1:
    """Run a task on every block of rows, with as many threads as `n_scores` scores are worth."""
    cdef Team team = make_team(threads)
    cdef BlockLoop loop = BlockLoop(task, context, n_rows, count_parts(&team, n_scores))
    with nogil:
        run_tasks(&team, run_part, &loop, loop.parts)
    return raise_failure(&team)


cdef inline void weigh(double* values, const double* weights, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        # A row of weight 0 may have overflowed, and infinity times 0 is NaN.
        values[i] = values[i] * weights[i] if weights[i] > 0 else 0.0
