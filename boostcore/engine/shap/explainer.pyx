# build: per SIMD level
"""Path-dependent SHAP values and interaction values of trees. `sweep.pxd` has the method.

A task takes 32 rows through all trees in order, one in each lane, so the sums do not depend on the
threads. A few rows, or rows whose block would need too much memory, run the same code in one lane.
"""

cimport numpy as cnp
from libc.stdint cimport uint64_t
from libc.string cimport memset

from boostcore.engine.base.matrix cimport Matrix, MatrixView, is_sparse
from boostcore.engine.predict.packed_nodes cimport PackedView, RowKeys, allocate, count_inputs
from boostcore.engine.predict.row_keys cimport write_dense_row, write_empty_row, write_sparse_row
from boostcore.engine.runtime.pointers cimport as_doubles
from boostcore.engine.runtime.threads cimport (
    Team, count_tiles, keep_going, make_team, raise_failure, run_tasks,
)
from boostcore.engine.shap.plan cimport Plan, PlannedSplit, PlanView
from boostcore.engine.shap.sweep cimport (
    BLOCK_LANES, Frame, Lanes, ManyRows, OneRow, Sweep, pair_number, sweep_pairs, sweep_values,
)

import numpy as np

cnp.import_array()

cdef enum:
    MIN_BLOCK_ROWS = 4  # a block costs about as much as this many single rows
    MAX_BLOCK_BYTES = 64 << 20
    SPLITS_PER_POLL = 2048
    WORK_PER_THREAD = 100000  # rows times splits: enough to pay for waking a thread


# One call of `Explainer.explain`.
cdef struct SweepJob:
    const PackedView* packed
    const PlanView* plan
    const MatrixView* matrix
    Team* team
    Sweep* sweeps  # by thread
    bint pairs  # whether interaction values are wanted
    Py_ssize_t lanes  # the rows in a task
    Py_ssize_t n_outputs
    Py_ssize_t n_totals  # the length of `Sweep.totals` for one lane
    double* results


cdef void read_row(const SweepJob* job, Py_ssize_t row, uint64_t* lane) noexcept nogil:
    cdef RowKeys target = RowKeys(job.packed, lane, job.lanes)
    if is_sparse(job.matrix):
        write_empty_row(target, job.matrix)
        write_sparse_row(target, job.matrix, row, False)
    else:
        write_dense_row(target, job.matrix, row)


cdef void write_values(const SweepJob* job, Py_ssize_t row, const double* lane) noexcept nogil:
    cdef Py_ssize_t n_outputs = job.n_outputs, used, feature, output
    cdef double* results = job.results + row * job.matrix.n_features * n_outputs
    for used in range(job.packed.n_used):
        feature = job.packed.features[used].index
        for output in range(n_outputs):
            results[feature * n_outputs + output] = lane[(used * n_outputs + output) * job.lanes]


cdef void write_pairs(const SweepJob* job, Py_ssize_t row, const double* lane) noexcept nogil:
    """Give each feature half of each of its pairs, and the rest of its value on the diagonal."""
    cdef Py_ssize_t n_outputs = job.n_outputs, n_features = job.matrix.n_features
    cdef Py_ssize_t first, second, output, feature
    cdef double* line
    cdef double total, rest
    for first in range(job.packed.n_used):
        feature = job.packed.features[first].index
        for output in range(n_outputs):
            line = job.results + (row * n_features + feature) * n_features * n_outputs + output
            rest = 0
            for second in range(job.packed.n_used):
                total = lane[(pair_number(first, second) * n_outputs + output) * job.lanes]
                line[job.packed.features[second].index * n_outputs] = total / 2
                rest += total if second == first else -total / 2
            line[feature * n_outputs] = rest


cdef void sweep_trees(Lanes* kind, const SweepJob* job, Sweep* sweep, int thread) noexcept nogil:
    cdef const PlanView* plan = job.plan
    cdef Py_ssize_t tree, start, stop
    for tree in range(job.packed.n_trees):
        sweep.first_output = job.packed.outputs[tree]
        sweep.n_points, sweep.rule = plan.n_points[tree], plan.rules[tree]
        start = plan.starts[tree]
        while start < plan.starts[tree + 1]:
            stop = min(plan.starts[tree + 1], (start // SPLITS_PER_POLL + 1) * SPLITS_PER_POLL)
            if job.pairs:
                sweep_pairs(kind, sweep, plan.splits + start, plan.splits + stop)
            else:
                sweep_values(kind, sweep, plan.splits + start, plan.splits + stop)
            if stop % SPLITS_PER_POLL == 0 and not keep_going(job.team, thread):
                return
            start = stop


cdef void explain_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef const SweepJob* job = <const SweepJob*> context
    cdef Sweep sweep = job.sweeps[thread]
    cdef Py_ssize_t start = task * job.lanes, i
    cdef Py_ssize_t count = min(job.lanes, job.matrix.n_rows - start)
    for i in range(count):
        read_row(job, start + i, sweep.keys + i)
    memset(sweep.totals, 0, job.n_totals * job.lanes * sizeof(double))
    if job.lanes == 1:
        sweep_trees(<OneRow*> NULL, job, &sweep, thread)
    else:
        sweep_trees(<ManyRows*> NULL, job, &sweep, thread)
    for i in range(count):
        if job.pairs:
            write_pairs(job, start + i, sweep.totals + i)
        else:
            write_values(job, start + i, sweep.totals + i)


cdef Py_ssize_t frame_size(const SweepJob* job) noexcept:
    """Return how many numbers a frame holds for each lane."""
    return 3 + job.plan.max_points * (1 + 2 * job.packed.leaf_width)


cdef int prepare_sweep(const SweepJob* job, Sweep* sweep, list buffers) except -1:
    cdef Py_ssize_t n_frames = job.packed.max_depth + 1, n_points = job.plan.max_points
    cdef Py_ssize_t lanes = job.lanes, lane_bytes = lanes * sizeof(double), depth, i
    cdef double* numbers = <double*> allocate(buffers, n_frames * 3 * n_points, sizeof(double))
    cdef double* vectors = <double*> allocate(buffers, n_frames * frame_size(job), lane_bytes)
    cdef Frame* frame
    sweep.packed, sweep.n_outputs = job.packed, job.n_outputs
    sweep.keys = <uint64_t*> allocate(buffers, count_inputs(job.packed) * lanes, sizeof(uint64_t))
    sweep.credits = <double*> allocate(buffers, n_points, lane_bytes)
    sweep.totals = <double*> allocate(buffers, job.n_totals, lane_bytes)
    sweep.frames = <Frame*> allocate(buffers, n_frames, sizeof(Frame))
    for depth in range(n_frames):
        frame = sweep.frames + depth
        frame.known = numbers + depth * 3 * n_points
        frame.weights, frame.slopes = frame.known + n_points, frame.known + 2 * n_points
        frame.deviation = vectors + depth * frame_size(job) * lanes
        frame.one_fractions[0] = frame.deviation + lanes
        frame.one_fractions[1] = frame.deviation + 2 * lanes
        frame.reach = frame.deviation + 3 * lanes
        frame.means[0] = frame.reach + n_points * lanes
        frame.means[1] = frame.means[0] + n_points * job.packed.leaf_width * lanes

    # Frame 0 sends every row left with probability 1, so the root needs no special case.
    cdef PlannedSplit* above_root = <PlannedSplit*> allocate(buffers, 1, sizeof(PlannedSplit))
    above_root.shares[0] = above_root.zero_fraction = 1
    frame = sweep.frames
    frame.split = above_root
    for i in range(lanes):
        frame.one_fractions[0][i] = 1
    for i in range(n_points * lanes):
        frame.reach[i] = 1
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
        cdef SweepJob job
        job.packed, job.plan, job.matrix = &self.plan.packed.view, &self.plan.view, &matrix.view
        job.pairs, job.n_outputs = pairs, self.n_outputs
        job.results = as_doubles(results, results.size)
        cdef Py_ssize_t n_used = job.packed.n_used
        job.n_totals = (pair_number(n_used, 0) if pairs else n_used) * self.n_outputs
        cdef Py_ssize_t lane_size = (
            job.n_totals + count_inputs(job.packed) + (job.packed.max_depth + 1) * frame_size(&job)
        )
        cdef bint fits = lane_size * sizeof(ManyRows) <= MAX_BLOCK_BYTES
        job.lanes = BLOCK_LANES if n_rows >= MIN_BLOCK_ROWS and fits else 1

        cdef Py_ssize_t n_tasks = count_tiles(n_rows, job.lanes)
        cdef double work = <double> n_rows * job.plan.starts[job.packed.n_trees]
        cdef Team team = make_team(<int> min(threads, n_tasks, 1 + work / WORK_PER_THREAD))
        cdef list buffers = []
        job.team, job.sweeps = &team, <Sweep*> allocate(buffers, team.threads, sizeof(Sweep))
        for thread in range(team.threads):
            prepare_sweep(&job, job.sweeps + thread, buffers)
        with nogil:
            run_tasks(&team, explain_task, &job, n_tasks)
        raise_failure(&team)
        return results
