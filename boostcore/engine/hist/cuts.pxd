# From values with integer weights to bin edges. A cut is the position of a bin's first value.

from libc.math cimport fabs
from libc.stdint cimport int64_t

from boostcore.engine.base.radix_sort cimport Keyed, value_of
from boostcore.engine.split.thresholds cimport just_below, midway

cdef enum:
    WEIGHT_BITS = 38  # of the heaviest value, which leaves room for 2**24 of them
    BYTE_CODES = 256
    STEP_RATIO = 4  # between the mean weights on either side of a step
    STEP_VALUES = 32  # on its light side, since a few may be light by chance
    COMMON_SHARE = 8  # a value in one row of this many is common
    COMMON_VALUES = COMMON_SHARE + 1  # with zero, which always is


cdef struct Cutting:
    bint places_midway
    bint seeks_steps


cdef inline Py_ssize_t quantile_bins(Py_ssize_t max_bin) noexcept nogil:
    """Giving up one quantile for the missing bin keeps the feature in one byte."""
    return max_bin - (max_bin == BYTE_CODES)


cdef inline Py_ssize_t merge_equal(Keyed* items, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i, last = 0
    for i in range(1, count):
        if items[i].key == items[last].key:
            items[last].payload += items[i].payload
        else:
            last += 1
            items[last] = items[i]
    return min(last + 1, count)


cdef inline Py_ssize_t cut_quantiles(
    const Keyed* items, Py_ssize_t count, Py_ssize_t n_bins, Py_ssize_t* cuts
) noexcept nogil:
    """Cut more than `n_bins` distinct values into at most that many bins of like weight.

    A value that outweighs a bin gets one to itself, and the other values share the other bins.
    """
    cdef Py_ssize_t i, n_heavy = -1, found = 0, n_cuts = 0, light_bins
    cdef int64_t light = 0, held = 0
    cdef double heavy = 1e300
    cdef bint opens
    while found > n_heavy or heavy == 1e300:
        if n_heavy >= 0:
            heavy = <double> light / (n_bins - found)
        n_heavy = found
        found = light = 0
        for i in range(count):
            found += items[i].payload > heavy
            light += 0 if items[i].payload > heavy else items[i].payload
    light_bins = n_bins - found
    for i in range(count):
        if i == 0:
            opens = False
        elif items[i - 1].payload > heavy:
            opens = light_bins > 0 or items[i].payload > heavy
        elif items[i].payload > heavy:
            opens = True
        else:
            opens = light_bins > 1 and (held + 0.5 * items[i].payload) * light_bins > light
        if opens and n_cuts < n_bins - 1:
            cuts[n_cuts] = i
            n_cuts += 1
            light_bins -= held > 0
            light -= held
            held = 0
        held += 0 if items[i].payload > heavy else items[i].payload
    return n_cuts


cdef inline Py_ssize_t weighted_middle(
    const Keyed* items, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    cdef int64_t total = 0, below = 0
    cdef Py_ssize_t i
    for i in range(start, stop):
        total += items[i].payload
    for i in range(start, stop):
        below += items[i].payload
        if below >= total - below:
            return i
    return start


cdef inline Py_ssize_t find_step(const Keyed* items, Py_ssize_t count) noexcept nogil:
    """The cut that parts a run of light values from heavy ones, or 0 if there is none."""
    cdef int64_t total = 0, below = 0, best_below = 0
    cdef Py_ssize_t i, best = 0
    cdef double gap, widest = 0, left, right
    for i in range(count):
        total += items[i].payload
    for i in range(1, count):
        below += items[i - 1].payload
        gap = fabs(<double> below * count - <double> total * i)
        if gap > widest:
            widest, best, best_below = gap, i, below
    if best == 0:
        return 0
    left, right = <double> best_below / best, <double> (total - best_below) / (count - best)
    if best >= STEP_VALUES and right >= STEP_RATIO * left:
        return best
    return best if count - best >= STEP_VALUES and left >= STEP_RATIO * right else 0


cdef inline void move_to_steps(
    const Keyed* items, Py_ssize_t count, Py_ssize_t* cuts, Py_ssize_t n_cuts
) noexcept nogil:
    """Move each cut by up to half a bin, to where light values give way to heavy ones.

    A bin that held both would let one heavy row decide for thousands of light ones.
    """
    cdef Py_ssize_t i, step, high, low = 0
    for i in range(n_cuts):
        high = weighted_middle(items, cuts[i], cuts[i + 1]) if i + 1 < n_cuts else count - 1
        step = find_step(items + low, high - low + 1)
        if step:
            cuts[i] = low + step
        low = high


cdef inline Py_ssize_t place_edges(
    const Cutting* cutting, const Keyed* items, Py_ssize_t count, Py_ssize_t n_bins,
    Py_ssize_t* cuts, double* edges,
) noexcept nogil:
    """Write the edges of ascending, distinct values. `cuts` is room for `n_bins` numbers."""
    cdef Py_ssize_t i, n_cuts = max(count - 1, 0)
    cdef double low, high
    if count > n_bins:
        n_cuts = cut_quantiles(items, count, n_bins, cuts)
        if cutting.seeks_steps:
            move_to_steps(items, count, cuts, n_cuts)
    else:
        for i in range(n_cuts):
            cuts[i] = i + 1
    for i in range(n_cuts):
        low, high = value_of(items[cuts[i] - 1].key), value_of(items[cuts[i]].key)
        edges[i] = midway(low, high) if cutting.places_midway else just_below(low, high)
    return n_cuts
