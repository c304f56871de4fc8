# Draws of features by weight, without replacement. Each feature gets an exponential waiting time
# whose rate is its weight, and the earliest are drawn (Efraimidis and Spirakis, "Weighted random
# sampling with a reservoir", 2006). The draws of a tree, a level and a node are nested.

from libc.stdint cimport INT64_MAX, int64_t, uint8_t, uint64_t
from libc.string cimport memset

from boostcore.engine.base.exp_log cimport logarithm, to_bits
from boostcore.engine.base.sampling cimport uniform_draw
from boostcore.engine.base.small_sort cimport select_key


# The weights, and the sizes of the three draws.
cdef struct WeightedDraws:
    const double* weights  # NULL where the draws are uniform
    Py_ssize_t n_features
    Py_ssize_t per_tree
    Py_ssize_t per_level
    Py_ssize_t per_node


cdef inline int64_t waiting_time(
    const WeightedDraws* draws, uint64_t key, Py_ssize_t feature
) noexcept nogil:
    """Return an integer that sorts as the time does. Its low half makes it distinct."""
    cdef double draw = uniform_draw(key, feature), weight = draws.weights[feature]
    cdef uint64_t bits
    if weight > 0:
        bits = to_bits(min(-logarithm(0.5 * 2.0**-53 + draw) / weight, 1e300)) & INT64_MAX
    else:
        bits = to_bits(1e301 * (1 + draw))  # It is drawn only once all the others are.
    return <int64_t> (bits >> 31 << 31) | feature


cdef inline void narrow_draw(
    const WeightedDraws* draws, uint64_t key, Py_ssize_t kept, uint8_t* drawn, int64_t* times
) noexcept nogil:
    """Leave `kept` of the features that are marked in `drawn`."""
    cdef Py_ssize_t feature, count = 0
    cdef int64_t last
    for feature in range(draws.n_features):
        if drawn[feature]:
            times[count] = waiting_time(draws, key, feature)
            count += 1
    last = select_key(times, count, kept - 1)
    for feature in range(draws.n_features):
        drawn[feature] = drawn[feature] and waiting_time(draws, key, feature) <= last


cdef inline void draw_by_weight(
    const WeightedDraws* draws, uint64_t tree_key, uint64_t level_key, uint64_t node_key,
    uint8_t* drawn, int64_t* times,
) noexcept nogil:
    """Mark a node's features. `times` is room for one number per feature."""
    memset(drawn, True, draws.n_features)
    if draws.per_tree < draws.n_features:
        narrow_draw(draws, ~tree_key, draws.per_tree, drawn, times)
    if draws.per_level < draws.per_tree:
        narrow_draw(draws, ~level_key, draws.per_level, drawn, times)
    if draws.per_node < draws.per_level:
        narrow_draw(draws, ~node_key, draws.per_node, drawn, times)
