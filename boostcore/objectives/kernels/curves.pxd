# From rows to sorted items, from those to the points of a curve, and from those to an area.
#
# An item's key ascends as its prediction descends. Its payload holds the bits of its weight, which
# is negated for a negative row.

from libc.math cimport NAN, frexp, ldexp
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memset

from boostcore.engine.base.exp_log cimport from_bits, logarithm, to_bits
from boostcore.engine.base.radix_sort cimport Keyed, key_of
from boostcore.engine.runtime.threads cimport BLOCK_ROWS, Range

cdef enum:
    RUNNING_SUMS = 8  # a fixed number, so that every SIMD level adds in the same order
    TASKS_PER_THREAD = 4  # buckets and queries differ in size, so threads take several batches


cpdef enum Area:
    ROC
    PRECISION_RECALL  # with both counts linear between the points, as in XGBoost
    PRECISION_STEPS  # the precision at each point times the recall that it adds
    ORDERED_PAIRS  # the share of the pairs with unequal labels that are in order; by query only


# The weights of the rows at or above some prediction. It takes the place of an item.
cdef struct Point:
    double positive
    double negative


# The rows of one curve.
cdef struct Rows:
    Py_ssize_t count
    const double* predictions
    Py_ssize_t stride  # of the predictions
    const double* labels
    const double* weights
    double low, high  # a label above `low` and up to `high` is positive


cdef inline uint64_t row_key(const Rows* rows, Py_ssize_t row) noexcept nogil:
    return key_of(-rows.predictions[row * rows.stride])


cdef inline Keyed row_item(const Rows* rows, Py_ssize_t row) noexcept nogil:
    cdef uint64_t is_negative = (rows.labels[row] <= rows.low) | (rows.labels[row] > rows.high)
    cdef uint64_t weight = to_bits(1.0 if rows.weights == NULL else rows.weights[row])
    return Keyed(row_key(rows, row), <int64_t> (weight | is_negative << 63))


cdef inline Py_ssize_t trace(const Keyed* items, Py_ssize_t count, Point* points) noexcept nogil:
    """Write the points of some sorted items, perhaps over them, and return their number."""
    cdef double positive = 0, negative = 0
    cdef uint64_t size, is_negative
    cdef Py_ssize_t i, n_points = 0
    cdef bint is_last
    for i in range(count):
        # Masks stand in for branches on the label and on ties, which would be mispredicted.
        is_negative, size = items[i].payload >> 63, items[i].payload & 0x7FFFFFFFFFFFFFFFULL
        positive += from_bits(size & ~is_negative)
        negative += from_bits(size & is_negative)
        is_last = i + 1 == count or items[i + 1].key != items[i].key
        points[n_points] = Point(positive, negative)
        n_points += is_last
    return n_points


cdef inline double segment_area(Area area, Point first, Point last) noexcept nogil:
    cdef double gained = last.positive - first.positive, total = first.positive + first.negative
    cdef double grown = last.positive + last.negative - total, slope, ratio, rounded, logged
    if area == ROC:
        return (last.negative - first.negative) * (first.positive + last.positive) * 0.5
    if area == PRECISION_STEPS:
        return gained * last.positive / (last.positive + last.negative) if gained > 0 else 0.0
    slope = gained / grown if grown > 0 else 0.0
    # Precision is constant along the first segment, whose logarithm would be infinite.
    ratio = grown / total if total > 1e-290 else 0.0
    rounded = 1.0 + ratio
    logged = logarithm(rounded) + (ratio - (rounded - 1.0)) / rounded
    return slope * (gained + (first.positive - slope * total) * logged)


cdef inline double stretch_area(
    Area area, const Point* points, Py_ssize_t count, Point before, Point scales
) noexcept nogil:
    """Return the area under the points of one bucket, with the weights times `scales`."""
    cdef double[BLOCK_ROWS + 1] positives, negatives, terms
    cdef double[RUNNING_SUMS] sums
    cdef Py_ssize_t i, lane, size
    cdef double total = 0
    memset(sums, 0, sizeof(sums))
    positives[0] = before.positive * scales.positive
    negatives[0] = before.negative * scales.negative
    while count:
        size = min(count, <Py_ssize_t> BLOCK_ROWS)
        for i in range(size):
            positives[i + 1] = (before.positive + points[i].positive) * scales.positive
            negatives[i + 1] = (before.negative + points[i].negative) * scales.negative
        # With a constant area, each call becomes a vector loop of its own.
        if area == ROC:
            fill_areas(ROC, positives, negatives, size, terms)
        elif area == PRECISION_STEPS:
            fill_areas(PRECISION_STEPS, positives, negatives, size, terms)
        else:
            fill_areas(PRECISION_RECALL, positives, negatives, size, terms)
        for i in range(size // RUNNING_SUMS):
            for lane in range(RUNNING_SUMS):
                sums[lane] += terms[i * RUNNING_SUMS + lane]
        for i in range(size - size % RUNNING_SUMS, size):
            total += terms[i]
        positives[0], negatives[0] = positives[size], negatives[size]
        points, count = points + size, count - size
    for lane in range(RUNNING_SUMS):
        total += sums[lane]
    return total


cdef inline void fill_areas(
    Area area, const double* positives, const double* negatives, Py_ssize_t count, double* terms
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        terms[i] = segment_area(
            area, Point(positives[i], negatives[i]), Point(positives[i + 1], negatives[i + 1])
        )


cdef inline double unit_scale(double total) noexcept nogil:
    """Return a power of two that brings a total near 1, so that no product of two overflows."""
    cdef int exponent
    frexp(total, &exponent)
    return ldexp(1.0, -max(exponent, -1000))


cdef inline Point scales_for(Area area, Point total) noexcept nogil:
    if area == ROC:
        return Point(unit_scale(total.positive), unit_scale(total.negative))
    cdef double shared = unit_scale(total.positive + total.negative)
    return Point(shared, shared)


cdef inline double share_of_whole(Area area, double found, Point total) noexcept nogil:
    cdef Point scales = scales_for(area, total)
    if not (total.positive > 0 and total.negative > 0):
        return NAN
    return found / (
        total.positive * scales.positive * (total.negative * scales.negative if area == ROC else 1)
    )


cdef inline Range batch_range(Py_ssize_t count, Py_ssize_t batches, Py_ssize_t at) noexcept nogil:
    return Range(count * at // batches, count * (at + 1) // batches)
