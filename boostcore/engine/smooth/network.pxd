# The weights of a network in training, and what a block of rows computes from them.
#
# Everything is float32, in lines that hold the units and then the outputs, and fill whole vectors.
# A row reads two lines of each term and adds its gradient to the same two. Loops run along the
# lines, so every sum has one order at any SIMD level.

from libc.stdint cimport int32_t, int64_t

from boostcore.engine.runtime.threads cimport Range
from boostcore.engine.smooth.sines cimport float_sine_cosine, unaliased_floats

cdef enum:
    VECTOR = 16  # A line is a multiple of this, which is a line of the cache too.
    STRIP = 4 * VECTOR  # So much of a line stays in registers, if a loop's length is a constant.


cdef struct Network:
    Py_ssize_t n_terms
    Py_ssize_t n_knots
    Py_ssize_t n_units
    Py_ssize_t n_outputs
    Py_ssize_t width
    const int64_t* starts
    # Each has a line for every knot, one of phases and intercepts, and one for every output.
    float* weights
    float* gradients
    float* averages


# Where a row lies in a term: a knot, and its share of the way to the next.
cdef struct Place:
    int32_t knot
    float share


# Some rows, each with a place for every term, a line in each array of floats, and its scores.
cdef struct Block:
    Py_ssize_t n_rows
    float* places
    float* sums
    float* sines
    float* cosines
    double* scores


cdef inline Place place_at(float position) noexcept nogil:
    cdef int32_t knot = <int32_t> position
    return Place(knot, position - knot)


cdef inline void clear_line(float* target, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(width):
        target[i] = 0


cdef inline void add_line(
    unaliased_floats target, const float* source, float factor, Py_ssize_t width
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(width):
        target[i] += factor * source[i]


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


cdef inline void add_strips(
    const Network* net, const float* weights, const Block* block, Py_ssize_t start, int count
) noexcept nogil:
    """Sum the phases and each row's terms, at so many places of a line."""
    cdef float sums[STRIP]
    cdef Place place
    cdef Py_ssize_t row, term, i, width = net.width, n_terms = net.n_terms
    cdef const float* phases = weights + net.n_knots * width + start
    for row in range(block.n_rows):
        for i in range(count):
            sums[i] = phases[i]
        for term in range(n_terms):
            place = place_at(block.places[row * n_terms + term])
            low = weights + start + place.knot * width
            if place.share == 0:
                for i in range(count):
                    sums[i] += low[i]
            else:
                for i in range(count):
                    sums[i] += low[i] + place.share * (low[width + i] - low[i])
        result = block.sums + row * width + start
        for i in range(count):
            result[i] = sums[i]


cdef inline void forward(
    const Network* net, const float* weights, const Block* block
) noexcept nogil:
    """Fill in the rows' sines, cosines and scores."""
    cdef Py_ssize_t row, i, start = 0, width = net.width, n_outputs = net.n_outputs
    cdef const float* amplitudes = weights + (net.n_knots + 1) * width
    while start + STRIP <= width:
        add_strips(net, weights, block, start, STRIP)
        start += STRIP
    if width - start == 3 * VECTOR:
        add_strips(net, weights, block, start, 3 * VECTOR)
    elif width - start == 2 * VECTOR:
        add_strips(net, weights, block, start, 2 * VECTOR)
    elif width - start == VECTOR:
        add_strips(net, weights, block, start, VECTOR)
    for row in range(block.n_rows):
        direct = block.sums + row * width + net.n_units
        for i in range(n_outputs):
            block.scores[row * n_outputs + i], direct[i] = direct[i], 0
    turn(block.sums, block.sines, block.cosines, block.n_rows * width)
    for row in range(block.n_rows):
        sines = block.sines + row * width
        for i in range(n_outputs):
            block.scores[row * n_outputs + i] += dot(amplitudes + i * width, sines, width)


cdef inline void backward(const Network* net, const Block* block, float* totals) noexcept nogil:
    """Given the loss's derivatives in place of the scores, put those by the sums in their place.

    ``totals`` gets the rows' gradients in the line of the phases and in those of the outputs.
    """
    cdef unaliased_floats lines = block.sums
    cdef Py_ssize_t row, i, width = net.width, n_outputs = net.n_outputs
    cdef const float* amplitudes = net.weights + (net.n_knots + 1) * width
    cdef float gradient
    clear_line(lines, block.n_rows * width)
    clear_line(totals, (1 + n_outputs) * width)
    for row in range(block.n_rows):
        for i in range(n_outputs):
            # A wild score under a log link must not overflow the sums.
            gradient = <float> max(min(block.scores[row * n_outputs + i], 1e9), -1e9)
            block.scores[row * n_outputs + i] = gradient
            add_line(lines + row * width, amplitudes + i * width, gradient, width)
            add_line(totals + (1 + i) * width, block.sines + row * width, gradient, width)
    for i in range(block.n_rows * width):
        lines[i] *= block.cosines[i]
    for row in range(block.n_rows):
        for i in range(n_outputs):
            lines[row * width + net.n_units + i] = block.scores[row * n_outputs + i]
    for row in range(block.n_rows):
        add_line(totals, lines + row * width, 1, width)


cdef inline void share_line(
    unaliased_floats low, unaliased_floats high, const float* line, float share, int count
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        low[i] += line[i] - share * line[i]
        high[i] += share * line[i]


cdef inline void spread_strips(
    const Network* net, const Block* block, Range terms, Py_ssize_t start, int count
) noexcept nogil:
    cdef Place place
    cdef Py_ssize_t row, term, width = net.width, n_terms = net.n_terms
    cdef float* gradients = net.gradients + start
    for row in range(block.n_rows):
        line, places = block.sums + row * width + start, block.places + row * n_terms
        for term in range(terms.start, terms.stop):
            place = place_at(places[term])
            low = gradients + place.knot * width
            if place.share == 0:
                add_line(low, line, 1, count)
            else:
                share_line(low, low + width, line, place.share, count)


cdef inline void spread(const Network* net, const Block* block, Range terms) noexcept nogil:
    """Add each row's sums to the gradients of the knots that it lies between, in some terms."""
    cdef Py_ssize_t start = 0, width = net.width
    while start + STRIP <= width:
        spread_strips(net, block, terms, start, STRIP)
        start += STRIP
    if width - start == 3 * VECTOR:
        spread_strips(net, block, terms, start, 3 * VECTOR)
    elif width - start == 2 * VECTOR:
        spread_strips(net, block, terms, start, 2 * VECTOR)
    elif width - start == VECTOR:
        spread_strips(net, block, terms, start, VECTOR)
