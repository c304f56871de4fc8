# build: per SIMD level
"""SHAP values and interaction values of trees. `sweep.pxd` has the method.

A task takes 32 rows through all trees in order, so the sums do not depend on the threads. A row
that is alone, or whose block would need too much memory, takes the same code with one lane.
"""

cimport numpy as cnp
from libc.stdint cimport uint64_t
from libc.string cimport memset

from boostcore.engine.base.matrix cimport (
    Matrix,
    MatrixView,
    absent_value,
    is_sparse,
    read_value,
    value_at,
)
from boostcore.engine.predict.packed_nodes cimport (
    StepTable,
    allocate,
    category_key,
    count_inputs,
    input_number,
    missing_last,
    number_key,
    source_of_feature,
)
from boostcore.engine.runtime.pointers cimport address
from boostcore.engine.runtime.threads cimport (
    Team,
    count_tiles,
    keep_going,
    make_team,
    raise_failure,
    run_tasks,
)
from boostcore.engine.shap.plan cimport Plan, PlanTable, Visit
from boostcore.engine.shap.sweep cimport (
    BLOCK_LANES,
    Lanes,
    Level,
    OneRow,
    RowBlock,
    Sweep,
    pair_number,
    sweep_pairs,
    sweep_values,
)

import numpy as np

cnp.import_array()

cdef enum:
    MIN_BLOCK_ROWS = 4  # a block costs about as much as this many single rows
    MAX_BLOCK_BYTES = 64 << 20
    VISITS_PER_POLL = 2048
    WORK_PER_THREAD = 100000  # rows times splits: enough to pay for waking a thread


cdef struct Job:
    const StepTable* steps
    const PlanTable* plan
    const MatrixView* matrix
    Team* team
    Sweep* sweeps  # by thread
    bint pairs
    Py_ssize_t lanes
    Py_ssize_t n_outputs
    Py_ssize_t n_totals
    double* results


cdef inline void write_keys(
    const Job* job, uint64_t* lane, Py_ssize_t source, double value
) noexcept nogil:
    cdef bint is_categorical = job.steps.sources[source].is_categorical
    cdef uint64_t key = category_key(value) if is_categorical else number_key(value)
    lane[input_number(source, True) * job.lanes] = key
    lane[input_number(source, False) * job.lanes] = missing_last(key)


cdef void read_row(const Job* job, Py_ssize_t row, uint64_t* lane) noexcept nogil:
    cdef const MatrixView* matrix = job.matrix
    cdef Py_ssize_t source, entry
    if not is_sparse(matrix):
        for source in range(job.steps.n_sources):
            write_keys(job, lane, source, value_at(matrix, row, job.steps.sources[source].feature))
        return
    for source in range(job.steps.n_sources):
        write_keys(job, lane, source, absent_value(matrix))
    for entry in range(matrix.starts[row], matrix.starts[row + 1]):
        source = source_of_feature(job.steps, matrix.indices[entry])
        if source >= 0:
            write_keys(job, lane, source, read_value(matrix.values, entry, matrix.missing))


cdef void write_values(const Job* job, Py_ssize_t row, const double* lane) noexcept nogil:
    cdef Py_ssize_t n_outputs = job.n_outputs, source, output
    cdef double* results = job.results + row * job.matrix.n_features * n_outputs
    for source in range(job.steps.n_sources):
        for output in range(n_outputs):
            results[job.steps.sources[source].feature * n_outputs + output] = lane[
                (source * n_outputs + output) * job.lanes
            ]


cdef void write_pairs(const Job* job, Py_ssize_t row, const double* lane) noexcept nogil:
    """Give each feature half of each of its pairs, and the rest of its value on the diagonal."""
    cdef Py_ssize_t n_outputs = job.n_outputs, n_features = job.matrix.n_features
    cdef Py_ssize_t first, second, output, feature
    cdef double* line
    cdef double total, rest
    for first in range(job.steps.n_sources):
        feature = job.steps.sources[first].feature
        for output in range(n_outputs):
            line = job.results + (row * n_features + feature) * n_features * n_outputs + output
            rest = 0
            for second in range(job.steps.n_sources):
                total = lane[(pair_number(first, second) * n_outputs + output) * job.lanes]
                line[job.steps.sources[second].feature * n_outputs] = total / 2
                rest += total if second == first else -total / 2
            line[feature * n_outputs] = rest


cdef void sweep_trees(Lanes* kind, const Job* job, Sweep* sweep, int thread) noexcept nogil:
    cdef const PlanTable* plan = job.plan
    cdef Py_ssize_t tree, start, stop
    for tree in range(job.steps.n_trees):
        sweep.first_output = job.steps.outputs[tree]
        sweep.n_points, sweep.rule = plan.n_points[tree], plan.rules[tree]
        start = plan.starts[tree]
        while start < plan.starts[tree + 1]:
            stop = min(plan.starts[tree + 1], (start // VISITS_PER_POLL + 1) * VISITS_PER_POLL)
            if job.pairs:
                sweep_pairs(kind, sweep, plan.visits + start, plan.visits + stop)
            else:
                sweep_values(kind, sweep, plan.visits + start, plan.visits + stop)
            if stop % VISITS_PER_POLL == 0 and not keep_going(job.team, thread):
                return
            start = stop


cdef void explain_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef const Job* job = <const Job*> context
    cdef Sweep sweep = job.sweeps[thread]
    cdef Py_ssize_t start = task * job.lanes, i
    cdef Py_ssize_t count = min(job.lanes, job.matrix.n_rows - start)
    for i in range(count):
        read_row(job, start + i, <uint64_t*> sweep.keys + i)
    memset(sweep.totals, 0, job.n_totals * job.lanes * sizeof(double))
    if job.lanes == 1:
        sweep_trees(<OneRow*> NULL, job, &sweep, thread)
    else:
        sweep_trees(<RowBlock*> NULL, job, &sweep, thread)
    for i in range(count):
        if job.pairs:
            write_pairs(job, start + i, sweep.totals + i)
        else:
            write_values(job, start + i, sweep.totals + i)


cdef Py_ssize_t level_size(const Job* job) noexcept:
    """How many numbers a level holds for each lane."""
    return 3 + job.plan.most_points * (1 + 2 * job.steps.leaf_width)


cdef int prepare_sweep(const Job* job, Sweep* sweep, list buffers) except -1:
    cdef Py_ssize_t n_levels = job.plan.most_depth + 1, n_points = job.plan.most_points
    cdef Py_ssize_t lanes = job.lanes, lane_bytes = lanes * sizeof(double), depth, i
    cdef double* numbers = <double*> allocate(buffers, n_levels * 3 * n_points, sizeof(double))
    cdef double* vectors = <double*> allocate(buffers, n_levels * level_size(job), lane_bytes)
    cdef Level* level
    sweep.steps, sweep.n_outputs = job.steps, job.n_outputs
    sweep.keys = <uint64_t*> allocate(buffers, count_inputs(job.steps) * lanes, sizeof(uint64_t))
    sweep.credits = <double*> allocate(buffers, n_points, lane_bytes)
    sweep.totals = <double*> allocate(buffers, job.n_totals, lane_bytes)
    sweep.levels = <Level*> allocate(buffers, n_levels, sizeof(Level))
    for depth in range(n_levels):
        level = sweep.levels + depth
        level.known = numbers + depth * 3 * n_points
        level.weights, level.slopes = level.known + n_points, level.known + 2 * n_points
        level.pull = vectors + depth * level_size(job) * lanes
        level.follows[0], level.follows[1] = level.pull + lanes, level.pull + 2 * lanes
        level.reach = level.pull + 3 * lanes
        level.means[0] = level.reach + n_points * lanes
        level.means[1] = level.means[0] + n_points * job.steps.leaf_width * lanes

    cdef Visit* above_root = <Visit*> allocate(buffers, 1, sizeof(Visit))
    above_root.shares[0] = above_root.kept = 1
    level = sweep.levels
    level.visit = above_root
    for i in range(lanes):
        level.follows[0][i] = 1
    for i in range(n_points * lanes):
        level.reach[i] = 1
    return 0


cdef class Explainer:
    """Trees made ready to explain rows. Any number of threads may share it.

    The parameters are those of `Predictor`.
    """

    cdef Plan plan
    cdef Py_ssize_t n_features, n_outputs

    def __cinit__(self, trees not None, Py_ssize_t n_outputs, category_counts not None):
        self.plan = Plan(trees, n_outputs, category_counts)
        self.n_features, self.n_outputs = len(category_counts), n_outputs

    @property
    def means(self):
        """The cover-weighted mean of the trees' sum, by output."""
        return self.plan.means

    def explain(self, Matrix matrix not None, bint pairs, int threads):
        """Return rows by features by outputs, with the features twice for `pairs`."""
        if matrix.view.n_features != self.n_features:
            raise ValueError(f"the trees need {self.n_features} features, not {matrix.n_features}")
        matrix = matrix.by_rows()
        cdef Py_ssize_t n_rows = matrix.view.n_rows, thread
        results = np.zeros((n_rows, *[self.n_features] * (1 + pairs), self.n_outputs))
        cdef Job job
        job.steps, job.plan, job.matrix = &self.plan.steps.table, &self.plan.table, &matrix.view
        job.pairs, job.n_outputs = pairs, self.n_outputs
        job.results = <double*> address(results, cnp.NPY_FLOAT64, results.size)
        cdef Py_ssize_t n_sources = job.steps.n_sources
        job.n_totals = (pair_number(n_sources, 0) if pairs else n_sources) * self.n_outputs
        cdef Py_ssize_t lane_size = (
            job.n_totals + count_inputs(job.steps) + (job.plan.most_depth + 1) * level_size(&job)
        )
        cdef bint fits = lane_size * sizeof(RowBlock) <= MAX_BLOCK_BYTES
        job.lanes = BLOCK_LANES if n_rows >= MIN_BLOCK_ROWS and fits else 1

        cdef Py_ssize_t n_tasks = count_tiles(n_rows, job.lanes)
        cdef double work = <double> n_rows * job.plan.starts[job.steps.n_trees]
        cdef Team team = make_team(<int> min(threads, n_tasks, 1 + work / WORK_PER_THREAD))
        cdef list buffers = []
        job.team, job.sweeps = &team, <Sweep*> allocate(buffers, team.threads, sizeof(Sweep))
        for thread in range(team.threads):
            prepare_sweep(&job, job.sweeps + thread, buffers)
        with nogil:
            run_tasks(&team, explain_task, &job, n_tasks)
        raise_failure(&team)
        return results
