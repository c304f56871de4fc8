"""What each leaf's training rows add up to: their number, and their loss about the leaf's value.

A model needs neither, but scikit-learn's trees report both. One pass streams over the arrays that
the builder was given, without a branch on whether a row counts, which a bootstrap makes random. A
task takes one part of the rows of one tree and has sums of its own. The parts depend on the sizes
alone, so the sums do not depend on the threads. In a small tree neighbouring rows often share a
leaf, so they take turns among four lanes of sums, and none waits for the last one's store.
"""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from boostcore.engine.base.exp_log cimport logarithm
from boostcore.engine.runtime.pointers cimport as_bools, as_doubles, as_int32s, as_int64s
from boostcore.engine.runtime.threads cimport (
    Range, Team, make_team, part_range, raise_failure, run_tasks,
)

import numpy as np

cnp.import_array()

cdef enum:
    ROWS_PER_TASK = 1 << 14
    ROWS_PER_NODE = 16  # fewer in a part would make its own sums cost more than the pass
    MOST_PARTS = 64
    LANES = 4
    SMALL_TREE = 256  # nodes


# One pass. A stride leads from one tree's array to the next, and is 0 where all share one.
cdef struct TallyJob:
    const int64_t* starts
    const double* means  # (nodes, width)
    const int32_t* leaves  # (trees, rows)
    const double* gradients  # (trees, width, rows), or NULL if there are no losses to sum
    const double* hessians
    const uint8_t* active
    Py_ssize_t hessian_stride
    Py_ssize_t active_stride
    Py_ssize_t n_rows
    Py_ssize_t n_nodes
    Py_ssize_t width
    Py_ssize_t parts
    Py_ssize_t lanes  # 1 or LANES
    bint is_poisson
    int32_t* counts  # (parts, lanes, nodes)
    double* losses  # (parts, lanes, nodes)


cdef inline double row_loss(
    double mass, double weight, double mean, bint is_poisson
) noexcept nogil:
    """Return the weighted loss of a row whose target times its weight is `mass`."""
    cdef double expected = weight * mean
    if is_poisson:
        return mass * logarithm(mass / expected) if mass > 0 and expected > 0 else 0.0
    return (mass - expected) * ((mass - expected) / weight)


cdef inline void tally_rows(
    const TallyJob* job, Py_ssize_t tree, Py_ssize_t part, bint has_losses, bint is_plain
) noexcept nogil:
    """Sum one part. The flags are constants, so each caller gets a loop without their tests.

    `is_plain` stands for the squared error of one output, where all rows count and weigh 1.
    """
    cdef Py_ssize_t row, output, place, first = job.starts[tree], n_rows = job.n_rows
    cdef Py_ssize_t width = job.width, n_nodes = job.n_nodes, lane_mask = job.lanes - 1
    cdef Range rows = part_range(n_rows, job.parts, part)
    cdef const int32_t* leaves = job.leaves + tree * n_rows
    cdef const double* hessians = job.hessians
    cdef const uint8_t* active = job.active
    cdef const double* gradients = job.gradients
    cdef const double* means = job.means + first * width
    cdef int32_t* counts = job.counts + part * job.lanes * n_nodes + first
    cdef double* losses = job.losses + part * job.lanes * n_nodes + first
    cdef uint32_t leaf, last = job.starts[tree + 1] - first - 1
    cdef bint is_poisson = job.is_poisson
    cdef int is_counted
    cdef double weight, loss, error
    if hessians != NULL:
        hessians += tree * job.hessian_stride
    if active != NULL:
        active += tree * job.active_stride
    if has_losses:
        gradients += tree * width * n_rows
    for row in range(rows.start, rows.stop):
        leaf = min(<uint32_t> leaves[row], last)
        place = (row & lane_mask) * n_nodes + leaf
        if is_plain:
            error = gradients[row] + means[leaf]
            counts[place] += 1
            losses[place] += error * error
            continue
        weight = 1.0 if hessians == NULL else hessians[row]
        is_counted = weight > 0
        if active != NULL:
            is_counted &= active[row]
        counts[place] += is_counted
        if not has_losses:
            continue
        weight, loss = weight + (weight == 0), 0.0
        for output in range(width):
            loss += row_loss(
                -gradients[output * n_rows + row] * is_counted,
                weight,
                means[leaf * width + output] * is_counted,
                is_poisson,
            )
        losses[place] += loss


cdef void tally_part(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef const TallyJob* job = <const TallyJob*> context
    cdef Py_ssize_t tree = task // job.parts, part = task % job.parts
    if job.gradients == NULL:
        tally_rows(job, tree, part, False, False)
    elif job.hessians == NULL and job.active == NULL and job.width == 1 and not job.is_poisson:
        tally_rows(job, tree, part, True, True)
    else:
        tally_rows(job, tree, part, True, False)


cdef Py_ssize_t stride_of(array, Py_ssize_t size):
    return 0 if array is None or array.size == size else size


cdef tuple gather_leaves(const TallyJob* job, const int32_t[:] lefts, Py_ssize_t n_leaves):
    """Add the parts and lanes in order, for the nodes without children."""
    leaf_counts, leaf_losses = np.zeros(n_leaves, np.int32), np.zeros(n_leaves)
    cdef int32_t* counts = as_int32s(leaf_counts, n_leaves)
    cdef double* losses = as_doubles(leaf_losses, n_leaves)
    cdef Py_ssize_t node, part, leaf = 0
    for node in range(job.n_nodes):
        if lefts[node] or leaf == n_leaves:
            continue
        for part in range(job.parts * job.lanes):
            counts[leaf] += job.counts[part * job.n_nodes + node]
            if job.gradients != NULL:
                losses[leaf] += job.losses[part * job.n_nodes + node]
        leaf += 1
    return leaf_counts, leaf_losses[: 0 if job.gradients == NULL else n_leaves].copy()


def tally_leaves(trees, leaves, gradients, hessians, active, bint is_poisson, int threads):
    """Return each leaf's number of rows and the sum of their losses, in the order of the nodes.

    The arrays are those of the `TreeBuilder.grow` that returned the trees, whose values must be the
    means of their rows. The loss is the squared error, or half the Poisson deviance. Without
    ``gradients`` there are no losses.
    """
    cdef Py_ssize_t count = len(trees), n_nodes = len(trees.nodes), n_rows = leaves.size // count
    cdef Py_ssize_t part_rows = max(ROWS_PER_TASK, ROWS_PER_NODE * n_nodes // count)
    cdef Team team = make_team(min(threads, 1 + count * n_rows // (2 * ROWS_PER_TASK)))
    cdef TallyJob job
    job.n_rows, job.n_nodes, job.width = n_rows, n_nodes, trees.values.shape[1]
    job.parts, job.is_poisson = max(1, min(n_rows // part_rows, MOST_PARTS)), is_poisson
    job.hessian_stride, job.active_stride = stride_of(hessians, n_rows), stride_of(active, n_rows)
    job.lanes = LANES if n_nodes < SMALL_TREE * count else 1
    counts = np.zeros(job.parts * job.lanes * n_nodes, np.int32)
    losses = np.zeros(len(counts))
    job.starts = as_int64s(trees.starts, count + 1)
    job.means = as_doubles(trees.values, n_nodes * job.width)
    job.leaves = as_int32s(leaves, count * n_rows)
    job.gradients = as_doubles(gradients, count * job.width * n_rows)
    job.hessians = as_doubles(hessians, count * job.hessian_stride or n_rows)
    job.active = as_bools(active, count * job.active_stride or n_rows)
    job.counts, job.losses = as_int32s(counts, counts.size), as_doubles(losses, losses.size)
    with nogil:
        run_tasks(&team, tally_part, &job, count * job.parts)
    raise_failure(&team)
    return gather_leaves(&job, trees.nodes["left"], (n_nodes + count) // 2)
