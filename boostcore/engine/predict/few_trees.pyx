"""Add one round's trees to the scores of a dense table, reading its cells in place.

The predictor first turns a row's values into keys, which pays only if many trees then read them.
Here a block of rows walks down each tree together, so that the loads of different rows overlap, and
each step compares one cell as it is stored.

A step takes no branch. It goes to ``next[sign * value >= bound]``, so NaN always takes the first of
the two. Where missing values go right, the sign is negative and the children are swapped.
"""

cimport numpy as cnp
from libc.math cimport INFINITY, NAN, nextafter
from libc.stdint cimport int32_t, int64_t

from boostcore.engine.base.matrix cimport DENSE, Column, Matrix, MatrixView, dense_column, is_sparse
from boostcore.engine.base.node cimport Node
from boostcore.engine.runtime.intrinsics cimport prefetch
from boostcore.engine.runtime.pointers cimport address, as_doubles, as_int32s, as_int64s
from boostcore.engine.runtime.threads cimport Team, count_tiles, make_team, raise_failure, run_tasks

import numpy as np

cnp.import_array()

ctypedef fused cell_t:
    float
    double

cdef enum:
    LANES = 64  # the rows of a block
    TASK_ROWS = 1024
    STEPS_PER_THREAD = 32768  # enough steps from node to node to pay for waking a thread
    FIRST_PASSES = 8  # after these, and then after every LATER_PASSES, finished rows are dropped
    LATER_PASSES = 3
    NARROW_ROW = 256  # bytes; the next block of such rows is fetched whole
    LINE = 64
    # The predictor is quicker for trees whose depths add up to more than this, and this much more
    # for each feature.
    FREE_STEPS = 16
    STEPS_PER_FEATURE = 2


# A split or a leaf. Both ways from a leaf lead to itself.
cdef struct Step:
    const char* column  # the cell of the first row
    double sign
    double bound
    Step* next[2]
    const double* values
    Py_ssize_t depth  # of the deepest leaf below


cdef struct Job:
    const MatrixView* matrix
    Column first_column
    const Step* steps
    const int64_t* roots
    const int32_t* outputs
    Py_ssize_t n_trees, leaf_width, n_outputs
    double* scores


cdef inline const Step* follow(const Step* step, const cell_t* cell) noexcept nogil:
    return step.next[step.sign * cell[0] >= step.bound]


cdef void walk_block(
    const Job* job, Py_ssize_t tree, Py_ssize_t start, Py_ssize_t count, const cell_t* kind
) noexcept nogil:
    cdef const Step* at[LANES]
    cdef Py_ssize_t[LANES] offsets, rows
    cdef const Step* root = job.steps + job.roots[tree]
    cdef const Step* step
    cdef Py_ssize_t i, value, kept, passes, depth = root.depth, stride = job.first_column.stride
    cdef double* scores = job.scores + job.outputs[tree]
    cdef const char* ahead = job.first_column.data + (start + LANES) * stride
    cdef Py_ssize_t n_ahead = 0
    if tree == 0 and job.matrix.layout == DENSE and sizeof(cell_t) < <size_t> stride <= NARROW_ROW:
        n_ahead = min(<Py_ssize_t> LANES, job.matrix.n_rows - start - LANES) * stride // LINE
    for i in range(count):
        at[i], rows[i], offsets[i] = root, start + i, (start + i) * stride
    passes = min(depth, <Py_ssize_t> FIRST_PASSES)
    while count:
        for _ in range(passes):
            for i in range(count):
                step = at[i]
                at[i] = follow(step, <const cell_t*> (step.column + offsets[i]))
            for _line in range(min(n_ahead, <Py_ssize_t> (LANES // 4))):
                prefetch(ahead)
                ahead, n_ahead = ahead + LINE, n_ahead - 1
        depth -= passes
        if depth == 0 and job.leaf_width == 1:
            for i in range(count):
                scores[rows[i] * job.n_outputs] += at[i].values[0]
            return
        kept = 0
        for i in range(count):
            if at[i].depth == 0:
                for value in range(job.leaf_width):
                    scores[rows[i] * job.n_outputs + value] += at[i].values[value]
            else:
                at[kept], rows[kept], offsets[kept] = at[i], rows[i], offsets[i]
                kept += 1
        count, passes = kept, min(depth, <Py_ssize_t> LATER_PASSES)


cdef void score_rows(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef const Job* job = <const Job*> context
    cdef Py_ssize_t tree, count, start = task * TASK_ROWS
    cdef Py_ssize_t stop = min(start + TASK_ROWS, job.matrix.n_rows)
    while start < stop:
        count = min(stop - start, <Py_ssize_t> LANES)
        for tree in range(job.n_trees):
            if job.first_column.is_double:
                walk_block(job, tree, start, count, <const double*> NULL)
            else:
                walk_block(job, tree, start, count, <const float*> NULL)
        start += count


cdef bint make_step(const Job* job, const Node* node, Step* step, Step* root) noexcept nogil:
    """Fill in a step whose children are done, and tell whether its column is like the first."""
    cdef Column column = dense_column(job.matrix, max(node.feature, 0))
    cdef Step* left = root + node.left
    step.column, step.sign, step.bound, step.depth = column.data, 1.0, NAN, 0
    step.next[0] = step.next[1] = step
    if node.feature >= 0:
        step.depth = 1 + max(left.depth, left[1].depth)
        if not node.missing_goes_left:
            step.sign, step.bound = -1.0, -node.threshold
            step.next[0], step.next[1] = left + 1, left
        else:
            step.next[0], step.next[1] = left, left + 1
            if node.threshold < INFINITY:
                step.bound = nextafter(node.threshold, INFINITY)
    return (
        column.stride == job.first_column.stride and column.is_double == job.first_column.is_double
    )


def add_few_trees(trees not None, Matrix matrix not None, cnp.ndarray scores not None, int threads):
    """Add each row's leaf values to `scores`, rows by outputs, as `Predictor.add_scores` does.

    The trees are trusted to suit the table and the scores. Returns False, and does nothing, for
    work that is the predictor's: many trees, categorical splits, sparse rows, columns of several
    types, or a number that stands for a missing value.
    """
    cdef const MatrixView* view = &matrix.view
    cdef Py_ssize_t most_steps = FREE_STEPS + STEPS_PER_FEATURE * view.n_features
    if is_sparse(view) or view.missing == view.missing or len(trees.categories):
        return False
    if len(trees) > most_steps or view.n_features == 0:
        return False
    if not cnp.PyArray_ISCARRAY(scores):
        raise ValueError("the scores must be contiguous and writable")
    cdef Py_ssize_t tree, node, n_nodes = len(trees.nodes), n_steps = 0
    cdef const Node* nodes = <const Node*> address(trees.nodes, cnp.NPY_VOID, n_nodes)
    values = np.ascontiguousarray(trees.values)
    cdef const double* first_values = as_doubles(values, n_nodes * trees.leaf_width)
    memory = np.empty(n_nodes * sizeof(Step), np.uint8)
    cdef Step* steps = <Step*> address(memory, cnp.NPY_UINT8, memory.size)
    cdef Job job = Job(
        view, dense_column(view, 0), steps, as_int64s(trees.starts, len(trees) + 1),
        as_int32s(trees.outputs, len(trees)), len(trees), trees.leaf_width, scores.shape[1],
        as_doubles(scores, view.n_rows * scores.shape[1]),
    )
    for tree in range(job.n_trees):
        for node in range(job.roots[tree + 1] - 1, job.roots[tree] - 1, -1):
            steps[node].values = first_values + node * job.leaf_width
            if not make_step(&job, nodes + node, steps + node, steps + job.roots[tree]):
                return False
        # Few rows go on to the deepest leaves of a tall tree.
        n_steps += 1 + min(steps[job.roots[tree]].depth, <Py_ssize_t> (FIRST_PASSES + LATER_PASSES))
    if n_steps > most_steps:
        return False
    cdef Team team = make_team(min(threads, view.n_rows * n_steps // STEPS_PER_THREAD))
    with nogil:
        run_tasks(&team, score_rows, &job, count_tiles(view.n_rows, TASK_ROWS))
    raise_failure(&team)
    return True
