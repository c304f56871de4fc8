# build: per SIMD level
"""The log loss of several classes under trees that all of them share, with a vector in each leaf.

A tree's splits are chosen on a random mixture of the classes' gradients (Iosipoi and Vakhrushev,
"SketchBoost", 2022). Each class then takes its own Newton step in every node.

A round reads every class of every training row twice, so such a row keeps as little as it can: no
scores, gradients or hessians, but only its odds, which are its probabilities times a common factor.
They are float32, side by side, and padded with zeros to whole vectors. A tree multiplies them by
the exponentials of its leaf's values, so there is no exponential for each row. The odds of a row's
own class are kept apart and have a zero in their place. The rest then add up to its error with full
precision, however small that is. Held-out rows keep float64 scores, as the model will give them.

Sums over classes have a fixed number of lanes, and sums over rows are taken in float64, in chunks
whose size depends on the tree alone. So the bits depend on neither threads nor the SIMD level.
"""

cimport cython
cimport numpy as cnp
from libc.float cimport DBL_MIN
from libc.math cimport sqrt
from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from boostcore.engine.base.exp_log cimport exponential
from boostcore.engine.base.node cimport Node
from boostcore.engine.base.sampling cimport uniform_draw
from boostcore.engine.runtime.intrinsics cimport prefetch
from boostcore.engine.runtime.pointers cimport address, as_bools, as_doubles, as_int32s
from boostcore.engine.runtime.threads cimport (
    Range, Team, count_tiles, make_team, raise_failure, run_tasks,
)

import numpy as np

from boostcore.objectives.kernels.gradients import exp, log

cdef extern from "odds.h" nogil:
    void multiply_odds(
        float* odds, const float* multipliers, const float* factors, Py_ssize_t width, float scale,
        float least, float* sums
    )

cnp.import_array()

cdef enum:
    LANES = 8
    TASK_CELLS = 1 << 15  # the classes times the rows that are worth a task
    NODE_ROWS = 32  # a chunk has so many rows for each node, so that merging its sums costs little
    READ_AHEAD = 512  # odds
    ROW_BATCH = 64  # rows whose divisions are done together, so that none waits for another

# The least odds of a class. Their square is still a normal float32, which keeps arithmetic fast.
cdef float LEAST_ODDS = 1e-15


# The rows of one booster, and the tree that they are taking.
cdef struct SoftmaxJob:
    Py_ssize_t n_training
    Py_ssize_t n_held_out
    Py_ssize_t n_classes
    Py_ssize_t width  # the classes, padded to whole vectors
    const int32_t* labels
    const double* weights
    float* odds  # (training rows, width)
    double* own_odds
    double* other_odds  # each row's sum of `odds`
    double* scales  # what turns a row's odds into probabilities
    double* held_out_scores  # (classes, held-out rows)
    float* factors  # (width,): the mixture
    double* gradients  # of the mixture
    double* hessians
    # The tree.
    Py_ssize_t n_nodes
    const Node* nodes
    const int32_t* leaves
    const uint8_t* active
    Py_ssize_t chunk_rows
    Py_ssize_t n_chunks
    Py_ssize_t n_slices  # of the classes
    double* sums  # (chunks, nodes, 2, width): of the gradients and of the hessians
    double* values  # (nodes, classes)
    float* multipliers  # (nodes, width): the exponentials of the leaves' values
    Py_ssize_t multiplier_stride  # 0 where all rows take the first line
    double rate
    double l2
    double max_step


cdef inline Py_ssize_t task_rows(const SoftmaxJob* job) noexcept nogil:
    return count_tiles(TASK_CELLS // job.width + 1, ROW_BATCH) * ROW_BATCH


cdef inline Range tile(Py_ssize_t count, Py_ssize_t size, Py_ssize_t number) noexcept nogil:
    return Range(number * size, min((number + 1) * size, count))


cdef inline Range class_slice(const SoftmaxJob* job, Py_ssize_t number) noexcept nogil:
    cdef Py_ssize_t vectors = job.width // LANES
    return Range(
        vectors * number // job.n_slices * LANES, vectors * (number + 1) // job.n_slices * LANES
    )


cdef void mix_batch(SoftmaxJob job, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
    """Give some rows their last tree, and fill in their derivatives."""
    cdef float sums[ROW_BATCH][4]
    cdef double own_multipliers[ROW_BATCH]
    cdef double own_factors[ROW_BATCH]
    cdef const float* multipliers
    cdef double own, others, scale, pairs
    cdef Py_ssize_t i, row
    for i in range(count):
        row = start + i
        multipliers = job.multipliers + job.leaves[row] * job.multiplier_stride
        own_multipliers[i] = multipliers[job.labels[row]]
        own_factors[i] = job.factors[job.labels[row]]
        multiply_odds(
            job.odds + row * job.width, multipliers, job.factors, job.width,
            <float> job.scales[row], LEAST_ODDS, sums[i],
        )
    for i in range(count):
        row = start + i
        own = max(job.own_odds[row] * job.scales[row] * own_multipliers[i], <double> LEAST_ODDS)
        others = sums[i][0]
        scale = 1.0 / (own + others)
        job.own_odds[row], job.other_odds[row], job.scales[row] = own, others, scale
        job.gradients[row] = (sums[i][1] - others * own_factors[i]) * scale * job.weights[row]
        # The sum of p (1 - p) is that of the products of any two different probabilities.
        pairs = max(others * others - sums[i][2], 0.0) + 2.0 * own * others
        job.hessians[row] = pairs * scale * scale * job.weights[row]


cdef void mix_rows(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef const SoftmaxJob* job = <const SoftmaxJob*> context
    cdef Range rows = tile(job.n_training, task_rows(job), task)
    while rows.start < rows.stop:
        mix_batch(job[0], rows.start, min(<Py_ssize_t> ROW_BATCH, rows.stop - rows.start))
        rows.start += ROW_BATCH


cdef void sum_chunk(void* context, Py_ssize_t task, int thread) noexcept nogil:
    """Add up the derivatives of one slice of the classes, by leaf, over one chunk of the rows."""
    cdef SoftmaxJob job = (<const SoftmaxJob*> context)[0]
    cdef Py_ssize_t chunk = task // job.n_slices, width = job.width
    cdef Range rows = tile(job.n_training, job.chunk_rows, chunk)
    cdef Range classes = class_slice(&job, task % job.n_slices)
    cdef double* sums = job.sums + chunk * job.n_nodes * 2 * width
    cdef double gradients[LANES]
    cdef double hessians[LANES]
    cdef double* leaf
    cdef const float* odds
    cdef double scale, weight, share, error
    cdef Py_ssize_t ahead = count_tiles(READ_AHEAD, width) * width
    cdef Py_ssize_t line, row, vector, first, lane, label
    for line in range(2 * job.n_nodes):
        if not job.nodes[line // 2].left:
            memset(sums + line * width + classes.start, 0, (classes.stop - classes.start) * 8)
    for row in range(rows.start, rows.stop):
        if not job.active[row]:
            continue
        leaf, odds = sums + job.leaves[row] * 2 * width, job.odds + row * width
        scale, weight, label = job.scales[row], job.weights[row], job.labels[row]
        for vector in range(classes.start // LANES, classes.stop // LANES):
            first = vector * LANES
            prefetch(odds + first + ahead)
            for lane in range(LANES):
                share = odds[first + lane] * scale
                gradients[lane] = leaf[first + lane] + weight * share
                hessians[lane] = leaf[width + first + lane] + weight * share * (1.0 - share)
            memcpy(leaf + first, gradients, sizeof(gradients))
            memcpy(leaf + width + first, hessians, sizeof(hessians))
        if classes.start <= label < classes.stop:
            error = weight * job.other_odds[row] * scale
            leaf[label] -= error
            leaf[width + label] += error * job.own_odds[row] * scale


cdef void step_slice(void* context, Py_ssize_t task, int thread) noexcept nogil:
    """Merge the chunks' sums into the first, and take the steps of one slice of the classes."""
    cdef SoftmaxJob job = (<const SoftmaxJob*> context)[0]
    cdef Range classes = class_slice(&job, task)
    cdef Py_ssize_t width = job.width, stop = min(classes.stop, job.n_classes)
    cdef Py_ssize_t node, left, chunk, k
    cdef double* sums
    cdef double* values
    cdef const double* other
    cdef float* multipliers
    cdef double step
    for node in range(job.n_nodes - 1, -1, -1):
        sums, left = job.sums + node * 2 * width, job.nodes[node].left
        if left:
            other = job.sums + left * 2 * width
            for k in range(classes.start, stop):
                sums[k] = other[k] + other[2 * width + k]
            for k in range(width + classes.start, width + stop):
                sums[k] = other[k] + other[2 * width + k]
        else:
            for chunk in range(1, job.n_chunks):
                other = sums + chunk * job.n_nodes * 2 * width
                for k in range(classes.start, classes.stop):
                    sums[k] += other[k]
                for k in range(width + classes.start, width + classes.stop):
                    sums[k] += other[k]
        values = job.values + node * job.n_classes
        for k in range(classes.start, stop):
            step = (0.0 - sums[k]) / max(sums[width + k] + job.l2, DBL_MIN)
            values[k] = job.rate * min(max(step, -job.max_step), job.max_step)
        if not left:
            multipliers = job.multipliers + node * width
            for k in range(classes.start, stop):
                multipliers[k] = <float> exponential(values[k])


cdef void score_held_out(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef SoftmaxJob job = (<const SoftmaxJob*> context)[0]
    cdef Py_ssize_t row, k, n_tiles = count_tiles(job.n_held_out, TASK_CELLS // LANES)
    cdef Range rows = tile(job.n_held_out, TASK_CELLS // LANES, task % n_tiles)
    cdef Range classes = tile(job.n_classes, LANES, task // n_tiles)
    cdef const int32_t* leaves = job.leaves + job.n_training
    cdef const double* values
    for row in range(rows.start, rows.stop):
        values = job.values + leaves[row] * job.n_classes
        for k in range(classes.start, classes.stop):
            job.held_out_scores[k * job.n_held_out + row] += values[k]


cdef void draw_mixture(float* factors, Py_ssize_t count, uint64_t key) noexcept nogil:
    """Draw factors with a mean of 0 and a variance of 1."""
    cdef double mean = 0.0, variance = 0.0, departure
    cdef Py_ssize_t k
    for k in range(count):
        mean += uniform_draw(key, k) / count
    for k in range(count):
        departure = uniform_draw(key, k) - mean
        variance += departure * departure / count
    for k in range(count):
        factors[k] = <float> ((uniform_draw(key, k) - mean) / sqrt(variance))


cdef inline float* as_floats(cnp.ndarray array) except? NULL:
    return <float*> address(array, cnp.NPY_FLOAT32, array.size)


@cython.auto_pickle(False)
cdef class SharedSoftmax:
    """Training rows and then held-out ones, for which `mix` and `step` are called in turn.

    Parameters
    ----------
    start : ndarray of shape (classes, rows) or (classes, 1)
        The scores before the first tree.
    labels, weights : ndarray of int32, and of float64
        Those of the training rows.
    n_rows : int
    rate, l2, max_step : float
        The factor on a step, what is added to its hessian, and its greatest size before the rate.

    Attributes
    ----------
    leaves : ndarray of int32, shape (rows,)
        Where `TreeBuilder.grow` is to write each row's leaf.
    held_out_scores : ndarray of shape (classes, held-out rows)
    factors : ndarray of float32
        The last mixture, padded with zeros.
    """

    cdef readonly object leaves, held_out_scores, factors
    cdef object labels, weights, odds, row_sums, derivatives, multipliers
    cdef SoftmaxJob job

    def __cinit__(
        self,
        start not None,
        labels not None,
        weights not None,
        Py_ssize_t n_rows,
        double rate,
        double l2,
        double max_step,
    ):
        cdef SoftmaxJob* job = &self.job
        cdef Py_ssize_t n_training = len(labels), n_classes = len(start)
        if labels.min() < 0 or labels.max() >= n_classes:
            raise ValueError("a label is not one of the classes")
        job.n_training, job.n_held_out, job.n_classes = n_training, n_rows - n_training, n_classes
        job.width = count_tiles(n_classes, LANES) * LANES
        job.rate, job.l2, job.max_step = rate, l2, max_step
        self.held_out_scores = np.broadcast_to(start, (n_classes, n_rows))[:, n_training:].copy()
        self.labels, self.weights = labels.copy(), weights
        self.odds = np.zeros((n_training, job.width), np.float32)
        start = start[:, :n_training]
        self.odds[:, :n_classes] = np.maximum(exp(start - start.max(axis=0)), LEAST_ODDS).T
        self.row_sums = np.ones((3, n_training))
        self.row_sums[0] = self.odds[np.arange(n_training), labels]
        self.odds[np.arange(n_training), labels] = 0
        self.derivatives = tuple(np.zeros((2, n_rows)))
        self.leaves = np.zeros(n_rows, np.int32)
        self.factors = np.zeros(job.width, np.float32)
        job.labels, job.leaves = as_int32s(self.labels, n_training), as_int32s(self.leaves, n_rows)
        job.weights = as_doubles(weights, n_training)
        job.odds, job.factors = as_floats(self.odds), as_floats(self.factors)
        job.own_odds = as_doubles(self.row_sums, 3 * n_training)
        job.other_odds, job.scales = job.own_odds + n_training, job.own_odds + 2 * n_training
        job.held_out_scores = as_doubles(self.held_out_scores, n_classes * job.n_held_out)
        job.gradients = as_doubles(self.derivatives[0], n_rows)
        job.hessians = as_doubles(self.derivatives[1], n_rows)
        self.multipliers = np.ones((1, job.width), np.float32)
        job.multipliers = as_floats(self.multipliers)

    def mix(self, uint64_t key, int threads):
        """Return the gradients of a random mixture of the classes, and the sums of their hessians.

        Both are 0 for held-out rows, and the next call overwrites them.
        """
        cdef SoftmaxJob* job = &self.job
        cdef Team team = self.team(threads)
        cdef Py_ssize_t k
        with nogil:
            draw_mixture(job.factors, job.n_classes, key)
            run_tasks(&team, mix_rows, job, count_tiles(job.n_training, task_rows(job)))
            job.multiplier_stride = 0
            for k in range(job.width):
                job.multipliers[k] = 1
        raise_failure(&team)
        return self.derivatives

    def step(self, nodes not None, active not None, int threads):
        """Return the values of a tree, nodes by classes, and add them to all rows.

        ``nodes`` and `leaves` are trusted to be what `TreeBuilder.grow` gave. Only the ``active``
        rows count towards the steps.
        """
        cdef SoftmaxJob* job = &self.job
        cdef Team team = self.team(threads)
        cdef Py_ssize_t vectors = job.width // LANES
        job.n_nodes = len(nodes)
        job.nodes = <const Node*> address(nodes, cnp.NPY_VOID, job.n_nodes)
        job.active = as_bools(active, job.n_training + job.n_held_out)
        job.chunk_rows = max(task_rows(job), NODE_ROWS * job.n_nodes)
        job.n_chunks = count_tiles(job.n_training, job.chunk_rows)
        sums = np.empty((job.n_chunks, job.n_nodes, 2, job.width))
        values = np.empty((job.n_nodes, job.n_classes))
        if len(self.multipliers) < job.n_nodes:
            self.multipliers = np.ones((job.n_nodes, job.width), np.float32)
        job.sums, job.values = as_doubles(sums, sums.size), as_doubles(values, values.size)
        job.multipliers, job.multiplier_stride = as_floats(self.multipliers), job.width
        with nogil:
            # Whole rows are read fastest, so the classes are cut only where chunks are too few.
            job.n_slices = min(count_tiles(team.threads, job.n_chunks), vectors)
            run_tasks(&team, sum_chunk, job, job.n_chunks * job.n_slices)
            job.n_slices = min(team.threads, vectors)
            run_tasks(&team, step_slice, job, job.n_slices)
            run_tasks(
                &team, score_held_out, job,
                vectors * count_tiles(job.n_held_out, TASK_CELLS // LANES),
            )
        raise_failure(&team)
        return values

    def training_scores(self):
        """Return the scores, classes by training rows, each row's less a constant of its own."""
        self.mix(0, 1)
        odds = self.odds[:, : self.job.n_classes].T.astype(np.float64)
        odds[self.labels, np.arange(self.job.n_training)] = self.row_sums[0]
        return log(odds)

    cdef Team team(self, int threads) noexcept:
        return make_team(min(threads, self.job.n_training * self.job.width // TASK_CELLS))
