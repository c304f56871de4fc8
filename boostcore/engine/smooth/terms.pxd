from libc.stdint cimport int32_t, int64_t, uint8_t

from boostcore.engine.smooth.sines cimport unaliased_doubles

cdef enum:
    LANES = 8  # A sum over units is split into so many, so that its order is that of any processor.


# The arrays of a `Smooth` in `model/smooth.py`, which describes them, for use without the GIL.
cdef struct SmoothView:
    Py_ssize_t n_terms
    Py_ssize_t n_outputs
    Py_ssize_t n_units
    const int32_t* columns
    const uint8_t* is_categorical
    const int64_t* starts
    const double* knots
    const double* values  # (knots, outputs + units)
    const double* amplitudes  # (outputs, units)


# Where a cell lies: at a knot, or this share of the way to the next.
cdef struct Place:
    Py_ssize_t knot
    double share


cdef class SmoothTerms:
    cdef SmoothView view
    cdef object arrays
    cdef Py_ssize_t n_columns


cdef inline Place locate(const SmoothView* smooth, Py_ssize_t term, double cell) noexcept nogil:
    cdef const double* knots = smooth.knots
    cdef Py_ssize_t low = smooth.starts[term], missing = smooth.starts[term + 1] - 1
    cdef Py_ssize_t half, count = missing - low
    while count > 1:
        half = count >> 1
        low += half * (knots[low + half] <= cell)
        count -= half
    if cell != cell or (smooth.is_categorical[term] and knots[low] != cell):
        return Place(missing, 0.0)
    if cell <= knots[low] or low == missing - 1:
        return Place(low, 0.0)
    return Place(low, (cell - knots[low]) / (knots[low + 1] - knots[low]))


cdef inline void add_place(
    const SmoothView* smooth, Place place, double sign, unaliased_doubles sums
) noexcept nogil:
    """Add a term's values at a place: one for each output, and then one for each unit."""
    cdef Py_ssize_t i, width = smooth.n_outputs + smooth.n_units
    cdef const double* low = smooth.values + place.knot * width
    cdef double lower = sign * (1 - place.share), upper = sign * place.share
    if place.share == 0:
        for i in range(width):
            sums[i] += sign * low[i]
    else:
        for i in range(width):
            sums[i] += lower * low[i] + upper * low[width + i]


cdef inline double dot(const double* first, const double* second, Py_ssize_t count) noexcept nogil:
    cdef double sums[LANES]
    cdef Py_ssize_t block, i
    for i in range(LANES):
        sums[i] = 0
    for block in range(count // LANES):
        for i in range(LANES):
            sums[i] += first[block * LANES + i] * second[block * LANES + i]
    for i in range(count - count % LANES, count):
        sums[i % LANES] += first[i] * second[i]
    for i in range(1, LANES):
        sums[0] += sums[i]
    return sums[0]
