# build: per SIMD level
"""The exact greedy scan of a node's sorted entries, and the partition that keeps them sorted.

A loop without branches adds up the rows' gradients in sorted order, and keeps the running sums
wherever the value changes. The shared vector scan then scores those a few hundred at a time. Zeros
and missing values that have no entries are each added at once, as a single sum.

With `node_candidates` set, the cumulative hessians serve as the node's weighted quantile summary,
which has no rank error, and only the first threshold of each quantile is scored.
"""

from boostcore.engine.base.matrix cimport value_at
from boostcore.engine.exact.layout cimport (
    ABOVE, BELOW, MISSING, MISSING_VALUES, NO_ROW, PIECES, ZERO_ROW, ZEROS, SortedColumn,
)
from boostcore.engine.grow.slots cimport Slot
from boostcore.engine.runtime.intrinsics cimport (
    add_pairs, load_pair, partition_vectors, prepare_kernels, store_pair, word_pair,
)
from boostcore.engine.split.category_scan cimport scan_categories
from boostcore.engine.split.gradient_sums cimport (
    Labelled, ManyWords, SumsFormat, SumsSize, ThreeWords, TwoWords, add_row, add_sums, clear_sums,
    copy_sums, subtract_sums, words_of,
)
from boostcore.engine.split.numeric_scan cimport SCAN_BLOCK, SCAN_PADDING, scan_run

cdef enum:
    FULL = SCAN_BLOCK - 32  # with this many thresholds pending, they are scored
    BEFORE_ZERO = -1  # the position of the threshold between the negative values and omitted zeros
    TILE_ENTRIES = 512

prepare_kernels()


# Thresholds that wait to be scored. A position is that of the first entry to the right.
cdef struct PendingThresholds:
    Search* search
    const Run* run
    const uint32_t* entries
    const int64_t* row_sums
    int64_t* running  # the sums of the entries so far
    const int64_t* missing  # the sums of the missing values, or NULL if the node has none
    const int64_t* zeros  # likewise for omitted zeros
    int64_t* cumulative
    int32_t* positions
    Py_ssize_t count
    bint any  # whether the run has had any threshold
    int64_t quantile  # the hessian between candidates, or 0
    int64_t next_quantile


cdef inline Py_ssize_t scratch_bins(const SortedLayout* layout) noexcept nogil:
    return max(layout.most_levels, <Py_ssize_t> SCAN_BLOCK) + SCAN_PADDING


cdef size_t run_scratch_bytes(const SortedLayout* layout, Py_ssize_t words) noexcept nogil:
    return (scratch_bins(layout) + 3) * (words * 8 + 4)


cdef inline void sum_entries(
    SumsSize* size, const PendingThresholds* run, Py_ssize_t start, Py_ssize_t count, int64_t* total
) noexcept nogil:
    cdef const int64_t* row_sums = run.row_sums
    cdef const uint32_t* entries = run.entries + start
    cdef SumsFormat format = run.search.rule.format
    cdef word_pair pair
    cdef Py_ssize_t i
    clear_sums(total, words_of(size, format.words))
    if SumsSize is TwoWords:
        pair = load_pair(total)
        for i in range(count):
            pair = add_pairs(pair, load_pair(row_sums + (entries[i] & ~1U)))
        store_pair(total, pair)
    else:
        for i in range(count):
            add_row(size, total, row_sums, entries[i] >> 1, format)


cdef inline void add_entries(
    SumsSize* size, PendingThresholds* pending, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    """Add some entries to the running sums, and a threshold before each that has a new value."""
    cdef Py_ssize_t i, count = pending.count
    cdef SumsFormat format = pending.search.rule.format
    cdef Py_ssize_t words = words_of(size, format.words)
    cdef const uint32_t* entries = pending.entries
    cdef const int64_t* row_sums = pending.row_sums
    cdef int64_t* cumulative = pending.cumulative
    cdef int64_t* running = pending.running
    cdef int32_t* positions = pending.positions
    cdef word_pair pair = load_pair(running)
    cdef uint32_t entry
    for i in range(start, stop):
        entry = entries[i]
        if SumsSize is TwoWords:
            store_pair(cumulative + 2 * count, pair)
            pair = add_pairs(pair, load_pair(row_sums + (entry & ~1U)))
        else:
            if entry & 1:
                copy_sums(cumulative + count * words, running, words)
            add_row(size, running, row_sums, entry >> 1, format)
        positions[count] = i
        count += entry & 1
    if SumsSize is TwoWords:
        store_pair(running, pair)
    pending.count = count


cdef inline void add_threshold(PendingThresholds* pending, int32_t position) noexcept nogil:
    cdef Py_ssize_t words = pending.search.rule.format.words
    copy_sums(pending.cumulative + pending.count * words, pending.running, words)
    pending.positions[pending.count] = position
    pending.count += 1


cdef void keep_quantiles(PendingThresholds* pending) noexcept nogil:
    cdef Py_ssize_t i, kept = 0, words = pending.search.rule.format.words
    cdef int64_t* sums = pending.cumulative
    for i in range(pending.count):
        if sums[i * words] >= pending.next_quantile:
            pending.next_quantile = (sums[i * words] // pending.quantile + 1) * pending.quantile
            copy_sums(sums + kept * words, sums + i * words, words)
            pending.positions[kept] = pending.positions[i]
            kept += 1
    pending.count = kept


cdef inline void name_rows(const PendingThresholds* pending) noexcept nogil:
    """Replace the new best split's place among the thresholds by the rows on either side of it."""
    cdef Py_ssize_t below = pending.run.counts[BELOW], present = below + pending.run.counts[ABOVE]
    best = pending.search.best
    cdef int32_t position = pending.positions[best.bin]
    if position == BEFORE_ZERO:
        best.bin, best.next_bin = pending.entries[below - 1] >> 1, ZERO_ROW
        return
    if position == below and pending.zeros != NULL:
        best.bin = ZERO_ROW
    else:
        best.bin = pending.entries[position - 1] >> 1
    best.next_bin = NO_ROW if position == present else <int32_t> (pending.entries[position] >> 1)


cdef void score_thresholds(PendingThresholds* pending) noexcept nogil:
    pending.any |= pending.count > 0
    if pending.quantile:
        keep_quantiles(pending)
    if scan_run(pending.search, pending.cumulative, pending.count, pending.missing, False):
        name_rows(pending)
    if pending.missing != NULL:
        if scan_run(pending.search, pending.cumulative, pending.count, pending.missing, True):
            name_rows(pending)
    pending.count = 0


cdef inline void walk(
    SumsSize* size, PendingThresholds* pending, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    cdef Py_ssize_t end
    if start == 0 < stop and pending.running[0] == 0:
        # Nothing lies to the left of the least value.
        add_entries(size, pending, 0, 1)
        pending.count = 0
        start = 1
    while start < stop:
        end = min(stop, start + SCAN_BLOCK - pending.count)
        add_entries(size, pending, start, end)
        start = end
        if pending.count >= FULL:
            score_thresholds(pending)


cdef inline bint search_categories(
    SumsSize* size, const RunScanner* scanner, PendingThresholds* pending
) noexcept nogil:
    cdef Py_ssize_t i, present = pending.run.counts[ABOVE], feature = pending.search.feature
    add_entries(size, pending, 0, 1)
    pending.count = 0
    add_entries(size, pending, 1, present)
    add_threshold(pending, present)
    for i in range(pending.count):
        pending.positions[i] = <int32_t> value_at(
            scanner.layout.matrix, pending.entries[pending.positions[i] - 1] >> 1, feature
        )
    scan_categories(
        pending.search,
        pending.cumulative,
        pending.count,
        pending.positions,
        scanner.layout.columns[feature].n_levels,
    )
    return pending.count > 1 or pending.running[0] < pending.search.total[0]


cdef inline bint search_entries(
    SumsSize* size, const RunScanner* scanner, Search* search, const Run* run,
    const uint32_t* entries,
) noexcept nogil:
    cdef const SortedColumn* column = scanner.layout.columns + search.feature
    cdef Py_ssize_t words = words_of(size, search.rule.format.words)
    cdef Py_ssize_t below = run.counts[BELOW], present = below + run.counts[ABOVE]
    cdef int64_t* running = scanner.scratch + scratch_bins(scanner.layout) * words
    cdef int64_t* missing = running + words
    cdef int64_t* omitted = missing + words
    cdef PendingThresholds pending = PendingThresholds(
        search, run, entries, scanner.row_sums, running, NULL, NULL, scanner.scratch,
        <int32_t*> (omitted + words), 0, False, 0, 0,
    )
    clear_sums(running, words)
    if column.n_levels:
        return present > 0 and search_categories(size, scanner, &pending)
    sum_entries(size, &pending, present, run.counts[MISSING], missing)
    if scanner.omitted != NOTHING:
        sum_entries(size, &pending, 0, present, omitted)
        add_sums(omitted, omitted, missing, words)
        # The omitted rows stay together, so the listed ones must be enough for the other child.
        if <double> omitted[0] < search.rule.min_hessian:
            return False
        subtract_sums(omitted, search.total, omitted, words)
    if scanner.omitted == ZEROS and omitted[0] > 0:
        pending.zeros = omitted
    missing = omitted if scanner.omitted == MISSING_VALUES else missing
    if missing[0] > 0:
        pending.missing = missing
    if scanner.node_candidates:
        pending.quantile = (search.total[0] - missing[0]) // scanner.node_candidates + 1

    walk(size, &pending, 0, below)
    if pending.zeros != NULL:
        if below:
            add_threshold(&pending, BEFORE_ZERO)
        add_sums(running, running, pending.zeros, words)
    walk(size, &pending, below, present)
    if pending.quantile:
        score_thresholds(&pending)
        pending.quantile = 0
    if pending.missing != NULL and running[0] > 0:
        add_threshold(&pending, present)
    score_thresholds(&pending)
    return pending.any


cdef bint search_run(
    const RunScanner* scanner, Search* search, const Run* run, const uint32_t* entries
) noexcept nogil:
    """Try a feature's splits of a node, and return False if it can split no descendant either."""
    if search.rule.format.labelled and not scanner.is_summed:
        return search_entries(<Labelled*> NULL, scanner, search, run, entries)
    if search.rule.format.words == 2:
        return search_entries(<TwoWords*> NULL, scanner, search, run, entries)
    if search.rule.format.words == 3:
        return search_entries(<ThreeWords*> NULL, scanner, search, run, entries)
    return search_entries(<ManyWords*> NULL, scanner, search, run, entries)


cdef inline void partition(
    const Slot* by_row, RowFilter selected, const uint32_t* entries, Py_ssize_t count,
    uint32_t** ends,
) noexcept nogil:
    """Append each entry to `ends[0]` or, if its row is selected, to `ends[1]`, in a stable order.

    An entry's "value changed" bit takes in those of the entries that went the other way before it.
    """
    cdef uint8_t leaves[TILE_ENTRIES]
    cdef uint32_t changed[2]
    cdef uint32_t* stayer
    cdef uint32_t* leaver
    cdef uint32_t entry, side, stayer_changed, leaver_changed
    cdef Py_ssize_t i, size, done
    changed[0] = changed[1] = 0
    while count:
        size = min(count, <Py_ssize_t> TILE_ENTRIES)
        # A loop of its own lets the scattered reads overlap.
        for i in range(size):
            leaves[i] = <uint32_t> (by_row[entries[i] >> 1] - selected.least) < selected.count
        done = partition_vectors(entries, leaves, size, ends, changed)
        stayer, leaver = ends[0], ends[1]
        stayer_changed, leaver_changed = changed[0], changed[1]
        for i in range(done, size):
            entry, side = entries[i], leaves[i]
            stayer[0] = entry | stayer_changed
            leaver[0] = entry | leaver_changed
            stayer_changed = (stayer_changed | entry) & side
            leaver_changed = (leaver_changed | entry) & (side ^ 1)
            stayer += side ^ 1
            leaver += side
        ends[0], ends[1] = stayer, leaver
        changed[0], changed[1] = stayer_changed, leaver_changed
        entries += size
        count -= size


cdef void partition_run(
    const Run* run,
    const uint32_t* entries,
    const RowFilter* selected,
    uint32_t* stayers,
    uint32_t* leavers,
    Run* halves,
) noexcept nogil:
    """Copy a run's entries to two places, and count each half's pieces.

    Each place needs room for the whole run. One of them may be the run itself.
    """
    cdef uint32_t* ends[2]
    cdef Py_ssize_t piece, count
    ends[0], ends[1] = stayers, leavers
    for piece in range(PIECES):
        count = run.counts[piece]
        stayers = ends[0]
        if count and selected.large != NULL:
            partition(selected.large, selected[0], entries, count, ends)
        elif count:
            partition(selected.small, selected[0], entries, count, ends)
        halves[0].counts[piece] = ends[0] - stayers
        halves[1].counts[piece] = count - (ends[0] - stayers)
        entries += count
