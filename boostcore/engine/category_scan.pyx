# build: per SIMD level
"""Set splits of a categorical feature.

The best split of the categories in two is a cut through their order by leaf value (Fisher, 1958).
A split lists only a few dozen categories, taken from either end of that order, so thousands of
levels need no sort: vector loops find their values and narrow down each end. The cuts
are then scored by the ordinary scan. With several outputs, each output's order is tried.

Listed categories go left. Missing values stay with the rest; the other end's list covers the
other case.
"""

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport INT64_MAX, uint16_t
from libc.string cimport memcpy

from boostcore.engine.cells cimport (
    add_cells,
    copy_cell,
    gradient_of,
    hessian_of,
    subtract_cells,
)
from boostcore.engine.exponential cimport to_bits
from boostcore.engine.gain cimport Penalty, newton_step
from boostcore.engine.intrinsics cimport keep_vectors_up_to, word_to_double
from boostcore.engine.key_sort cimport sort_keys
from boostcore.engine.scan cimport SCAN_PADDING, scan_run
from boostcore.engine.splits cimport (
    Split,
    beats,
    clear_split,
    left_cell,
    split_bytes,
    split_categories,
)


cdef enum:
    INDEX_MASK = 0xFFFF  # a rank key ends in its category's index, so no two are equal


cdef inline Py_ssize_t key_room(const Rule* rule) noexcept nogil:
    return rule.most_levels + SCAN_PADDING


cdef size_t scan_scratch_bytes(const Rule* rule) noexcept nogil:
    """The scratch memory that a search needs, for a feature of any kind."""
    cdef size_t cells = 1 + rule.max_categories + SCAN_PADDING
    return cells * rule.format.words * 8 + split_bytes(rule) + 3 * key_room(rule) * 8


cdef void sort_least(
    int64_t* keys, Py_ssize_t count, Py_ssize_t wanted, int64_t* minima
) noexcept nogil:
    """Bring the `wanted` least keys to the front, in order. The others may be lost.

    The keys are dealt into lanes. `wanted` of the lanes' minima do not exceed some bound, so the
    wanted keys do not either, and few others pass it.
    """
    cdef Py_ssize_t i, lane, start, lanes = 2 * wanted + 2
    cdef ptrdiff_t kept
    cdef int64_t bound
    while count > 2 * lanes:
        memcpy(minima, keys, lanes * 8)
        start = lanes
        while start < count:
            for lane in range(min(lanes, count - start)):
                minima[lane] = min(minima[lane], keys[start + lane])
            start += lanes
        sort_keys(minima, lanes)
        bound = minima[wanted - 1]
        kept = 0
        for i in range(keep_vectors_up_to(keys, count, bound, &kept), count):
            keys[kept] = keys[i]
            kept += keys[i] <= bound
        count = kept
    sort_keys(keys, count)


cdef inline int64_t rank_key(
    const Rule* rule, Penalty penalty, int64_t gradient, int64_t hessian, Py_ssize_t index
) noexcept nogil:
    """An integer that orders like the leaf value. XGBoost gives a rare or absent category 0."""
    cdef double weight = word_to_double(hessian)
    cdef double step = newton_step(word_to_double(gradient), weight, penalty)
    cdef int64_t bits = <int64_t> to_bits(step)
    bits = bits if weight >= (rule.min_hessian if rule.like_xgboost else 1.0) else 0
    bits = bits ^ INT64_MAX if bits < 0 else bits
    return (bits & ~<int64_t> INDEX_MASK) | index


cdef inline void fill_keys(
    const Rule* shared,
    const int64_t* cells,
    Py_ssize_t words,
    Py_ssize_t count,
    Py_ssize_t output,
    int64_t* keys,
) noexcept nogil:
    cdef Rule rule = shared[0]
    cdef const int64_t* before
    cdef Py_ssize_t i
    keys[0] = rank_key(
        &rule, rule.penalty, gradient_of(cells, words, output), hessian_of(cells, words), 0
    )
    for i in range(1, count):
        before = cells + (i - 1) * words
        keys[i] = rank_key(
            &rule,
            rule.penalty,
            gradient_of(before + words, words, output) - gradient_of(before, words, output),
            hessian_of(before + words, words) - hessian_of(before, words),
            i,
        )


cdef Py_ssize_t drop_absent(
    int64_t* keys, const int64_t* cumulative, Py_ssize_t count, Py_ssize_t words
) noexcept nogil:
    cdef Py_ssize_t i, kept = 0
    cdef int64_t hessian, before = 0
    for i in range(count):
        hessian = hessian_of(cumulative + i * words, words)
        keys[kept] = keys[i]
        kept += hessian != before
        before = hessian
    return kept


cdef inline void read_cell(
    int64_t* cell, const int64_t* cumulative, Py_ssize_t index, Py_ssize_t words
) noexcept nogil:
    if index == 0:
        copy_cell(cell, cumulative, words)
    else:
        subtract_cells(cell, cumulative + index * words, cumulative + (index - 1) * words, words)


cdef struct Categories:
    Search search  # with a best split of its own, which holds this feature's candidates alone
    const int64_t* cumulative
    Py_ssize_t count
    const int32_t* codes
    const int64_t* missing
    int64_t* cells  # scratch


cdef void try_list(
    Categories* feature, Split* best, const int64_t* keys, Py_ssize_t count, bint missing_goes_left
) noexcept nogil:
    """Try sending left the first one, two and so on of these categories."""
    cdef const Rule* rule = feature.search.rule
    cdef Split* found = feature.search.best
    cdef Py_ssize_t i, index, words = rule.format.words
    cdef int64_t* cell
    cdef bint lighter
    for i in range(count):
        cell = feature.cells + i * words
        read_cell(cell, feature.cumulative, keys[i] & INDEX_MASK, words)
        if i:
            add_cells(cell, cell, cell - words, words)
    clear_split(found)
    if not scan_run(&feature.search, feature.cells, count, feature.missing, missing_goes_left):
        return
    # Of two lists for one split the lighter is kept, so an absent category joins the heavier side.
    lighter = (
        not rule.like_xgboost
        and found.feature == best.feature
        and found.gain == best.gain
        and hessian_of(left_cell(found), words) < hessian_of(left_cell(best), words)
    )
    if not (lighter or beats(found.tier, found.gain, found.place, best)):
        return
    found.category_count = found.bin + 1
    for i in range(found.category_count):
        index = keys[i] & INDEX_MASK
        split_categories(found, rule)[i] = <uint16_t> (
            index if feature.codes == NULL else feature.codes[index]
        )
    memcpy(best, found, split_bytes(rule))


cdef void try_order(
    Categories* feature, Split* best, int64_t* keys, Py_ssize_t output
) noexcept nogil:
    cdef const Rule* rule = feature.search.rule
    cdef Py_ssize_t i, wanted, count = feature.count, words = rule.format.words
    cdef int64_t* backwards = keys + key_room(rule)
    cdef int64_t* minima = backwards + key_room(rule)
    if words == 1:
        fill_keys(rule, feature.cumulative, 1, count, 0, keys)
    elif words == 2:
        fill_keys(rule, feature.cumulative, 2, count, 0, keys)
    else:
        fill_keys(rule, feature.cumulative, words, count, output, keys)
    if not rule.like_xgboost:
        count = drop_absent(keys, feature.cumulative, count, words)
    wanted = min(rule.max_categories, count - rule.like_xgboost)
    if wanted == 0:
        return
    if count <= 2 * wanted:
        sort_keys(keys, count)
        for i in range(wanted):
            backwards[i] = keys[count - 1 - i]
    else:
        for i in range(count):
            backwards[i] = ~keys[i]
        sort_least(keys, count, wanted, minima)
        sort_least(backwards, count, wanted, minima)
        for i in range(wanted):
            backwards[i] = ~backwards[i]
    try_list(feature, best, keys, wanted, False)
    try_list(feature, best, backwards, wanted, False)


cdef void scan_categories(
    Search* search,
    const int64_t* cumulative,
    Py_ssize_t count,
    const int32_t* codes,
    Py_ssize_t n_levels,
) noexcept nogil:
    """Try set splits of `count` categories, whose codes are their positions if `codes` is NULL."""
    cdef const Rule* rule = search.rule
    cdef Py_ssize_t index, output, words = rule.format.words
    cdef int64_t* missing = <int64_t*> search.scratch
    cdef Categories feature = Categories(search[0], cumulative, count, codes, NULL, missing + words)
    cdef int64_t single
    feature.search.best = <Split*> (feature.cells + (rule.max_categories + SCAN_PADDING) * words)
    subtract_cells(missing, search.total, cumulative + (count - 1) * words, words)
    if hessian_of(missing, words) > 0:
        feature.missing = missing

    if n_levels < rule.one_hot_below or n_levels == 1:
        for index in range(count):
            single = index
            try_list(&feature, search.best, &single, 1, False)
            if feature.missing != NULL:
                try_list(&feature, search.best, &single, 1, True)
        return
    for output in range(rule.format.width):
        if rule.format.width == 1 or gradient_of(search.total, words, output) != 0:
            try_order(
                &feature,
                search.best,
                <int64_t*> (<char*> feature.search.best + split_bytes(rule)),
                output,
            )
