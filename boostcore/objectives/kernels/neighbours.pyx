"""What lies around one value in each leaf's sorted rows, found without sorting them.

The line search gives each leaf's percentile as the value of one of its rows. LightGBM interpolates
between that value and a neighbour, so one more pass finds the neighbours and the weight on either
side. The rows are cut into tiles whose size does not depend on the threads. Each tile has a record
for every node, and the records are merged in order, so the sums have the same bits everywhere.
"""

cimport numpy as cnp
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t, uint32_t

from boostcore.engine.runtime.pointers cimport as_bools, as_doubles, as_int32s
from boostcore.engine.runtime.threads cimport Team, count_tiles, make_team, raise_failure, run_tasks

import numpy as np

cnp.import_array()

cdef enum:
    LEAST_TILE_ROWS = 16384
    TILE_ROWS_PER_NODE = 32  # keeps the records far smaller than the rows
    BELOW = 0
    EQUAL = 1
    ABOVE = 2


# One node's rows on each side of its pivot. The fields are those of `SURROUNDINGS`.
cdef struct Surroundings:
    double counts[3]
    double weights[3]
    double nearest[3]  # during the pass that below is negated, so that both sides take a minimum
    double first_weight  # of the first row that equals the pivot


SURROUNDINGS = np.dtype(
    [("counts", "f8", 3), ("weights", "f8", 3), ("nearest", "f8", 3), ("first_weight", "f8")]
)


# One call of `survey`.
cdef struct SurveyJob:
    Py_ssize_t n_rows
    Py_ssize_t n_nodes
    Py_ssize_t tile_rows
    const double* values
    const double* weights
    const double* pivots
    const int32_t* leaves
    const uint8_t* active
    Surroundings* records  # by tile and node


cdef void survey_tile(void* context, Py_ssize_t tile, int thread) noexcept nogil:
    cdef SurveyJob job = (<const SurveyJob*> context)[0]
    cdef Surroundings* records = job.records + tile * job.n_nodes
    cdef Surroundings* record
    cdef Py_ssize_t row, node, side
    cdef double value, weight, outward
    for node in range(job.n_nodes):
        for side in range(3):
            records[node].nearest[side] = INFINITY
    for row in range(tile * job.tile_rows, min((tile + 1) * job.tile_rows, job.n_rows)):
        node = 0 if job.leaves == NULL else <uint32_t> job.leaves[row]
        weight = 1.0 if job.weights == NULL else job.weights[row]
        if node >= job.n_nodes or not weight > 0 or (job.active != NULL and not job.active[row]):
            continue
        # The side indexes the record, since a branch on it would be mispredicted half the time.
        record, value = records + node, job.values[row]
        side = <Py_ssize_t> (value >= job.pivots[node]) + <Py_ssize_t> (value > job.pivots[node])
        if record.counts[EQUAL] == 0:
            record.first_weight = weight
        record.counts[side] += 1.0
        record.weights[side] += weight
        outward = value * <double> (side - EQUAL)
        record.nearest[side] = min(outward, record.nearest[side])


cdef void merge(Surroundings* record, const Surroundings* later) noexcept nogil:
    cdef Py_ssize_t side
    if record.counts[EQUAL] == 0:
        record.first_weight = later.first_weight
    for side in range(3):
        record.counts[side] += later.counts[side]
        record.weights[side] += later.weights[side]
        record.nearest[side] = min(record.nearest[side], later.nearest[side])


def survey(values not None, weights, leaves, active, pivots not None, int threads):
    """Describe each node's rows that lie below, at and above its pivot.

    Parameters
    ----------
    values : ndarray of float64, shape (rows,)
    weights : ndarray of float64, shape (rows,), or None
        A row of weight 0 is absent.
    leaves : ndarray of int32, shape (rows,), or None
        None puts every row in node 0.
    active : ndarray of bool, shape (rows,), or None
        The rows that count.
    pivots : ndarray of float64, shape (nodes,)
    threads : int

    Returns
    -------
    ndarray of shape (nodes,)
        Records whose ``counts``, ``weights`` and ``nearest`` values have an entry for each of the
        three sides, and whose ``first_weight`` is that of the first row at the pivot. Where a side
        has no rows, its nearest value is the pivot.
    """
    cdef SurveyJob job
    cdef Team team
    cdef Py_ssize_t tile, node, side
    cdef Surroundings* record
    job.n_rows, job.n_nodes = len(values), len(pivots)
    job.tile_rows = max(<Py_ssize_t> LEAST_TILE_ROWS, TILE_ROWS_PER_NODE * job.n_nodes)
    cdef Py_ssize_t tiles = max(count_tiles(job.n_rows, job.tile_rows), 1)
    job.values, job.weights = as_doubles(values, job.n_rows), as_doubles(weights, job.n_rows)
    job.leaves, job.active = as_int32s(leaves, job.n_rows), as_bools(active, job.n_rows)
    job.pivots = as_doubles(pivots, job.n_nodes)
    words = np.zeros((tiles, job.n_nodes * sizeof(Surroundings) // sizeof(double)))
    job.records = <Surroundings*> as_doubles(words, words.size)
    team = make_team(min(threads, tiles))
    with nogil:
        run_tasks(&team, survey_tile, &job, tiles)
    raise_failure(&team)
    for node in range(job.n_nodes):
        record = job.records + node
        for tile in range(1, tiles):
            merge(record, record + tile * job.n_nodes)
        record.nearest[BELOW] = -record.nearest[BELOW]
        for side in range(3):
            if side == EQUAL or record.counts[side] == 0:
                record.nearest[side] = job.pivots[node]
    return words[0].view(SURROUNDINGS)
