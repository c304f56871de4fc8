# build: per SIMD level
"""Set splits of a categorical feature.

The best split of the categories in two is a cut through their order by leaf value (Fisher, 1958).
A split lists only a few dozen categories, taken from either end of that order, so thousands of
levels need no sort: a vector loop finds their values, and a quickselect finds each end. The cuts
are then scored by the ordinary scan. With several outputs, each output's order is tried.

Listed categories go left. Missing values stay with the rest; the other end's list covers the
other case.
"""

from libc.math cimport INFINITY, NAN
from libc.stdint cimport uint16_t
from libc.stdlib cimport llabs
from libc.string cimport memcpy

from boostcore.engine.cells cimport (
    add_cells,
    copy_cell,
    gradient_of,
    hessian_of,
    subtract_cells,
)
from boostcore.engine.gain cimport Penalty, newton_step
from boostcore.engine.intrinsics cimport word_to_double
from boostcore.engine.scan cimport SCAN_CELLS, SCAN_PADDING, scan_run
from boostcore.engine.splits cimport (
    Split,
    beats,
    clear_split,
    left_cell,
    split_bytes,
    split_categories,
)


cdef struct Ranked:
    double key
    int64_t index  # negated at the high end, so that both ends sort ascending


cdef struct End:
    Ranked* items
    Py_ssize_t count
    double bound  # nothing above this can be among the first


cdef inline Py_ssize_t end_capacity(const Rule* rule) noexcept nogil:
    return 2 * rule.max_categories + SCAN_CELLS


cdef size_t scan_scratch_bytes(const Rule* rule) noexcept nogil:
    """The scratch memory that a search needs, for a feature of any kind."""
    cdef size_t cells = 3 + rule.max_categories + SCAN_PADDING
    return cells * rule.format.words * 8 + split_bytes(rule) + 2 * end_capacity(rule) * sizeof(Ranked)


cdef inline bint before(Ranked first, Ranked second) noexcept nogil:
    return (first.key < second.key) | ((first.key == second.key) & (first.index < second.index))


cdef void order_first(Ranked* items, Py_ssize_t count, Py_ssize_t wanted, bint sort) noexcept nogil:
    """Bring the `wanted` least items to the front, and sort them if asked to."""
    cdef Py_ssize_t i, split
    cdef Ranked pivot, item
    while count > 1 and wanted > 0 and (sort or wanted < count):
        # A scrambled position, since keys often arrive in order.
        i = <size_t> (count * 2654435761U + wanted) % <size_t> count
        pivot = items[i]
        items[i] = items[count - 1]
        split = 0
        for i in range(count - 1):
            item = items[i]
            items[i] = items[split]
            items[split] = item
            split += before(item, pivot)
        items[count - 1] = items[split]
        items[split] = pivot
        if split >= wanted:
            count = split
            continue
        if sort:
            order_first(items, split, split, True)
        items += split + 1
        count -= split + 1
        wanted -= split + 1


cdef inline void offer(
    End* end, const double* keys, Py_ssize_t start, Py_ssize_t count, int sign, Py_ssize_t wanted
) noexcept nogil:
    cdef Ranked* items = end.items
    cdef Py_ssize_t i, size = end.count
    cdef double bound = end.bound
    for i in range(count):
        if sign * keys[i] <= bound:
            items[size] = Ranked(sign * keys[i], sign * (start + i))
            size += 1
    if size > 2 * wanted:
        order_first(items, size, wanted, False)
        size = wanted
        end.bound = -INFINITY
        for i in range(size):
            end.bound = max(end.bound, items[i].key)
    end.count = size


cdef inline void fill_keys(
    const Rule* rule,
    const int64_t* cumulative,
    Py_ssize_t words,
    Py_ssize_t start,
    Py_ssize_t count,
    Py_ssize_t output,
    double* keys,
) noexcept nogil:
    """Leaf values. XGBoost gives a rare or absent category 0; otherwise an absent one has none."""
    cdef Penalty penalty = rule.penalty
    cdef double least = rule.min_hessian if rule.like_xgboost else 1.0
    cdef double fallback = 0.0 if rule.like_xgboost else NAN
    cdef const int64_t* cell = cumulative + start * words
    cdef double hessian, gradient, step
    cdef Py_ssize_t i
    if start == 0:
        hessian = word_to_double(hessian_of(cell, words))
        step = newton_step(word_to_double(gradient_of(cell, words, output)), hessian, penalty)
        keys[0] = step if hessian >= least else fallback
    for i in range(start == 0, count):
        hessian = word_to_double(
            hessian_of(cell + i * words, words) - hessian_of(cell + (i - 1) * words, words)
        )
        gradient = word_to_double(
            gradient_of(cell + i * words, words, output)
            - gradient_of(cell + (i - 1) * words, words, output)
        )
        step = newton_step(gradient, hessian, penalty)
        keys[i] = step if hessian >= least else fallback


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
    Categories* feature, Split* best, const Ranked* items, Py_ssize_t count, bint missing_goes_left
) noexcept nogil:
    """Try sending left the first one, two and so on of these categories."""
    cdef const Rule* rule = feature.search.rule
    cdef Split* found = feature.search.best
    cdef Py_ssize_t i, index, words = rule.format.words
    cdef int64_t* cell
    cdef bint lighter
    for i in range(count):
        cell = feature.cells + i * words
        read_cell(cell, feature.cumulative, llabs(items[i].index), words)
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
        index = llabs(items[i].index)
        split_categories(found, rule)[i] = <uint16_t> (
            index if feature.codes == NULL else feature.codes[index]
        )
    memcpy(best, found, split_bytes(rule))


cdef void try_order(
    Categories* feature, Split* best, Ranked* scratch, Py_ssize_t output
) noexcept nogil:
    cdef const Rule* rule = feature.search.rule
    cdef Py_ssize_t count, start = 0, words = rule.format.words
    cdef Py_ssize_t wanted = min(rule.max_categories, feature.count - rule.like_xgboost)
    cdef End ends[2]
    cdef double keys[SCAN_CELLS]
    cdef int end
    for end in range(2):
        ends[end] = End(scratch + end * end_capacity(rule), 0, INFINITY)
    while start < feature.count:
        count = min(<Py_ssize_t> SCAN_CELLS, feature.count - start)
        if words == 1:
            fill_keys(rule, feature.cumulative, 1, start, count, 0, keys)
        else:
            fill_keys(rule, feature.cumulative, words, start, count, output, keys)
        offer(&ends[0], keys, start, count, 1, wanted)
        offer(&ends[1], keys, start, count, -1, wanted)
        start += count
    for end in range(2):
        order_first(ends[end].items, ends[end].count, wanted, True)
        try_list(feature, best, ends[end].items, min(wanted, ends[end].count), False)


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
    cdef Categories feature = Categories(search[0], cumulative, count, codes, NULL, missing + 3 * words)
    cdef Ranked single
    feature.search.best = <Split*> (feature.cells + (rule.max_categories + SCAN_PADDING) * words)
    subtract_cells(missing, search.total, cumulative + (count - 1) * words, words)
    if hessian_of(missing, words) > 0:
        feature.missing = missing

    if n_levels < rule.one_hot_below or n_levels == 1:
        for index in range(count):
            single.index = index
            try_list(&feature, search.best, &single, 1, False)
            if feature.missing != NULL:
                try_list(&feature, search.best, &single, 1, True)
        return
    for output in range(rule.format.width):
        if rule.format.width == 1 or gradient_of(search.total, words, output) != 0:
            try_order(
                &feature,
                search.best,
                <Ranked*> (<char*> feature.search.best + split_bytes(rule)),
                output,
            )
