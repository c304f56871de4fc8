# Weighted quantile cuts: from sorted values with integer weights to bin edges. A cut is the
# position of a bin's first value. Integer weights make the edges the same in any row order.

from libc.math cimport fabs
from libc.stdint cimport int64_t

from boostcore.engine.base.radix_sort cimport Keyed, value_of
from boostcore.engine.split.thresholds cimport just_below, midway

cdef enum:
    BYTE_CODES = 256
    CHUNK_FEATURES = 16  # read together, since a cache line of a row-major table holds that many
    TILE_ROWS = 256  # read at a time from each of them
    WEIGHT_BITS = 38  # of the heaviest value, which leaves room for 2**24 of them
    JUMP_RATIO = 4  # between the mean weights on either side of a jump
    JUMP_VALUES = 32  # the fewest on its light side, since a few may be light by chance
    COMMON_SHARE = 8  # a value in one row of this many is common
    COMMON_VALUES = COMMON_SHARE + 1  # the most per feature; zero always counts as common


# How cuts are chosen and turned into edges.
cdef struct CutRule:
    bint places_midway
    bint follows_jumps  # whether `move_to_jumps` applies


cdef inline Py_ssize_t quantile_bins(Py_ssize_t max_bin) noexcept nogil:
    """Return `max_bin`, less one if that lets the missing bin fit in a one-byte code too."""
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


cdef inline Py_ssize_t find_jump(const Keyed* items, Py_ssize_t count) noexcept nogil:
    """Return the cut that separates a run of light values from heavy ones, or 0 for none."""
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
    if best >= JUMP_VALUES and right >= JUMP_RATIO * left:
        return best
    return best if count - best >= JUMP_VALUES and left >= JUMP_RATIO * right else 0


cdef inline void move_to_jumps(
    const Keyed* items, Py_ssize_t count, Py_ssize_t* cuts, Py_ssize_t n_cuts
) noexcept nogil:
    """Move each cut by up to half a bin, to where light values give way to heavy ones.

    A bin that held both would let one heavy row decide for thousands of light ones.
    """
    cdef Py_ssize_t i, jump, high, low = 0
    for i in range(n_cuts):
        high = weighted_middle(items, cuts[i], cuts[i + 1]) if i + 1 < n_cuts else count - 1
        jump = find_jump(items + low, high - low + 1)
        if jump:
            cuts[i] = low + jump
        low = high


cdef inline Py_ssize_t place_edges(
    const CutRule* cut_rule, const Keyed* items, Py_ssize_t count, Py_ssize_t n_bins,
    Py_ssize_t* cuts, double* edges,
) noexcept nogil:
    """Write the edges of ascending, distinct values. `cuts` is room for `n_bins` numbers."""
    cdef Py_ssize_t i, n_cuts = max(count - 1, 0)
    cdef double low, high
    if count > n_bins:
        n_cuts = cut_quantiles(items, count, n_bins, cuts)
        if cut_rule.follows_jumps:
            move_to_jumps(items, count, cuts, n_cuts)
    else:
        for i in range(n_cuts):
            cuts[i] = i + 1
    for i in range(n_cuts):
        low, high = value_of(items[cuts[i] - 1].key), value_of(items[cuts[i]].key)
        edges[i] = midway(low, high) if cut_rule.places_midway else just_below(low, high)
    return n_cuts
