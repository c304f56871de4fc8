"""What each leaf's training rows add up to: their number, and their loss about the leaf's value.

A model needs neither, but scikit-learn's trees report both. One pass streams over the arrays that
the builder was given, without a branch on whether a row counts, which a bootstrap makes random. A
task takes one part of the rows of one tree and has sums of its own. The parts depend on the sizes
alone, so the sums do not depend on the threads.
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
    bint is_poisson
    int32_t* counts  # (parts, nodes)
    double* losses  # (parts, nodes)


cdef inline double row_loss(
    double mass, double weight, double mean, bint is_poisson
) noexcept nogil:
    """Return the weighted loss of a row whose target times its weight is `mass`."""
    cdef double expected = weight * mean
    if is_poisson:
        return mass * logarithm(mass / expected) if mass > 0 and expected > 0 else 0.0
    return (mass - expected) * ((mass - expected) / weight)


cdef void tally_part(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef const TallyJob* job = <const TallyJob*> context
    cdef Py_ssize_t row, output, tree = task // job.parts, part = task % job.parts
    cdef Py_ssize_t first = job.starts[tree], n_rows = job.n_rows, width = job.width
    cdef Range rows = part_range(n_rows, job.parts, part)
    cdef const int32_t* leaves = job.leaves + tree * n_rows
    cdef const double* hessians = job.hessians
    cdef const uint8_t* active = job.active
    cdef const double* gradients = job.gradients
    cdef const double* means = job.means + first * width
    cdef int32_t* counts = job.counts + part * job.n_nodes + first
    cdef double* losses = job.losses + part * job.n_nodes + first
    cdef uint32_t leaf, last = job.starts[tree + 1] - first - 1
    cdef bint is_poisson = job.is_poisson
    cdef int is_counted
    cdef double weight, loss
    if hessians != NULL:
        hessians += tree * job.hessian_stride
    if active != NULL:
        active += tree * job.active_stride
    if gradients != NULL:
        gradients += tree * width * n_rows
    for row in range(rows.start, rows.stop):
        leaf = min(<uint32_t> leaves[row], last)
        weight = 1.0 if hessians == NULL else hessians[row]
        is_counted = weight > 0
        if active != NULL:
            is_counted &= active[row]
        counts[leaf] += is_counted
        if gradients == NULL:
            continue
        weight, loss = weight + (weight == 0), 0.0
        for output in range(width):
            loss += row_loss(
                -gradients[output * n_rows + row] * is_counted,
                weight,
                means[leaf * width + output] * is_counted,
                is_poisson,
            )
        losses[leaf] += loss


cdef Py_ssize_t stride_of(array, Py_ssize_t size):
    return 0 if array is None or array.size == size else size


cdef tuple gather_leaves(const TallyJob* job, const int32_t[:] lefts, Py_ssize_t n_leaves):
    """Add the parts in order, for the nodes without children."""
    leaf_counts, leaf_losses = np.zeros(n_leaves, np.int32), np.zeros(n_leaves)
    cdef int32_t* counts = as_int32s(leaf_counts, n_leaves)
    cdef double* losses = as_doubles(leaf_losses, n_leaves)
    cdef Py_ssize_t node, part, leaf = 0
    for node in range(job.n_nodes):
        if lefts[node] or leaf == n_leaves:
            continue
        for part in range(job.parts):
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
    counts, losses = np.zeros((job.parts, n_nodes), np.int32), np.zeros((job.parts, n_nodes))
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
