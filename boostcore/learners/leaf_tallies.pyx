"""What each leaf's training rows add up to: their number, and their loss about the leaf's value.

A model needs neither, but scikit-learn's trees report both, and neither follows from a tree whose
rows have weights. One pass streams over the arrays that the builder was given, without a branch on
whether a row counts, which a bootstrap makes random. A task takes one part of the rows of one tree
and has sums of its own. The parts depend on the sizes alone, so the sums do not depend on the
threads. In a small tree neighbouring rows often share a leaf, so they take turns among four lanes
of sums, and none waits for the last one's store.
"""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy, memset

from boostcore.engine.base.exp_log cimport logarithm
from boostcore.engine.base.node cimport Node
from boostcore.engine.runtime.buffers cimport Arena, release_arena, reserve_array
from boostcore.engine.runtime.pointers cimport address, as_bools, as_doubles, as_int32s, as_int64s
from boostcore.engine.runtime.threads cimport (
    Range, Team, make_team, part_range, raise_failure, run_tasks,
)

import numpy as np

from boostcore.engine.base.trees import NODE_DTYPE

cnp.import_array()

cdef enum:
    ROWS_PER_TASK = 1 << 14
    ROWS_PER_NODE = 16  # fewer in a part would make its own sums cost more than the pass
    MOST_PARTS = 64
    LANES = 4
    SMALL_TREE = 256  # nodes

cdef enum Loss:
    NO_LOSS
    SQUARED_ERROR  # of one output
    ANY_LOSS


# One pass. A stride leads from one tree's array to the next, and is 0 where all share one.
cdef struct TallyJob:
    const Node* nodes
    const int64_t* starts
    const double* means  # (nodes, width)
    const int32_t* leaves  # (trees, rows)
    const double* gradients  # (trees, width, rows), or NULL if there are no losses to sum
    const double* hessians
    const uint8_t* active
    Py_ssize_t hessian_stride
    Py_ssize_t active_stride
    Py_ssize_t n_rows
    Py_ssize_t width
    Py_ssize_t parts
    Py_ssize_t lanes  # 1 or LANES
    bint is_poisson
    int32_t* counts  # for each tree in turn: (parts, nodes, lanes)
    double* losses  # the same
    int32_t* leaf_counts  # the results, for the leaves of all trees in order
    double* leaf_losses


cdef inline double row_loss(
    double mass, double weight, double mean, bint is_poisson
) noexcept nogil:
    """Return the weighted loss of a row whose target times its weight is `mass`."""
    cdef double expected = weight * mean
    if is_poisson:
        return mass * logarithm(mass / expected) if mass > 0 and expected > 0 else 0.0
    return (mass - expected) * ((mass - expected) / weight)


cdef inline void tally_rows(
    const TallyJob* job, Py_ssize_t tree, Py_ssize_t part, Loss kind, bint is_weighted,
    bint is_masked,
) noexcept nogil:
    """Sum one part. The last arguments are constants, so each caller gets a loop without them."""
    cdef Py_ssize_t row, output, place, first = job.starts[tree], n_rows = job.n_rows
    cdef Py_ssize_t width = job.width, lanes = job.lanes, size = job.starts[tree + 1] - first
    cdef Range rows = part_range(n_rows, job.parts, part)
    cdef const int32_t* leaves = job.leaves + tree * n_rows
    cdef const double* hessians = job.hessians + tree * job.hessian_stride
    cdef const uint8_t* active = job.active + tree * job.active_stride
    cdef const double* gradients = job.gradients
    cdef const double* means = job.means + first * width
    cdef int32_t* counts = job.counts + (first * job.parts + part * size) * lanes
    cdef double* losses = job.losses + (first * job.parts + part * size) * lanes
    cdef uint32_t leaf, last = size - 1
    cdef bint is_poisson = job.is_poisson
    cdef int is_counted = 1
    cdef double weight = 1.0, loss
    if kind != NO_LOSS:
        gradients += tree * width * n_rows
    memset(counts, 0, size * lanes * sizeof(int32_t))
    memset(losses, 0, size * lanes * sizeof(double))
    for row in range(rows.start, rows.stop):
        leaf = min(<uint32_t> leaves[row], last)
        place = leaf * lanes + (row & (lanes - 1))
        if is_masked:
            is_counted = active[row]
        if is_weighted:
            is_counted = (hessians[row] > 0) & (is_counted if is_masked else 1)
            weight = hessians[row] + (1 - is_counted)
            counts[place] += is_counted
        if kind == NO_LOSS:
            continue
        loss = 0.0
        for output in range(1 if kind == SQUARED_ERROR else width):
            loss += row_loss(
                -gradients[output * n_rows + row] * is_counted,
                weight,
                means[leaf if kind == SQUARED_ERROR else leaf * width + output] * is_counted,
                kind == ANY_LOSS and is_poisson,
            )
        losses[place] += loss


cdef void tally_part(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef const TallyJob* job = <const TallyJob*> context
    cdef Py_ssize_t tree = task // job.parts, part = task % job.parts
    cdef bint is_weighted = job.hessians != NULL, is_masked = job.active != NULL
    if job.gradients == NULL and is_weighted and not is_masked:
        tally_rows(job, tree, part, NO_LOSS, True, False)
    elif job.gradients == NULL:
        tally_rows(job, tree, part, NO_LOSS, is_weighted, is_masked)
    elif job.width > 1 or job.is_poisson:
        tally_rows(job, tree, part, ANY_LOSS, is_weighted, is_masked)
    elif is_masked:
        tally_rows(job, tree, part, SQUARED_ERROR, is_weighted, True)
    elif is_weighted:
        tally_rows(job, tree, part, SQUARED_ERROR, True, False)
    else:
        tally_rows(job, tree, part, SQUARED_ERROR, False, False)


cdef void gather_leaves(void* context, Py_ssize_t tree, int thread) noexcept nogil:
    """Add one tree's parts and lanes in order, for the nodes without children."""
    cdef const TallyJob* job = <const TallyJob*> context
    cdef Py_ssize_t first = job.starts[tree], size = job.starts[tree + 1] - first
    cdef Py_ssize_t node, part, lane, place, lanes = job.lanes, parts = job.parts
    # A tree has one more leaf than it has splits.
    cdef Py_ssize_t leaf = (first + tree) // 2, end = leaf + (size + 1) // 2
    cdef int32_t count
    cdef double loss
    for node in range(size):
        if job.nodes[first + node].left or leaf == end:
            continue
        count, loss = 0, 0.0
        for part in range(parts):
            place = (first * parts + part * size + node) * lanes
            for lane in range(lanes):
                count += job.counts[place + lane]
                loss += job.losses[place + lane]
        if job.hessians == NULL:  # Each row then adds 1 to the cover.
            count = <int32_t> job.nodes[first + node].cover
        job.leaf_counts[leaf], job.leaf_losses[leaf] = count, loss
        leaf += 1


cdef Py_ssize_t stride_of(cnp.ndarray array, Py_ssize_t size):
    return 0 if array is None or cnp.PyArray_SIZE(array) == size else size


cdef const Node* as_nodes(cnp.ndarray nodes) except NULL:
    if nodes.dtype is not NODE_DTYPE and nodes.dtype != NODE_DTYPE:
        raise ValueError("these are not the nodes of trees")
    return <const Node*> address(nodes, cnp.NPY_VOID, len(nodes))


cdef class LeafTallies:
    """The tallies of all the trees of one fit, for one caller at a time.

    They gather in C, since on a small table a new array for each round would slow the fit.

    Parameters
    ----------
    threads : int
        The most that may be used.
    """

    cdef int threads
    cdef TallyJob job
    cdef Arena arena
    cdef int32_t* counts
    cdef double* losses
    cdef Py_ssize_t n_leaves

    def __cinit__(self, int threads):
        self.threads = threads

    def __dealloc__(self):
        release_arena(&self.arena)

    def add(self, trees, leaves, gradients, hessians, active, bint is_poisson=False):
        """Tally trees whose values are the means of their rows.

        The arrays are those of the `TreeBuilder.grow` that returned the trees. The loss is the
        squared error, or half the Poisson deviance. Without ``gradients`` there are no losses.
        """
        cdef TallyJob* job = &self.job
        cdef cnp.ndarray nodes = trees.nodes, starts = trees.starts, values = trees.values
        cdef Py_ssize_t count = len(starts) - 1, n_nodes = len(nodes)
        cdef Py_ssize_t n_rows = leaves.size // max(count, 1), n_sums
        cdef Py_ssize_t n_leaves = self.n_leaves + (n_nodes + count) // 2
        cdef Py_ssize_t part_rows = max(ROWS_PER_TASK, ROWS_PER_NODE * n_nodes // max(count, 1))
        cdef Team team = make_team(min(self.threads, 1 + count * n_rows // (2 * ROWS_PER_TASK)))
        job.n_rows, job.width = n_rows, values.shape[1]
        job.parts, job.is_poisson = max(1, min(n_rows // part_rows, MOST_PARTS)), is_poisson
        job.hessian_stride = stride_of(hessians, n_rows)
        job.active_stride = stride_of(active, n_rows)
        job.lanes = LANES if n_nodes < min(SMALL_TREE, n_rows // ROWS_PER_NODE) * count else 1
        job.nodes, job.starts = as_nodes(nodes), as_int64s(starts, count + 1)
        job.means = as_doubles(values, n_nodes * job.width)
        job.leaves = as_int32s(leaves, count * n_rows)
        job.gradients = as_doubles(gradients, count * job.width * n_rows)
        job.hessians = as_doubles(hessians, count * job.hessian_stride or n_rows)
        job.active = as_bools(active, count * job.active_stride or n_rows)
        self.arena.team, n_sums = &team, job.parts * job.lanes * n_nodes
        reserve_array(&self.arena, &job.counts, n_sums * sizeof(int32_t))
        reserve_array(&self.arena, &job.losses, n_sums * sizeof(double))
        reserve_array(&self.arena, &self.counts, n_leaves * sizeof(int32_t))
        reserve_array(&self.arena, &self.losses, n_leaves * sizeof(double))
        raise_failure(&team)
        job.leaf_counts, job.leaf_losses = self.counts + self.n_leaves, self.losses + self.n_leaves
        with nogil:
            if run_tasks(&team, tally_part, job, count * job.parts):
                team.threads = 1 if n_sums < ROWS_PER_TASK else team.threads
                run_tasks(&team, gather_leaves, job, count)
        raise_failure(&team)
        self.n_leaves = n_leaves

    def totals(self):
        """Return each leaf's number of rows and the sum of their losses, in the order of the nodes.

        The second array is empty if there are no losses.
        """
        cdef Py_ssize_t n_leaves = self.n_leaves
        cdef Py_ssize_t n_losses = 0 if self.job.gradients == NULL else n_leaves
        counts, losses = np.empty(n_leaves, np.int32), np.empty(n_losses)
        if n_leaves:
            memcpy(as_int32s(counts, n_leaves), self.counts, n_leaves * sizeof(int32_t))
            memcpy(as_doubles(losses, n_losses), self.losses, n_losses * sizeof(double))
        return counts, losses
