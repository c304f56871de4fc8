# build: per SIMD level
"""Optimal partitioning of a categorical feature.

The best split of the categories in two is a cut through their order by leaf value (Fisher, 1958).
A split lists only a few dozen categories, taken from either end of that order, so thousands of
levels need no full sort. Vector loops pick the heavy categories, which hold enough hessian to have
a leaf value, and select each end. The numeric scan then scores the cuts, for each output in turn.

Listed categories go left, and missing values go right. The list from the other end of the order
covers the split that keeps the missing values with these categories.

LightGBM and scikit-learn instead leave rare categories out, and rank the rest by smoothed values.
`try_smoothed_order` follows them, with the same selection and the same scan.
"""

from libc.math cimport INFINITY, ceil
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport INT64_MAX, uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy, memset

from boostcore.engine.base.exp_log cimport to_bits
from boostcore.engine.base.small_sort cimport KEY_LANES, select_key, sort_keys
from boostcore.engine.runtime.intrinsics cimport (
    keep_vectors_up_to, list_vectors, prepare_kernels, word_to_double,
)
from boostcore.engine.split.candidate cimport (
    Split, beats, clear_split, left_sums, split_bytes, split_categories,
)
from boostcore.engine.split.extreme_categories cimport LEAST_FILTERED, MOST_WANTED, mark_middle
from boostcore.engine.split.gain cimport (
    LEFT_OUT, LEFT_OUT_RANKING_MISSING, NEUTRAL, Penalty, newton_step,
)
from boostcore.engine.split.gradient_sums cimport (
    add_sums, copy_sums, count_of, gradient_of, has_counts, hessian_of, subtract_sums,
)
from boostcore.engine.split.numeric_scan cimport SCAN_PADDING, scan_run


cdef enum:
    INDEX_MASK = 0xFFFF  # a rank key ends in its category's index, so no two are equal

prepare_kernels()


cdef inline Py_ssize_t key_room(const SplitRule* rule) noexcept nogil:
    return rule.most_levels + SCAN_PADDING


cdef size_t scan_scratch_bytes(const SplitRule* rule) noexcept nogil:
    """Return how much scratch memory a search needs, for a feature of any kind."""
    cdef size_t sums_words = (1 + rule.max_categories + SCAN_PADDING) * rule.format.words
    return sums_words * 8 + split_bytes(rule) + 4 * key_room(rule) * 8


cdef inline Py_ssize_t keep_up_to(int64_t* keys, Py_ssize_t count, int64_t bound) noexcept nogil:
    cdef ptrdiff_t kept = 0
    cdef Py_ssize_t i
    for i in range(keep_vectors_up_to(keys, count, bound, &kept), count):
        keys[kept] = keys[i]
        kept += keys[i] <= bound
    return kept


cdef void sort_least(
    int64_t* keys, Py_ssize_t count, Py_ssize_t wanted, int64_t* minima
) noexcept nogil:
    """Bring the `wanted` least keys to the front, in order. The others may be lost.

    The keys are dealt into lanes. At least `wanted` keys do not exceed the `wanted`-th least of the
    lanes' minima, so every key above that bound is dropped, and few are left to sort.
    """
    cdef Py_ssize_t lane, start, lanes = 2 * wanted + 2
    while count > 2 * lanes:
        memcpy(minima, keys, lanes * 8)
        start = lanes
        while start < count:
            for lane in range(min(lanes, count - start)):
                minima[lane] = min(minima[lane], keys[start + lane])
            start += lanes
        count = keep_up_to(keys, count, select_key(minima, lanes, wanted - 1))
    if count > wanted + KEY_LANES:
        count = keep_up_to(keys, count, select_key(keys, count, wanted - 1))
    sort_keys(keys, count)


cdef inline int64_t rank_key(
    Penalty penalty, int64_t gradient, int64_t hessian, Py_ssize_t index
) noexcept nogil:
    """Return an integer that sorts like the leaf value. For a value of 0 it equals `index`."""
    cdef double step = newton_step(word_to_double(gradient), word_to_double(hessian), penalty)
    cdef int64_t bits = <int64_t> to_bits(step)
    bits = bits ^ INT64_MAX if bits < 0 else bits
    return (bits & ~<int64_t> INDEX_MASK) | index


# The categories of one node in order of their leaf values, in scratch memory.
cdef struct CategoryOrder:
    int64_t* keys  # the rank keys, of which the least end up sorted at the front
    int64_t* backwards  # the greatest keys, in descending order
    int64_t* spare
    uint32_t* heavy  # the indices of the categories that are not light, or `n_ranked` of them
    uint8_t* light  # per category: whether it is too rare to have a leaf value
    Py_ssize_t n_heavy
    Py_ssize_t n_ranked  # those of them that get keys


cdef inline void find_heavy(
    CategoryOrder* order, const int64_t* cumulative, Py_ssize_t words, Py_ssize_t count,
    double least, const uint8_t* is_rare,
) noexcept nogil:
    cdef int64_t needed = <int64_t> ceil(min(max(least, 1.0), 2.0**62))
    cdef uint8_t* light = order.light
    cdef const int64_t* before
    cdef Py_ssize_t i
    light[0] = hessian_of(cumulative, words) < needed
    for i in range(1, count):
        before = cumulative + (i - 1) * words
        light[i] = hessian_of(before + words, words) - hessian_of(before, words) < needed
    for i in range(0 if is_rare == NULL else count):
        light[i] |= is_rare[i]
    order.n_heavy = order.n_ranked = list_unmarked(light, count, order.heavy)


cdef inline Py_ssize_t list_unmarked(
    const uint8_t* marks, Py_ssize_t count, uint32_t* indices
) noexcept nogil:
    cdef uint32_t* end = indices
    cdef Py_ssize_t i
    for i in range(list_vectors(marks, count, 0, True, &end), count):
        end[0] = i
        end += not marks[i]
    return end - indices


cdef inline void keep_extremes(
    CategoryOrder* order, Penalty penalty, const int64_t* cumulative, Py_ssize_t words,
    Py_ssize_t count, Py_ssize_t wanted,
) noexcept nogil:
    """Leave in `heavy` little more than the `wanted` categories at each end, for one output."""
    cdef uint8_t* marks = <uint8_t*> order.backwards
    if order.n_heavy < max(LEAST_FILTERED, count // 4) or not 0 < wanted <= MOST_WANTED:
        return
    if words <= 2 and penalty.l1 == 0 and penalty.max_step == INFINITY and penalty.l2 < 2.0**100:
        mark_middle(
            cumulative, words, count, penalty.l2, wanted, order.light, <float*> order.spare, marks
        )
        order.n_ranked = list_unmarked(marks, count, order.heavy)


cdef inline void fill_keys(
    CategoryOrder* order, Penalty penalty, const int64_t* cumulative, Py_ssize_t words,
    Py_ssize_t output,
) noexcept nogil:
    cdef int64_t* keys = order.keys
    cdef int64_t* hessians = order.spare
    cdef const uint32_t* heavy = order.heavy
    cdef const int64_t* sums
    cdef Py_ssize_t i, count = order.n_ranked
    cdef int64_t gradient, hessian
    for i in range(count):
        sums = cumulative + heavy[i] * words
        gradient, hessian = gradient_of(sums, words, output), hessian_of(sums, words)
        if heavy[i]:
            gradient -= gradient_of(sums - words, words, output)
            hessian -= hessian_of(sums - words, words)
        keys[i], hessians[i] = gradient, hessian
    for i in range(count):
        keys[i] = rank_key(penalty, keys[i], hessians[i], heavy[i])


cdef const int64_t* merge_light(
    const CategoryOrder* order, const int64_t* keys, Py_ssize_t count, Py_ssize_t wanted, int step
) noexcept nogil:
    """Rank light categories at 0, as XGBoost did up to 3.3. `step` is -1 where the keys descend."""
    cdef Py_ssize_t i, taken = 0, left = count - order.n_heavy
    cdef int64_t index = 0 if step > 0 else count - 1
    for i in range(wanted):
        while left and not order.light[index]:
            index += step
        if left and (taken == order.n_heavy or (index < keys[taken]) == (step > 0)):
            order.spare[i] = index
            index += step
            left -= 1
        else:
            order.spare[i] = keys[taken]
            taken += 1
    return order.spare


cdef inline void read_sums(
    int64_t* sums, const int64_t* cumulative, Py_ssize_t index, Py_ssize_t words
) noexcept nogil:
    if index == 0:
        copy_sums(sums, cumulative, words)
    else:
        subtract_sums(sums, cumulative + index * words, cumulative + (index - 1) * words, words)


# The scan of one categorical feature in one node.
cdef struct CategoryScan:
    Search search  # with a best split of its own, which holds this feature's candidates alone
    const int64_t* cumulative
    Py_ssize_t count
    const int32_t* codes
    const int64_t* missing  # the sums of the missing values, or NULL
    int64_t* listed  # scratch for the cumulative sums of the list that is being tried


cdef void try_list(
    CategoryScan* feature, Split* best, const int64_t* keys, Py_ssize_t count,
    bint missing_goes_left,
) noexcept nogil:
    """Try sending left the first of these categories, then the first two, and so on."""
    cdef const SplitRule* rule = feature.search.rule
    cdef Split* found = feature.search.best
    cdef Py_ssize_t i, index, words = rule.format.words
    cdef int64_t* sums
    cdef bint lighter
    for i in range(count):
        sums = feature.listed + i * words
        read_sums(sums, feature.cumulative, keys[i] & INDEX_MASK, words)
        if i:
            add_sums(sums, sums, sums - words, words)
    clear_split(found)
    if not scan_run(&feature.search, feature.listed, count, feature.missing, missing_goes_left):
        return
    # Of two lists for one split the lighter is kept, so an absent category joins the heavier side.
    lighter = (
        rule.rare_categories != NEUTRAL
        and found.feature == best.feature
        and found.gain == best.gain
        and hessian_of(left_sums(found), words) < hessian_of(left_sums(best), words)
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


cdef void sort_ends(CategoryOrder* order, Py_ssize_t wanted) noexcept nogil:
    """Sort the `wanted` least keys into `keys`, and the `wanted` greatest into `backwards`."""
    cdef int64_t* keys = order.keys
    cdef int64_t* backwards = order.backwards
    cdef Py_ssize_t i, count = order.n_ranked
    if count <= 2 * wanted:
        sort_keys(keys, count)
        for i in range(min(wanted, count)):
            backwards[i] = keys[count - 1 - i]
        return
    for i in range(count):
        backwards[i] = ~keys[i]
    sort_least(keys, count, wanted, order.spare)
    sort_least(backwards, count, wanted, order.spare)
    for i in range(wanted):
        backwards[i] = ~backwards[i]


cdef inline CategoryOrder open_order(const CategoryScan* feature) noexcept nogil:
    cdef Py_ssize_t room = key_room(feature.search.rule)
    cdef int64_t* keys = <int64_t*> (<char*> feature.search.best + split_bytes(feature.search.rule))
    cdef uint32_t* heavy = <uint32_t*> (keys + 3 * room)
    cdef uint8_t* light = <uint8_t*> (heavy + room)
    return CategoryOrder(keys, keys + room, keys + 2 * room, heavy, light, 0, 0)


cdef inline void try_orders(CategoryScan* feature, Split* best, Py_ssize_t words) noexcept nogil:
    cdef const SplitRule* rule = feature.search.rule
    cdef bint ranks_light = rule.rare_categories == NEUTRAL
    cdef Py_ssize_t output, wanted
    cdef CategoryOrder order = open_order(feature)
    cdef const int64_t* listed
    cdef int step
    cdef double least = rule.min_hessian * ranks_light
    find_heavy(&order, feature.cumulative, words, feature.count, least, NULL)
    wanted = feature.count - 1 if ranks_light else order.n_heavy
    wanted = min(rule.max_categories, wanted)
    keep_extremes(&order, rule.penalty, feature.cumulative, words, feature.count, wanted)
    for output in range(rule.format.width if wanted else 0):
        if rule.format.width > 1 and gradient_of(feature.search.total, words, output) == 0:
            continue
        fill_keys(&order, rule.penalty, feature.cumulative, words, output)
        sort_ends(&order, wanted)
        for step in range(1, -2, -2):
            listed = order.keys if step > 0 else order.backwards
            if ranks_light and order.n_heavy < feature.count:
                listed = merge_light(&order, listed, feature.count, wanted, step)
            try_list(feature, best, listed, wanted, False)


cdef inline int64_t rows_in(const Search* search, const int64_t* sums) noexcept nogil:
    """Return the rows of a category: their count if there is one, or else its estimate."""
    cdef Py_ssize_t words = search.rule.format.words
    if has_counts(&search.rule.format):
        return count_of(sums, &search.rule.format)
    return <int64_t> (hessian_of(sums, words) * search.node.rows_per_hessian + 0.5)


cdef void try_groups(
    CategoryScan* feature, Split* best, const int64_t* keys, Py_ssize_t count, int64_t* lengths
) noexcept nogil:
    """Do as `try_list` does, but only try cuts that are `min_category_rows` apart.

    The keys hold inverted indices. The one after the last category's is the missing values'.
    """
    cdef const SplitRule* rule = feature.search.rule
    cdef Split* found = feature.search.best
    cdef Py_ssize_t i, index, n_cuts = 0, words = rule.format.words
    cdef int64_t rows, left = 0, group = 0
    cdef int64_t* sums = feature.listed
    cdef int64_t own[8]  # one output and a count, in the room of the widest vector
    memset(sums, 0, words * 8)
    for i in range(count):
        index = ~keys[i] & INDEX_MASK
        if index < feature.count:
            read_sums(own, feature.cumulative, index, words)
        else:
            copy_sums(own, feature.missing, words)
        add_sums(sums, sums, own, words)
        rows = rows_in(&feature.search, own)
        left += rows
        group += rows
        if left < rule.min_rows or hessian_of(sums, words) < rule.min_hessian:
            continue
        if feature.search.node.rows - left < max(rule.min_rows, rule.min_category_rows):
            break
        if group >= rule.min_category_rows:
            group = 0
            lengths[n_cuts] = i + 1
            n_cuts += 1
            copy_sums(sums + words, sums, words)
            sums += words
    clear_split(found)
    if not scan_run(&feature.search, feature.listed, n_cuts, feature.missing, False):
        return
    if not beats(found.tier, found.gain, found.place, best):
        return
    for i in range(lengths[found.bin]):
        index = ~keys[i] & INDEX_MASK
        if index < feature.count:
            split_categories(found, rule)[found.category_count] = index
            found.category_count += 1
        else:
            found.missing_goes_left = True
    if found.category_count == 0:
        list_all_present(feature, found)
    found.has_category_l2 = True
    memcpy(best, found, split_bytes(rule))


cdef void list_all_present(const CategoryScan* feature, Split* split) noexcept nogil:
    """Turn round a split that sends only the missing values left, since a list cannot be empty."""
    cdef const SplitRule* rule = feature.search.rule
    cdef Py_ssize_t index
    for index in range(feature.count):
        split_categories(split, rule)[index] = index
    split.category_count = feature.count
    split.missing_goes_left = False
    subtract_sums(left_sums(split), feature.search.total, feature.missing, rule.format.words)


cdef inline void try_smoothed_order(
    CategoryScan* feature, Split* best, Py_ssize_t words
) noexcept nogil:
    """Order the categories that have enough rows by G / (H + smoothing), and try half of them."""
    cdef SplitRule rule = feature.search.rule[0]
    cdef bint ranks_missing = rule.rare_categories == LEFT_OUT_RANKING_MISSING
    cdef Penalty smoothing = Penalty(0.0, rule.category_hessian, INFINITY)
    cdef CategoryOrder order = open_order(feature)
    cdef const int64_t* missing = feature.missing
    cdef Py_ssize_t i, half, wanted
    # LightGBM rounds its estimate of a category's rows, and scikit-learn does not.
    cdef double least = rule.category_rows if ranks_missing else ceil(rule.category_rows) - 0.5
    least *= <double> hessian_of(feature.search.total, words) / max(feature.search.node.rows, 1)
    find_heavy(&order, feature.cumulative, words, feature.count, least, feature.search.is_rare)
    keep_extremes(&order, smoothing, feature.cumulative, words, feature.count, rule.max_categories)
    fill_keys(&order, smoothing, feature.cumulative, words, 0)
    if ranks_missing and missing != NULL and hessian_of(missing, words) >= least:
        order.keys[order.n_ranked] = rank_key(
            smoothing, gradient_of(missing, words, 0), hessian_of(missing, words), feature.count
        )
        order.n_heavy += 1
        order.n_ranked += 1
    if order.n_heavy <= ranks_missing:
        return
    for i in range(order.n_ranked):  # Of equal values, the lower code has the lower ratio.
        order.keys[i] ^= INDEX_MASK
    half = (order.n_heavy + 1) // 2
    wanted = min(rule.max_categories, half)
    sort_ends(&order, wanted)
    rule.penalty.l2 += rule.category_l2
    rule.last_tie_wins = False
    feature.search.rule = &rule
    try_groups(feature, best, order.backwards, wanted, order.spare)
    try_groups(feature, best, order.keys, min(wanted, half - ranks_missing), order.spare)


cdef inline void try_singles(CategoryScan* feature, Split* best) noexcept nogil:
    """Try sending each category left on its own."""
    cdef const Search* search = &feature.search
    cdef const SplitRule* rule = search.rule
    cdef int64_t index, rows = 0
    for index in range(feature.count):
        if search.is_rare != NULL and search.is_rare[index]:
            continue
        if rule.limits_bins:
            read_sums(feature.listed, feature.cumulative, index, rule.format.words)
            rows = rows_in(search, feature.listed)
        if not rule.limits_bins or min(rows, search.node.rows - rows) >= rule.min_rows:
            try_list(feature, best, &index, 1, False)
        if feature.missing != NULL and rule.rare_categories < LEFT_OUT:
            rows += rows_in(search, feature.missing) if rule.limits_bins else 0
            if not rule.limits_bins or min(rows, search.node.rows - rows) >= rule.min_rows:
                try_list(feature, best, &index, 1, True)


cdef void scan_categories(
    Search* search, const int64_t* cumulative, Py_ssize_t count, const int32_t* codes, int n_levels
) noexcept nogil:
    """Try set splits of `count` categories, whose codes are their positions if `codes` is NULL."""
    cdef const SplitRule* rule = search.rule
    cdef Py_ssize_t words = rule.format.words
    cdef int64_t* missing = search.scratch
    feature = CategoryScan(search[0], cumulative, count, codes, NULL, missing + words)
    feature.search.best = <Split*> (feature.listed + (rule.max_categories + SCAN_PADDING) * words)
    subtract_sums(missing, search.total, cumulative + (count - 1) * words, words)
    if hessian_of(missing, words) > 0:
        feature.missing = missing

    if n_levels < rule.one_hot_below or n_levels == 1:
        try_singles(&feature, search.best)
    elif rule.rare_categories >= LEFT_OUT and words == 1:
        try_smoothed_order(&feature, search.best, 1)
    elif rule.rare_categories >= LEFT_OUT:
        try_smoothed_order(&feature, search.best, words)
    elif words == 1:
        try_orders(&feature, search.best, 1)
    elif words == 2:
        try_orders(&feature, search.best, 2)
    else:
        try_orders(&feature, search.best, words)
