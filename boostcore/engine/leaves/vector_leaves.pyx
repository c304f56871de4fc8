# build: per SIMD level
"""Trees with a vector in each leaf, which serve many outputs at the price of trees for few.

Splits are chosen on a few random projections of the outputs' gradients (Iosipoi and Vakhrushev,
"SketchBoost", 2022). Each output then takes its own Newton step in every node. Arrays are (outputs,
rows), and every sum has one thread and one order, so the bits do not depend on the threads.
"""

cimport numpy as cnp
from libc.stdint cimport int32_t, uint8_t

from boostcore.engine.base.node cimport Node
from boostcore.engine.runtime.pointers cimport address, as_bools, as_doubles, as_int32s
from boostcore.engine.runtime.threads cimport (
    BLOCK_ROWS, Team, count_parts, count_tiles, make_team, raise_failure, run_tasks,
)
from boostcore.engine.split.gain cimport Penalty, newton_step

import numpy as np

cnp.import_array()


# One call of `mix_outputs`.
cdef struct ProjectionJob:
    Py_ssize_t n_rows
    Py_ssize_t n_outputs
    Py_ssize_t n_mixtures
    const double* factors  # (mixtures, outputs)
    const double* values
    double* mixed  # (mixtures, rows)


cdef void mix_block(void* context, Py_ssize_t block, int thread) noexcept nogil:
    cdef const ProjectionJob* job = <const ProjectionJob*> context
    cdef Py_ssize_t i, output, mixture, start = block * BLOCK_ROWS
    cdef Py_ssize_t count = min(<Py_ssize_t> BLOCK_ROWS, job.n_rows - start)
    cdef const double* values
    cdef double* mixed
    cdef double factor
    for output in range(job.n_outputs):
        values = job.values + output * job.n_rows + start
        for mixture in range(job.n_mixtures):
            mixed = job.mixed + mixture * job.n_rows + start
            factor = job.factors[mixture * job.n_outputs + output]
            for i in range(count):
                mixed[i] += factor * values[i]


def mix_outputs(factors not None, values not None, int threads):
    """Return ``factors @ values``, rounded alike on every machine."""
    cdef ProjectionJob job
    cdef Team team = make_team(threads)
    job.n_outputs, job.n_rows = values.shape
    job.n_mixtures = len(factors)
    mixed = np.zeros((job.n_mixtures, job.n_rows))
    job.factors = as_doubles(factors, job.n_mixtures * job.n_outputs)
    job.values = as_doubles(values, values.size)
    job.mixed = as_doubles(mixed, mixed.size)
    team.threads = min(team.threads, count_parts(&team, values.size // 8))
    with nogil:
        run_tasks(&team, mix_block, &job, count_tiles(job.n_rows, BLOCK_ROWS))
    raise_failure(&team)
    return mixed


# One call of `take_steps`, in which each task takes one output.
cdef struct NewtonJob:
    Py_ssize_t n_rows
    Py_ssize_t n_nodes
    const Node* nodes
    const int32_t* leaves
    const int32_t* buckets  # by row: its leaf if it is active, otherwise a spare one past the nodes
    const double* gradients
    const double* hessians
    double* sums  # (outputs, nodes + 1, 2): of the gradients and of the hessians
    double* values  # (outputs, nodes)
    double* scores
    Penalty penalty
    double rate


cdef void step_output(void* context, Py_ssize_t output, int thread) noexcept nogil:
    cdef const NewtonJob* job = <const NewtonJob*> context
    cdef const double* gradients = job.gradients + output * job.n_rows
    cdef const double* hessians = job.hessians + output * job.n_rows
    cdef const int32_t* buckets = job.buckets
    cdef const int32_t* leaves = job.leaves
    cdef double* sums = job.sums + output * 2 * (job.n_nodes + 1)
    cdef double* values = job.values + output * job.n_nodes
    cdef double* scores = job.scores + output * job.n_rows
    cdef double gradient, hessian
    cdef Py_ssize_t row, node, left, following = buckets[0]
    for row in range(job.n_rows):
        # Read ahead of the store, which the processor might otherwise wait for.
        node, following = following, buckets[row + 1]
        gradient, hessian = sums[2 * node] + gradients[row], sums[2 * node + 1] + hessians[row]
        sums[2 * node], sums[2 * node + 1] = gradient, hessian
    for node in range(job.n_nodes - 1, -1, -1):
        left = job.nodes[node].left
        if left:
            sums[2 * node] = sums[2 * left] + sums[2 * left + 2]
            sums[2 * node + 1] = sums[2 * left + 1] + sums[2 * left + 3]
        values[node] = job.rate * newton_step(sums[2 * node], sums[2 * node + 1], job.penalty)
    for row in range(job.n_rows):
        scores[row] += values[leaves[row]]


def take_steps(
    nodes not None,
    leaves not None,
    active not None,
    gradients not None,
    hessians not None,
    scores not None,
    double rate,
    double l2,
    double max_step,
    int threads,
):
    """Return one tree's values, nodes by outputs, and add them to the scores of all rows.

    ``nodes`` and ``leaves`` are trusted to be what `TreeBuilder.grow` gave. Only the ``active``
    rows count towards the steps.
    """
    cdef NewtonJob job
    cdef Team team = make_team(threads)
    cdef Py_ssize_t row, n_outputs = len(scores)
    job.n_rows, job.n_nodes = scores.shape[1], len(nodes)
    sums, values = np.zeros((n_outputs, job.n_nodes + 1, 2)), np.empty((n_outputs, job.n_nodes))
    buckets = np.zeros(job.n_rows + 1, np.int32)
    cdef int32_t* own_buckets = as_int32s(buckets, buckets.size)
    cdef const uint8_t* counts = as_bools(active, job.n_rows)
    job.nodes = <const Node*> address(nodes, cnp.NPY_VOID, job.n_nodes)
    job.leaves = as_int32s(leaves, job.n_rows)
    job.buckets = own_buckets
    job.gradients = as_doubles(gradients, scores.size)
    job.hessians = as_doubles(hessians, scores.size)
    job.scores = as_doubles(scores, scores.size)
    job.sums = as_doubles(sums, sums.size)
    job.values = as_doubles(values, values.size)
    job.penalty, job.rate = Penalty(0.0, l2, max_step), rate
    team.threads = min(team.threads, count_parts(&team, scores.size // 4))
    with nogil:
        for row in range(job.n_rows):
            own_buckets[row] = job.n_nodes + counts[row] * (job.leaves[row] - job.n_nodes)
        run_tasks(&team, step_output, &job, n_outputs)
    raise_failure(&team)
    return np.ascontiguousarray(values.T)
