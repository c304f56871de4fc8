# build: per SIMD level
"""Stochastic gradient descent for smooth terms whose units learn their angles.

The values of a term are the sum of a straight line through its knots and a small bend at each knot.
They are stored added up, and a step moves them as it would move those parts. So a column acts
linearly unless the rows insist. Steps are divided by the gradients' running size, and the result
is a running average of the weights (Polyak and Juditsky, "Acceleration of Stochastic Approximation
by Averaging", 1992).

A step has three passes. The first, by rows, gives each row of the batch a line of gradients. The
second, by terms, adds those lines to the knots in the order of the rows, and the third moves the
weights. So no sum depends on the number of threads.
"""

cimport cython
cimport numpy as cnp
from libc.math cimport sqrt
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from boostcore.engine.runtime.intrinsics cimport prefetch
from boostcore.engine.runtime.pointers cimport address, as_doubles, as_int64s
from boostcore.engine.runtime.threads cimport (
    Range, Team, count_tiles, make_team, raise_failure, run_tasks
)
from boostcore.engine.smooth.families cimport Family, differentiate
from boostcore.engine.smooth.network cimport (
    VECTOR, Block, Network, add_line, backward, forward, spread
)
from boostcore.engine.smooth.sines cimport unaliased_floats

import numpy as np

cnp.import_array()

cdef enum:
    ROWS_AHEAD = 16  # Rows come in a random order, so each is fetched that much earlier.
    TASK_ROWS = 64
    TASK_TERMS = 4  # the most whose gradients stay in the first-level cache


# The parts that have a rate and a running size of their own.
cdef enum:
    ANGLES = 0
    OUTPUTS = 1
    PHASES = 2
    INTERCEPTS = 3
    AMPLITUDES = 4
    N_PARTS = 5


cdef struct Rows:
    Family family
    const float* places
    const double* targets
    const double* weights
    const double* offsets


# How the gradients become steps.
cdef struct Steps:
    const float* positions  # by knot, on the term's straight line
    const float* bends  # the squared size of a knot's own part: in units, and then in outputs
    const float* usage  # the mean share of a row that a knot has
    float* slopes  # a line for every term: the gradient of its straight line
    float* drifts  # a line for every term: how far a step would move its mean
    float* squares  # a line for every term: the squared size of its gradients
    float* line  # of rates
    double rates[N_PARTS]
    double sizes[N_PARTS]
    double decay
    double pace
    Py_ssize_t count


# The rows of a step, or those of a prediction.
cdef struct Batch:
    const Network* net
    const Rows* rows
    Steps* steps
    const int64_t* numbers
    Py_ssize_t n_left  # of the numbers, with those of later batches
    Block block  # What a step's second pass does not need is in the scratch.
    float* scratch  # of each thread
    float* totals  # for each task of rows, the gradients of the phases and the amplitudes
    Py_ssize_t task_terms


cdef inline Py_ssize_t scratch_size(const Network* net) noexcept nogil:
    """Count the floats of a task's block, and of one row's derivatives."""
    return TASK_ROWS * (3 * net.width + net.n_terms + 2 * net.n_outputs) + 4 * net.width


cdef inline Block scratch_block(const Batch* batch, Py_ssize_t first, int thread) noexcept nogil:
    """Return room for the rows of the task that starts at this one."""
    cdef Py_ssize_t size = TASK_ROWS * batch.net.width
    cdef Block block
    block.n_rows = min(batch.block.n_rows - first, TASK_ROWS)
    block.sums = batch.scratch + thread * scratch_size(batch.net)
    block.sines, block.cosines = block.sums + size, block.sums + 2 * size
    block.places = block.sums + 3 * size
    block.scores = <double*> (block.places + TASK_ROWS * batch.net.n_terms)
    return block


cdef inline void read_places(const Batch* batch, Py_ssize_t first, Block* block) noexcept nogil:
    cdef Py_ssize_t row, ahead, term, n_terms = batch.net.n_terms
    cdef const float* cells
    for row in range(block.n_rows):
        ahead = batch.numbers[min(first + row + ROWS_AHEAD, batch.n_left - 1)]
        cells = batch.rows.places + ahead * n_terms
        for term in range((n_terms - 1) // VECTOR + 2):
            prefetch(cells + min(term * VECTOR, n_terms - 1))
        cells = batch.rows.places + batch.numbers[first + row] * n_terms
        memcpy(block.places + row * n_terms, cells, n_terms * sizeof(float))


cdef void predict_rows(void* context, Py_ssize_t index, int thread) noexcept nogil:
    cdef const Batch* batch = <const Batch*> context
    cdef Py_ssize_t first = index * TASK_ROWS
    cdef Block block = scratch_block(batch, first, thread)
    block.scores = batch.block.scores + first * batch.net.n_outputs
    read_places(batch, first, &block)
    forward(batch.net, batch.net.averages, &block)


cdef void differentiate_rows(void* context, Py_ssize_t index, int thread) noexcept nogil:
    cdef const Batch* batch = <const Batch*> context
    cdef const Network* net = batch.net
    cdef const Rows* rows = batch.rows
    cdef Py_ssize_t place, row, i, first = index * TASK_ROWS
    cdef Py_ssize_t n_outputs = net.n_outputs, width = net.width
    cdef Block block = scratch_block(batch, first, thread)
    cdef double* gradients = block.scores + TASK_ROWS * n_outputs
    cdef double* hessians = gradients + n_outputs
    block.places = batch.block.places + first * net.n_terms
    block.sums = batch.block.sums + first * width
    read_places(batch, first, &block)
    for place in range(block.n_rows):
        row = batch.numbers[first + place]
        prefetch(rows.targets + row)
        prefetch(rows.weights + row)
        prefetch(rows.offsets + row * n_outputs)
    forward(net, net.weights, &block)
    for place in range(block.n_rows):
        row, scores = batch.numbers[first + place], block.scores + place * n_outputs
        for i in range(n_outputs):
            scores[i] += rows.offsets[row * n_outputs + i]
        differentiate(rows.family, rows.targets[row], scores, n_outputs, gradients, hessians)
        for i in range(n_outputs):
            scores[i] = rows.weights[row] * gradients[i]
    backward(net, &block, batch.totals + index * (1 + n_outputs) * width)


cdef inline void measure_knot(
    const Network* net,
    const Steps* steps,
    Py_ssize_t knot,
    unaliased_floats gradients,
    unaliased_floats slopes,
    unaliased_floats drifts,
    unaliased_floats squares,
) noexcept nogil:
    """Turn a knot's gradients into the step of its own part, with the column centred."""
    cdef const float* totals = net.gradients + net.n_knots * net.width
    cdef float usage = steps.usage[knot], position = steps.positions[knot], centred
    cdef float in_units = steps.bends[knot], in_outputs = steps.bends[net.n_knots + knot]
    cdef int i, n_units = net.n_units
    for i in range(<int> net.width):
        centred = gradients[i] - usage * totals[i]
        gradients[i] = (in_units if i < n_units else in_outputs) * centred
        slopes[i] += position * centred
        drifts[i] += usage * gradients[i]
        squares[i] += centred * gradients[i]


cdef inline void measure_term(
    const Network* net, const Steps* steps, Py_ssize_t term
) noexcept nogil:
    cdef Py_ssize_t knot, i, width = net.width
    cdef float* slopes = steps.slopes + term * width
    cdef float* drifts = steps.drifts + term * width
    cdef float* squares = steps.squares + term * width
    for i in range(width):
        slopes[i] = drifts[i] = squares[i] = 0
    for knot in range(net.starts[term], net.starts[term + 1]):
        measure_knot(net, steps, knot, net.gradients + knot * width, slopes, drifts, squares)
    for i in range(width):
        squares[i] += slopes[i] * slopes[i]


cdef inline Range terms_of(const Batch* batch, Py_ssize_t index) noexcept nogil:
    cdef Py_ssize_t first = index * batch.task_terms
    return Range(first, min(first + batch.task_terms, batch.net.n_terms))


cdef void measure_terms(void* context, Py_ssize_t index, int thread) noexcept nogil:
    cdef const Batch* batch = <const Batch*> context
    cdef Range terms = terms_of(batch, index)
    cdef Py_ssize_t term
    spread(batch.net, &batch.block, terms)
    for term in range(terms.start, terms.stop):
        measure_term(batch.net, batch.steps, term)


cdef inline float rate_of(Steps* steps, int part, double mean_square) noexcept nogil:
    steps.sizes[part] += max(0.02, 1.0 / steps.count) * (mean_square - steps.sizes[part])
    return <float> (steps.pace * steps.rates[part] / (sqrt(steps.sizes[part]) + 1e-12))


cdef inline void set_rates(
    const Network* net, Steps* steps, float for_units, float for_outputs
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(net.width):
        steps.line[i] = for_units if i < net.n_units else for_outputs


cdef inline double square_sum(const float* values, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    cdef double total = 0
    for i in range(count):
        total += <double> values[i] * values[i]
    return total


cdef inline void move_line(
    const Network* net, const Steps* steps, Py_ssize_t number, double decay
) noexcept nogil:
    cdef unaliased_floats weights = net.weights + number * net.width
    cdef unaliased_floats gradients = net.gradients + number * net.width
    cdef unaliased_floats averages = net.averages + number * net.width
    cdef const float* rates = steps.line
    cdef float kept = <float> (1 - steps.pace * decay), recent = <float> min(4.0 / steps.count, 1.0)
    cdef Py_ssize_t i
    for i in range(net.width):
        weights[i] = kept * weights[i] - rates[i] * gradients[i]
        averages[i] += recent * (weights[i] - averages[i])
        gradients[i] = 0


cdef void move_phases_and_amplitudes(const Network* net, Steps* steps) noexcept nogil:
    cdef Py_ssize_t i, n_units = net.n_units, n_outputs = net.n_outputs
    cdef const float* own = net.gradients + net.n_knots * net.width
    cdef float phases = rate_of(steps, PHASES, square_sum(own, n_units) / n_units)
    cdef double size = square_sum(own + n_units, n_outputs) / n_outputs
    set_rates(net, steps, phases, rate_of(steps, INTERCEPTS, size))
    move_line(net, steps, net.n_knots, 0)
    size = square_sum(own + net.width, n_outputs * net.width) / (n_outputs * n_units)
    set_rates(net, steps, rate_of(steps, AMPLITUDES, size), 0)
    for i in range(n_outputs):
        move_line(net, steps, net.n_knots + 1 + i, steps.decay)


cdef void set_rates_of_terms(const Network* net, Steps* steps) noexcept nogil:
    cdef Py_ssize_t i
    cdef double of_units = 0, of_outputs = 0
    for i in range(1, net.n_terms):
        add_line(steps.squares, steps.squares + i * net.width, 1, net.width)
    for i in range(net.n_units):
        of_units += steps.squares[i]
    for i in range(net.n_units, net.width):
        of_outputs += steps.squares[i]
    cdef float angles = rate_of(steps, ANGLES, of_units / (net.n_knots * net.n_units))
    cdef float outputs = rate_of(steps, OUTPUTS, of_outputs / (net.n_knots * net.n_outputs))
    set_rates(net, steps, angles, outputs)


cdef void move_terms(void* context, Py_ssize_t index, int thread) noexcept nogil:
    cdef const Batch* batch = <const Batch*> context
    cdef const Network* net = batch.net
    cdef const Steps* steps = batch.steps
    cdef Py_ssize_t term, knot, width = net.width
    cdef Range terms = terms_of(batch, index)
    for term in range(terms.start, terms.stop):
        for knot in range(net.starts[term], net.starts[term + 1]):
            own = net.gradients + knot * width
            add_line(own, steps.slopes + term * width, steps.positions[knot], width)
            add_line(own, steps.drifts + term * width, -1, width)
            move_line(net, steps, knot, steps.decay)


cdef bint take_step(Team* team, Batch* batch) noexcept nogil:
    cdef const Network* net = batch.net
    cdef Py_ssize_t i, of_rows = count_tiles(batch.block.n_rows, TASK_ROWS)
    cdef Py_ssize_t of_terms = count_tiles(net.n_terms, batch.task_terms)
    run_tasks(team, differentiate_rows, batch, of_rows)
    cdef float* totals = net.gradients + net.n_knots * net.width
    cdef Py_ssize_t size = (1 + net.n_outputs) * net.width
    for i in range(of_rows):
        add_line(totals, batch.totals + i * size, 1, size)
    run_tasks(team, measure_terms, batch, of_terms)
    batch.steps.count += 1
    move_phases_and_amplitudes(net, batch.steps)
    set_rates_of_terms(net, batch.steps)
    return run_tasks(team, move_terms, batch, of_terms)


cdef inline float* as_floats(array, Py_ssize_t size) except? NULL:
    return <float*> address(array, cnp.NPY_FLOAT32, size)


def line_width(Py_ssize_t n_units, Py_ssize_t n_outputs):
    """Return the length of a line of weights that has about so many units."""
    return (n_units + n_outputs + VECTOR // 2) // VECTOR * VECTOR


cdef float* aligned_floats(Py_ssize_t count, list owners) except NULL:
    """Return zeros that start a line of the cache, and last as long as the list."""
    room = np.zeros(count + VECTOR, np.float32)
    owners.append(room[-room.ctypes.data // room.itemsize % VECTOR:][:count])
    return as_floats(owners[len(owners) - 1], count)


@cython.final
cdef class Descent:
    """One network in training, for one caller at a time.

    Parameters
    ----------
    family : (int, float)
        The kind and power of a `Family`.
    rows : (places, targets, weights, offsets)
        The result of `SmoothTerms.places`, which is trusted, and the scores to start from, rows by
        outputs.
    prior : (starts, positions, bends, usage)
        Each term's first knot, and float32 numbers for each knot, with two lines of bends. The
        usage of a term's knots adds up to 1, and weighs their positions to a mean of 0.
    first : ndarray of float32, shape (knots + 1 + outputs, `line_width`)
        Where to start. The amplitudes must be 0 at the places of the outputs.
    rates : sequence of float
        The usual size of a step of the angles, the outputs, the phases, the intercepts and the
        amplitudes.
    decay : float
        The share of a weight that each step takes away.
    batch : int
        The rows of a step.
    """

    cdef Network net
    cdef Rows rows
    cdef Steps steps
    cdef Batch batch
    cdef list arrays
    cdef Py_ssize_t n_rows
    cdef readonly object averages

    def __cinit__(self, family, rows, prior, first, rates, double decay, Py_ssize_t batch):
        cdef Network* net = &self.net
        places, targets, weights, offsets = rows
        starts, positions, bends, usage = prior
        self.n_rows, net.n_terms = places.shape
        net.n_knots, net.n_outputs = starts[net.n_terms], offsets.shape[1]
        cdef Py_ssize_t width = first.shape[1], size = (net.n_knots + 1 + net.n_outputs) * width
        if width <= net.n_outputs or width % VECTOR:
            raise ValueError(f"a line must have units, and be a multiple of {VECTOR} long")
        if batch < 1 or net.n_terms < 1:
            raise ValueError("a step needs rows and terms")
        net.width, net.n_units = width, width - net.n_outputs
        net.starts = as_int64s(starts, net.n_terms + 1)
        self.arrays = arrays = [rows, prior]
        net.averages = aligned_floats(3 * size, arrays)
        net.weights, net.gradients = net.averages + size, net.averages + 2 * size
        stacked = arrays[2].reshape(3, -1, width)
        self.averages, stacked[:2] = stacked[0], first

        self.rows.family = Family(family[0], family[1])
        self.rows.places = as_floats(places, self.n_rows * net.n_terms)
        self.rows.targets = as_doubles(targets, self.n_rows)
        self.rows.weights = as_doubles(weights, self.n_rows)
        self.rows.offsets = as_doubles(offsets, self.n_rows * net.n_outputs)

        cdef Steps* steps = &self.steps
        steps.rates, steps.decay = rates, decay
        steps.positions = as_floats(positions, net.n_knots)
        steps.bends, steps.usage = as_floats(bends, 2 * net.n_knots), as_floats(usage, net.n_knots)
        steps.slopes = aligned_floats((3 * net.n_terms + 1) * width, arrays)
        steps.drifts = steps.slopes + net.n_terms * width
        steps.squares = steps.drifts + net.n_terms * width
        steps.line = steps.squares + net.n_terms * width

        self.batch.net, self.batch.rows, self.batch.steps = net, &self.rows, steps
        cdef Block* block = &self.batch.block
        block.n_rows, block.places = batch, aligned_floats(batch * net.n_terms, arrays)
        block.sums = aligned_floats(batch * width, arrays)
        self.batch.totals = aligned_floats(
            count_tiles(batch, TASK_ROWS) * (1 + net.n_outputs) * width, arrays
        )

    def train(self, numbers not None, double pace, int threads):
        """Take a step for each whole batch of these rows. `pace` is a factor on rates and decay."""
        cdef Py_ssize_t size = self.batch.block.n_rows
        cdef Team team = make_team(min(threads, size // (2 * TASK_ROWS)))
        cdef list scratch = []
        cdef Batch batch = self.batch_of(numbers, &team, scratch)
        batch.task_terms = min(count_tiles(self.net.n_terms, team.threads), TASK_TERMS)
        self.steps.pace = pace
        with nogil:
            while batch.n_left >= size and take_step(&team, &batch):
                batch.numbers += size
                batch.n_left -= size
        raise_failure(&team)

    def predict(self, numbers not None, int threads):
        """Return what the averaged weights add to the offsets of these rows, rows by outputs."""
        cdef Team team = make_team(min(threads, len(numbers) // (4 * TASK_ROWS)))
        cdef list scratch = []
        cdef Batch batch = self.batch_of(numbers, &team, scratch)
        result = np.empty((batch.n_left, self.net.n_outputs))
        batch.block.n_rows, batch.block.scores = batch.n_left, as_doubles(result, result.size)
        with nogil:
            run_tasks(&team, predict_rows, &batch, count_tiles(batch.n_left, TASK_ROWS))
        raise_failure(&team)
        return result

    cdef Batch batch_of(self, numbers, const Team* team, list scratch) except *:
        if len(numbers) and not 0 <= numbers.min() <= numbers.max() < self.n_rows:
            raise ValueError("there are no such rows")
        cdef Batch batch = self.batch
        batch.numbers, batch.n_left = as_int64s(numbers, len(numbers)), len(numbers)
        batch.scratch = aligned_floats(team.threads * scratch_size(&self.net), scratch)
        return batch
