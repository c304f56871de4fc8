# Bin edges as LightGBM and scikit-learn choose them, from ascending, distinct values with integer
# weights. With the same edges, their faces grow the originals' trees on continuous features too.

from libc.math cimport INFINITY, nextafter, nextafterf
from libc.stdint cimport int64_t

from boostcore.engine.base.radix_sort cimport Keyed, value_of

cdef enum CutMethod:
    QUANTILES = 0  # those of cuts.pxd
    GREEDY = 1
    PERCENTILES = 2


# The fields of `EdgeRule`, with rows counted in the sample.
cdef struct LibraryRule:
    CutMethod method
    int64_t min_bin_rows
    int64_t min_side_rows


cdef inline double edge_between(double low, double high, double wanted) noexcept nogil:
    return wanted if low <= wanted < high else low


cdef inline double greedy_edge(const Keyed* item) noexcept nogil:
    """Return the edge after a value: the next double above the midpoint."""
    cdef double low = value_of(item[0].key), high = value_of(item[1].key)
    return edge_between(low, high, nextafter(0.5 * low + 0.5 * high, INFINITY))


cdef inline int64_t weight_of(const Keyed* items, Py_ssize_t count) noexcept nogil:
    cdef int64_t total = 0
    cdef Py_ssize_t i
    for i in range(count):
        total += items[i].payload
    return total


cdef inline Py_ssize_t cut_one_sign(
    const Keyed* items, Py_ssize_t count, Py_ssize_t n_bins, int64_t least, double* edges
) noexcept nogil:
    """Fill one bin after another to the mean size. A value of that size gets a bin to itself."""
    cdef Py_ssize_t i, n_edges = 0, light_bins
    cdef int64_t held = 0, light = weight_of(items, count)
    cdef double heavy, mean
    if count <= n_bins:
        for i in range(count - 1):
            held += items[i].payload
            if held >= least:
                edges[n_edges] = greedy_edge(items + i)
                n_edges += 1
                held = 0
        return n_edges
    light_bins = n_bins = max(1, min(n_bins, light // least))
    heavy = <double> light / n_bins
    for i in range(count):
        if items[i].payload >= heavy:
            light_bins -= 1
            light -= items[i].payload
    mean = <double> light / light_bins if light_bins > 0 else INFINITY
    for i in range(count - 1):
        if n_edges == n_bins - 1:
            break
        held += items[i].payload
        if items[i].payload < heavy:
            light -= items[i].payload
            if held < (mean if items[i + 1].payload < heavy else min(mean, max(1.0, 0.5 * mean))):
                continue
            light_bins -= 1
            mean = <double> light / light_bins if light_bins else INFINITY
        edges[n_edges] = greedy_edge(items + i)
        n_edges += 1
        held = 0
    return n_edges


cdef inline Py_ssize_t cut_greedily(
    const Keyed* items, Py_ssize_t count, Py_ssize_t n_bins, int64_t least, double* edges
) noexcept nogil:
    """Give zero a bin, and share the others between the two signs by their numbers of rows."""
    cdef double near_zero = <float> 1e-35  # LightGBM's edge around zero
    cdef Py_ssize_t share, n_edges = 0, n_negative = 0, first_positive
    cdef int64_t below, above
    while n_negative < count and value_of(items[n_negative].key) < 0:
        n_negative += 1
    first_positive = n_negative + (n_negative < count and value_of(items[n_negative].key) == 0)
    below = weight_of(items, n_negative)
    above = weight_of(items + first_positive, count - first_positive)
    if n_negative and n_bins > 1:
        share = max(1, <Py_ssize_t> (<double> below / (below + above) * (n_bins - 1)))
        n_edges = cut_one_sign(items, n_negative, share, least, edges)
        edges[n_edges] = edge_between(value_of(items[n_negative - 1].key), 0.0, -near_zero)
        n_edges += 1
    share = n_bins - 1 - n_edges
    if above and share > 0:
        edges[n_edges] = edge_between(0.0, value_of(items[first_positive].key), near_zero)
        n_edges += 1
        n_edges += cut_one_sign(
            items + first_positive, count - first_positive, share, least, edges + n_edges
        )
    return n_edges


cdef inline bint divides_rows(
    const Keyed* items, Py_ssize_t count, int64_t missing, const double* edges, Py_ssize_t n_edges,
    int64_t least,
) noexcept nogil:
    """Tell whether some edge leaves `least` rows on both sides, with the missing ones on either."""
    cdef int64_t below = 0, present = weight_of(items, count)
    cdef Py_ssize_t edge, i = 0
    for edge in range(n_edges):
        while i < count and value_of(items[i].key) <= edges[edge]:
            below += items[i].payload
            i += 1
        if min(below, present - below) + missing >= least <= max(below, present - below):
            return True
    return False


cdef inline double float32_above(double value) noexcept nogil:
    """Round an edge that lies on a value up, so that tools with float32 thresholds keep it left."""
    cdef float rounded = <float> value
    return rounded if rounded >= value else nextafterf(rounded, INFINITY)


cdef inline Py_ssize_t cut_at_percentiles(
    const Keyed* items, Py_ssize_t count, Py_ssize_t n_bins, double* edges
) noexcept nogil:
    """Cut at evenly spaced percentiles. One that falls between two values is their mean."""
    cdef Py_ssize_t step, i = 0, n_edges = 0
    cdef int64_t below = 0, total = weight_of(items, count)
    cdef double wanted, low, high, edge
    for step in range(1, min(count, n_bins)):
        if count <= n_bins:
            i, wanted = step - 1, below + items[step - 1].payload
        else:
            wanted = total * (step * (100.0 / n_bins) / 100)
        while i < count - 1 and below + items[i].payload < wanted:
            below += items[i].payload
            i += 1
        if i == count - 1:
            break
        low, high = value_of(items[i].key), value_of(items[i + 1].key)
        edge = 0.5 * low + 0.5 * high if below + items[i].payload == wanted else float32_above(low)
        edge = edge_between(low, high, edge)
        if count <= n_bins:
            below += items[i].payload
        if n_edges == 0 or edge > edges[n_edges - 1]:
            edges[n_edges] = edge
            n_edges += 1
    return n_edges


cdef inline Py_ssize_t place_library_edges(
    const LibraryRule* rule, const Keyed* items, Py_ssize_t count, int64_t missing,
    Py_ssize_t n_bins, double* edges,
) noexcept nogil:
    """Write at most `n_bins - 1` edges, and at most one more than there are values."""
    cdef Py_ssize_t n_edges
    if rule.method == PERCENTILES:
        return cut_at_percentiles(items, count, n_bins, edges)
    n_bins = max(2, n_bins - (missing > 0))
    n_edges = cut_greedily(items, count, n_bins, rule.min_bin_rows, edges)
    return n_edges * divides_rows(items, count, missing, edges, n_edges, rule.min_side_rows or 1)
