# build: per SIMD level
"""Stochastic gradient descent for smooth terms whose units learn their angles.

Everything is float32, in lines that hold the units and then the outputs, and fill whole vectors. A
row reads two lines of each term and adds its gradient to the same two. Loops run along the lines,
so every sum has one order at any SIMD level.

The values of a term are the sum of a straight line through its knots and a small bend at each knot.
They are stored added up, and a step moves them as it would move those parts. So a column acts
linearly unless the rows insist. Steps are divided by the gradients' running size, and the result
is a running average of the weights (Polyak and Juditsky, "Acceleration of Stochastic Approximation
by Averaging", 1992).
"""

cimport cython
cimport numpy as cnp
from libc.math cimport sqrt
from libc.stdint cimport int64_t

from boostcore.engine.runtime.intrinsics cimport prefetch
from boostcore.engine.runtime.pointers cimport address, as_doubles, as_int64s
from boostcore.engine.smooth.families cimport Family, differentiate
from boostcore.engine.smooth.sines cimport float_sine_cosine, unaliased_floats

import numpy as np

cnp.import_array()

cdef enum:
    VECTOR = 16  # A line is a multiple of this, which is a line of the cache too.
    ROWS_AHEAD = 4  # Rows come in a random order, so each is fetched that much earlier.


# The parts that have a rate and a running size of their own.
cdef enum:
    ANGLES = 0
    OUTPUTS = 1
    PHASES = 2
    INTERCEPTS = 3
    AMPLITUDES = 4
    N_PARTS = 5


cdef struct Network:
    Family family
    Py_ssize_t n_terms
    Py_ssize_t n_knots
    Py_ssize_t n_units
    Py_ssize_t n_outputs
    Py_ssize_t width
    const int64_t* starts
    const float* positions  # by knot, on the term's straight line
    const float* bends  # the squared size of a knot's own part: in units, and then in outputs
    const float* usage  # the mean share of a row that a knot has
    # Each has a line for every knot, one of phases and intercepts, and one for every output.
    float* weights
    float* gradients
    float* averages
    float* slopes  # a line for every term: the gradient of its straight line
    float* drifts  # a line for every term: how far a step would move its mean
    float* sums  # this and the next three are single lines
    float* sines
    float* cosines
    float* line
    double* scores  # with room for the derivatives
    double rates[N_PARTS]
    double sizes[N_PARTS]
    double decay
    double pace
    Py_ssize_t n_steps


cdef inline void add_line(
    unaliased_floats target, const float* source, float factor, Py_ssize_t width
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(width):
        target[i] += factor * source[i]


cdef inline void spread(
    unaliased_floats low, unaliased_floats high, const float* source, float share, Py_ssize_t width
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(width):
        low[i] += source[i] - share * source[i]
        high[i] += share * source[i]


cdef inline void turn(
    const float* angles, unaliased_floats sines, unaliased_floats cosines, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        float_sine_cosine(angles[i], sines + i, cosines + i)


cdef inline float dot(const float* first, const float* second, Py_ssize_t count) noexcept nogil:
    cdef float sums[VECTOR]
    cdef Py_ssize_t block, i
    for i in range(VECTOR):
        sums[i] = 0
    for block in range(count // VECTOR):
        for i in range(VECTOR):
            sums[i] += first[block * VECTOR + i] * second[block * VECTOR + i]
    for i in range(1, VECTOR):
        sums[0] += sums[i]
    return sums[0]


cdef inline void add_terms(
    const Network* net, const float* weights, const float* places, float* result, int count
) noexcept nogil:
    """Sum the phases and a row's terms, at so many places of a line."""
    cdef float sums[4 * VECTOR]
    cdef float share
    cdef Py_ssize_t term, knot, i, width = net.width
    for i in range(count):
        sums[i] = weights[net.n_knots * width + i]
    for term in range(net.n_terms):
        knot = <Py_ssize_t> places[term]
        share, low = places[term] - knot, weights + knot * width
        if share == 0:
            for i in range(count):
                sums[i] += low[i]
        else:
            for i in range(count):
                sums[i] += low[i] + share * (low[width + i] - low[i])
    for i in range(count):
        result[i] = sums[i]


cdef inline void forward(Network* net, const float* weights, const float* places) noexcept nogil:
    """Fill in one row's sines, cosines and scores."""
    cdef Py_ssize_t i, width = net.width, n_units = net.n_units
    cdef const float* phases = weights + net.n_knots * width
    cdef Py_ssize_t start = 0
    # Sums of a fixed length stay in registers while all terms are added.
    while start + 4 * VECTOR <= width:
        add_terms(net, weights + start, places, net.sums + start, 4 * VECTOR)
        start += 4 * VECTOR
    if width - start == 3 * VECTOR:
        add_terms(net, weights + start, places, net.sums + start, 3 * VECTOR)
    elif width - start == 2 * VECTOR:
        add_terms(net, weights + start, places, net.sums + start, 2 * VECTOR)
    elif width - start == VECTOR:
        add_terms(net, weights + start, places, net.sums + start, VECTOR)
    for i in range(net.n_outputs):
        net.scores[i], net.sums[n_units + i] = net.sums[n_units + i], 0
    turn(net.sums, net.sines, net.cosines, width)
    for i in range(net.n_outputs):
        net.scores[i] += dot(phases + (1 + i) * width, net.sines, width)


cdef inline void backward(Network* net, const float* places, double weight) noexcept nogil:
    """Add the gradients of the row whose scores have been differentiated."""
    cdef Py_ssize_t term, knot, at, i, width = net.width, n_units = net.n_units
    cdef float* line = net.line
    cdef float share, gradient
    for i in range(width):
        line[i] = 0
    for i in range(net.n_outputs):
        # A wild score under a log link must not overflow the sums.
        gradient = <float> max(min(weight * net.scores[net.n_outputs + i], 1e9), -1e9)
        at, line[n_units + i] = (net.n_knots + 1 + i) * width, gradient
        # At the places of the outputs, the amplitudes and the sines are 0 and the cosines are 1.
        add_line(line, net.weights + at, gradient, width)
        add_line(net.gradients + at, net.sines, gradient, width)
    for i in range(width):
        line[i] *= net.cosines[i]
    add_line(net.gradients + net.n_knots * width, line, 1, width)
    for term in range(net.n_terms):
        knot = <Py_ssize_t> places[term]
        share, low = places[term] - knot, net.gradients + knot * width
        if share == 0:
            add_line(low, line, 1, width)
        else:
            spread(low, low + width, line, share, width)


cdef inline void measure_knot(
    const Network* net,
    Py_ssize_t knot,
    unaliased_floats gradients,
    unaliased_floats slopes,
    unaliased_floats drifts,
    unaliased_floats squares,
) noexcept nogil:
    """Turn a knot's gradients into the step of its own part, with the column centred."""
    cdef const float* totals = net.gradients + net.n_knots * net.width
    cdef float usage = net.usage[knot], position = net.positions[knot], centred
    cdef float in_units = net.bends[knot], in_outputs = net.bends[net.n_knots + knot]
    cdef int i, n_units = net.n_units
    for i in range(<int> net.width):
        centred = gradients[i] - usage * totals[i]
        gradients[i] = (in_units if i < n_units else in_outputs) * centred
        slopes[i] += position * centred
        drifts[i] += usage * gradients[i]
        squares[i] += centred * gradients[i]


cdef inline float rate_of(Network* net, int part, double mean_square) noexcept nogil:
    net.sizes[part] += max(0.02, 1.0 / net.n_steps) * (mean_square - net.sizes[part])
    return <float> (net.pace * net.rates[part] / (sqrt(net.sizes[part]) + 1e-12))


cdef inline double square_sum(const float* values, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    cdef double total = 0
    for i in range(count):
        total += <double> values[i] * values[i]
    return total


cdef inline void move_line(
    const Network* net, Py_ssize_t number, const float* rates, float kept
) noexcept nogil:
    cdef unaliased_floats weights = net.weights + number * net.width
    cdef unaliased_floats gradients = net.gradients + number * net.width
    cdef unaliased_floats averages = net.averages + number * net.width
    cdef float recent = <float> min(4.0 / net.n_steps, 1.0)
    cdef Py_ssize_t i
    for i in range(net.width):
        weights[i] = kept * weights[i] - rates[i] * gradients[i]
        averages[i] += recent * (weights[i] - averages[i])
        gradients[i] = 0


cdef inline void set_rates(Network* net, float for_units, float for_outputs) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(net.width):
        net.line[i] = for_units if i < net.n_units else for_outputs


cdef void take_step(Network* net) noexcept nogil:
    cdef Py_ssize_t term, knot, i, width = net.width, n_units = net.n_units
    cdef Py_ssize_t n_outputs = net.n_outputs, n_knots = net.n_knots
    cdef float* squares = net.sums
    cdef double of_units = 0, of_outputs = 0, of_amplitudes = 0
    cdef float kept = <float> (1 - net.pace * net.decay)
    net.n_steps += 1
    for i in range(width):
        squares[i] = 0
    for term in range(net.n_terms):
        slopes, drifts = net.slopes + term * width, net.drifts + term * width
        for i in range(width):
            slopes[i] = drifts[i] = 0
        for knot in range(net.starts[term], net.starts[term + 1]):
            measure_knot(net, knot, net.gradients + knot * width, slopes, drifts, squares)
        for i in range(width):
            squares[i] += slopes[i] * slopes[i]
    for i in range(n_units):
        of_units += squares[i] / <double> (n_knots * n_units)
    for i in range(n_units, n_units + n_outputs):
        of_outputs += squares[i] / <double> (n_knots * n_outputs)
    set_rates(net, rate_of(net, ANGLES, of_units), rate_of(net, OUTPUTS, of_outputs))
    for term in range(net.n_terms):
        for knot in range(net.starts[term], net.starts[term + 1]):
            own = net.gradients + knot * width
            add_line(own, net.slopes + term * width, net.positions[knot], width)
            add_line(own, net.drifts + term * width, -1, width)
            move_line(net, knot, net.line, kept)

    own = net.gradients + n_knots * width
    of_units = square_sum(own, n_units) / n_units
    of_outputs = square_sum(own + n_units, n_outputs) / n_outputs
    of_amplitudes = square_sum(own + width, n_outputs * width) / (n_outputs * n_units)
    set_rates(net, rate_of(net, PHASES, of_units), rate_of(net, INTERCEPTS, of_outputs))
    move_line(net, n_knots, net.line, 1)
    set_rates(net, rate_of(net, AMPLITUDES, of_amplitudes), 0)
    for i in range(n_outputs):
        move_line(net, n_knots + 1 + i, net.line, kept)


cdef inline float* as_floats(array, Py_ssize_t size) except? NULL:
    return <float*> address(array, cnp.NPY_FLOAT32, size)


def line_width(Py_ssize_t n_units, Py_ssize_t n_outputs):
    """Return the length of a line of weights that has about so many units."""
    return (n_units + n_outputs + VECTOR // 2) // VECTOR * VECTOR


cdef aligned_zeros(Py_ssize_t count):
    room = np.zeros(count + VECTOR, np.float32)
    return room[-room.ctypes.data // room.itemsize % VECTOR:][:count]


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
    """

    cdef Network net
    cdef object arrays
    cdef Py_ssize_t n_rows
    cdef const float* places
    cdef const double* targets
    cdef const double* row_weights
    cdef const double* offsets
    cdef readonly object averages

    def __cinit__(self, family, rows, prior, first, rates, double decay):
        cdef Network* net = &self.net
        places, targets, row_weights, offsets = rows
        starts, positions, bends, usage = prior
        net.family = Family(family[0], family[1])
        self.n_rows, net.n_terms = places.shape
        net.n_knots, net.n_outputs = starts[net.n_terms], offsets.shape[1]
        cdef Py_ssize_t width = first.shape[1], size = (net.n_knots + 1 + net.n_outputs) * width
        if width <= net.n_outputs or width % VECTOR:
            raise ValueError(f"a line must have units, and be a multiple of {VECTOR} long")
        net.width, net.n_units, net.rates, net.decay = width, width - net.n_outputs, rates, decay
        weights, self.averages, gradients = aligned_zeros(3 * size).reshape(3, -1, width)
        weights[:] = self.averages[:] = first
        lines = aligned_zeros((2 * net.n_terms + 4) * width)
        scores = np.zeros(3 * net.n_outputs)
        self.arrays = rows, prior, weights, gradients, lines, scores
        self.places = as_floats(places, self.n_rows * net.n_terms)
        self.targets = as_doubles(targets, self.n_rows)
        self.row_weights = as_doubles(row_weights, self.n_rows)
        self.offsets = as_doubles(offsets, self.n_rows * net.n_outputs)
        net.starts, net.usage = as_int64s(starts, net.n_terms + 1), as_floats(usage, net.n_knots)
        net.positions = as_floats(positions, net.n_knots)
        net.bends = as_floats(bends, 2 * net.n_knots)
        net.weights, net.averages = as_floats(weights, size), as_floats(self.averages, size)
        net.gradients, net.scores = as_floats(gradients, size), as_doubles(scores, len(scores))
        net.sums = as_floats(lines, len(lines))
        net.sines, net.cosines = net.sums + width, net.sums + 2 * width
        net.line, net.slopes = net.sums + 3 * width, net.sums + 4 * width
        net.drifts = net.slopes + net.n_terms * width

    def train(self, numbers not None, Py_ssize_t batch, double pace=1):
        """Take a step for each whole batch of these rows. `pace` is a factor on rates and decay."""
        cdef Network* net = &self.net
        net.pace = pace
        cdef const int64_t* rows = self.checked(numbers)
        cdef Py_ssize_t place, row, ahead, i, n_outputs = net.n_outputs
        cdef Py_ssize_t count = len(numbers) // max(batch, 1) * batch
        cdef double* gradients = net.scores + n_outputs
        with nogil:
            for place in range(count):
                row, ahead = rows[place], rows[min(place + ROWS_AHEAD, count - 1)]
                self.fetch(ahead)
                prefetch(self.targets + ahead)
                prefetch(self.row_weights + ahead)
                prefetch(self.offsets + ahead * n_outputs)
                forward(net, net.weights, self.places + row * net.n_terms)
                for i in range(n_outputs):
                    net.scores[i] += self.offsets[row * n_outputs + i]
                target, hessians = self.targets[row], gradients + n_outputs
                differentiate(net.family, target, net.scores, n_outputs, gradients, hessians)
                backward(net, self.places + row * net.n_terms, self.row_weights[row])
                if (place + 1) % batch == 0:
                    take_step(net)

    def predict(self, numbers not None):
        """Return what the averaged weights add to the offsets of these rows, rows by outputs."""
        cdef Network* net = &self.net
        cdef const int64_t* rows = self.checked(numbers)
        cdef Py_ssize_t place, i, count = len(numbers)
        result = np.empty((count, net.n_outputs))
        cdef double* scores = as_doubles(result, result.size)
        with nogil:
            for place in range(count):
                self.fetch(rows[min(place + ROWS_AHEAD, count - 1)])
                forward(net, net.averages, self.places + rows[place] * net.n_terms)
                for i in range(net.n_outputs):
                    scores[place * net.n_outputs + i] = net.scores[i]
        return result

    cdef inline void fetch(self, Py_ssize_t row) noexcept nogil:
        cdef Py_ssize_t block, n_terms = self.net.n_terms
        for block in range((n_terms - 1) // VECTOR + 2):
            prefetch(self.places + row * n_terms + min(block * VECTOR, n_terms - 1))

    cdef const int64_t* checked(self, numbers) except? NULL:
        if len(numbers) and not 0 <= numbers.min() <= numbers.max() < self.n_rows:
            raise ValueError("there are no such rows")
        return as_int64s(numbers, len(numbers))
