# build: per SIMD level
"""The exact scan: every threshold between two distinct values of a node.

A loop without branches adds up the rows' cells in sorted order, and keeps the running sum wherever
the value changes. The shared vector scan then scores those sums a few hundred at a time. Zeros and
missing values that have no entries join in as one cell each.

With `node_candidates` set, the cumulative hessians serve as the node's weighted quantile summary,
which has no rank error, and only the first threshold of each quantile is scored.
"""

from boostcore.engine.base.matrix cimport value_at
from boostcore.engine.exact.layout cimport (
    ABOVE,
    BELOW,
    MISSING,
    MISSING_VALUES,
    NO_ROW,
    NOTHING,
    ZERO_ROW,
    ZEROS,
    SortedColumn,
)
from boostcore.engine.runtime.intrinsics cimport add_pairs, load_pair, store_pair, word_pair
from boostcore.engine.split.category_scan cimport scan_categories
from boostcore.engine.split.gradient_sums cimport (
    CellFormat,
    CellSize,
    Labelled,
    ManyWords,
    ThreeWords,
    TwoWords,
    add_cells,
    add_row,
    clear_cell,
    copy_cell,
    subtract_cells,
    words_of,
)
from boostcore.engine.split.numeric_scan cimport SCAN_CELLS, SCAN_PADDING, scan_run

cdef enum:
    FULL = SCAN_CELLS - 32
    BEFORE_ZERO = -1


# Thresholds that wait to be scored. A position is that of the first entry to the right.
cdef struct Thresholds:
    Search* search
    const Run* run
    const uint32_t* entries
    const int64_t* row_cells
    int64_t* running
    const int64_t* missing  # NULL if the node has none
    const int64_t* zeros  # likewise
    int64_t* cumulative
    int32_t* positions
    Py_ssize_t count
    bint any
    int64_t quantile  # the hessian between candidates, or 0
    int64_t next_quantile


cdef inline Py_ssize_t scratch_cells(const SortedLayout* layout) noexcept nogil:
    return max(layout.most_levels, <Py_ssize_t> SCAN_CELLS) + SCAN_PADDING


cdef size_t run_scratch_bytes(const SortedLayout* layout, Py_ssize_t words) noexcept nogil:
    return (scratch_cells(layout) + 3) * (words * 8 + 4)


cdef inline void sum_entries(
    CellSize* size,
    int64_t* total,
    const int64_t* row_cells,
    const uint32_t* entries,
    Py_ssize_t count,
    CellFormat format,
) noexcept nogil:
    cdef word_pair pair
    cdef Py_ssize_t i
    clear_cell(total, words_of(size, format.words))
    if CellSize is TwoWords:
        pair = load_pair(total)
        for i in range(count):
            pair = add_pairs(pair, load_pair(row_cells + (entries[i] & ~1U)))
        store_pair(total, pair)
    else:
        for i in range(count):
            add_row(size, total, row_cells, entries[i] >> 1, format)


cdef inline void add_entries(
    CellSize* size, Thresholds* waiting, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    """Take in some entries, each of which may add one threshold."""
    cdef Py_ssize_t i, count = waiting.count
    cdef CellFormat format = waiting.search.rule.format
    cdef Py_ssize_t words = words_of(size, format.words)
    cdef const uint32_t* entries = waiting.entries
    cdef const int64_t* row_cells = waiting.row_cells
    cdef int64_t* cumulative = waiting.cumulative
    cdef int64_t* running = waiting.running
    cdef int32_t* positions = waiting.positions
    cdef word_pair pair = load_pair(running)
    cdef uint32_t entry
    for i in range(start, stop):
        entry = entries[i]
        if CellSize is TwoWords:
            store_pair(cumulative + 2 * count, pair)
            pair = add_pairs(pair, load_pair(row_cells + (entry & ~1U)))
        else:
            if entry & 1:
                copy_cell(cumulative + count * words, running, words)
            add_row(size, running, row_cells, entry >> 1, format)
        positions[count] = i
        count += entry & 1
    if CellSize is TwoWords:
        store_pair(running, pair)
    waiting.count = count


cdef inline void add_threshold(Thresholds* waiting, int32_t position) noexcept nogil:
    cdef Py_ssize_t words = waiting.search.rule.format.words
    copy_cell(waiting.cumulative + waiting.count * words, waiting.running, words)
    waiting.positions[waiting.count] = position
    waiting.count += 1


cdef void keep_quantiles(Thresholds* waiting) noexcept nogil:
    cdef Py_ssize_t i, kept = 0, words = waiting.search.rule.format.words
    cdef int64_t* cells = waiting.cumulative
    for i in range(waiting.count):
        if cells[i * words] >= waiting.next_quantile:
            waiting.next_quantile = (cells[i * words] // waiting.quantile + 1) * waiting.quantile
            copy_cell(cells + kept * words, cells + i * words, words)
            waiting.positions[kept] = waiting.positions[i]
            kept += 1
    waiting.count = kept


cdef inline void name_rows(const Thresholds* waiting) noexcept nogil:
    """Replace the new best split's place among the thresholds by the rows on either side of it."""
    cdef Py_ssize_t below = waiting.run.counts[BELOW], present = below + waiting.run.counts[ABOVE]
    best = waiting.search.best
    cdef int32_t position = waiting.positions[best.bin]
    if position == BEFORE_ZERO:
        best.bin, best.next_bin = waiting.entries[below - 1] >> 1, ZERO_ROW
        return
    if position == below and waiting.zeros != NULL:
        best.bin = ZERO_ROW
    else:
        best.bin = waiting.entries[position - 1] >> 1
    best.next_bin = NO_ROW if position == present else <int32_t> (waiting.entries[position] >> 1)


cdef void score_thresholds(Thresholds* waiting) noexcept nogil:
    waiting.any |= waiting.count > 0
    if waiting.quantile:
        keep_quantiles(waiting)
    if scan_run(waiting.search, waiting.cumulative, waiting.count, waiting.missing, False):
        name_rows(waiting)
    if waiting.missing != NULL:
        if scan_run(waiting.search, waiting.cumulative, waiting.count, waiting.missing, True):
            name_rows(waiting)
    waiting.count = 0


cdef inline void walk(
    CellSize* size, Thresholds* waiting, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    cdef Py_ssize_t end
    if start == 0 < stop and waiting.running[0] == 0:
        # Nothing lies to the left of the least value.
        add_entries(size, waiting, 0, 1)
        waiting.count = 0
        start = 1
    while start < stop:
        end = min(stop, start + SCAN_CELLS - waiting.count)
        add_entries(size, waiting, start, end)
        start = end
        if waiting.count >= FULL:
            score_thresholds(waiting)


cdef inline bint search_categories(
    CellSize* size, const RunScanner* scanner, Thresholds* waiting
) noexcept nogil:
    cdef Py_ssize_t i, present = waiting.run.counts[ABOVE], feature = waiting.search.feature
    add_entries(size, waiting, 0, 1)
    waiting.count = 0
    add_entries(size, waiting, 1, present)
    add_threshold(waiting, present)
    for i in range(waiting.count):
        waiting.positions[i] = <int32_t> value_at(
            scanner.layout.matrix, waiting.entries[waiting.positions[i] - 1] >> 1, feature
        )
    scan_categories(
        waiting.search,
        waiting.cumulative,
        waiting.count,
        waiting.positions,
        scanner.layout.columns[feature].n_levels,
    )
    return waiting.count > 1 or waiting.running[0] < waiting.search.total[0]


cdef inline bint search_entries(
    CellSize* size, const RunScanner* scanner, Search* search, const Run* run,
    const uint32_t* entries,
) noexcept nogil:
    cdef const SortedColumn* column = scanner.layout.columns + search.feature
    cdef CellFormat format = search.rule.format
    cdef Py_ssize_t words = words_of(size, format.words)
    cdef Py_ssize_t below = run.counts[BELOW], present = below + run.counts[ABOVE]
    cdef int64_t* running = scanner.scratch + scratch_cells(scanner.layout) * words
    cdef int64_t* missing = running + words
    cdef int64_t* omitted = missing + words
    cdef Thresholds waiting = Thresholds(
        search, run, entries, scanner.row_cells, running, NULL, NULL, scanner.scratch,
        <int32_t*> (omitted + words), 0, False, 0, 0,
    )
    clear_cell(running, words)
    if column.n_levels:
        return present > 0 and search_categories(size, scanner, &waiting)
    sum_entries(size, missing, scanner.row_cells, entries + present, run.counts[MISSING], format)
    if scanner.omitted != NOTHING:
        sum_entries(size, omitted, scanner.row_cells, entries, present, format)
        add_cells(omitted, omitted, missing, words)
        # The omitted rows stay together, so the listed ones must be enough for the other child.
        if <double> omitted[0] < search.rule.min_hessian:
            return False
        subtract_cells(omitted, search.total, omitted, words)
    if scanner.omitted == ZEROS and omitted[0] > 0:
        waiting.zeros = omitted
    missing = omitted if scanner.omitted == MISSING_VALUES else missing
    if missing[0] > 0:
        waiting.missing = missing
    if scanner.node_candidates:
        waiting.quantile = (search.total[0] - missing[0]) // scanner.node_candidates + 1

    walk(size, &waiting, 0, below)
    if waiting.zeros != NULL:
        if below:
            add_threshold(&waiting, BEFORE_ZERO)
        add_cells(running, running, waiting.zeros, words)
    walk(size, &waiting, below, present)
    if waiting.quantile:
        score_thresholds(&waiting)
        waiting.quantile = 0
    if waiting.missing != NULL and running[0] > 0:
        add_threshold(&waiting, present)
    score_thresholds(&waiting)
    return waiting.any


cdef bint search_run(
    const RunScanner* scanner, Search* search, const Run* run, const uint32_t* entries
) noexcept nogil:
    """Try a feature's splits of a node. Returns False if it can split no descendant either."""
    if search.rule.format.labelled and not scanner.whole_cells:
        return search_entries(<Labelled*> NULL, scanner, search, run, entries)
    if search.rule.format.words == 2:
        return search_entries(<TwoWords*> NULL, scanner, search, run, entries)
    if search.rule.format.words == 3:
        return search_entries(<ThreeWords*> NULL, scanner, search, run, entries)
    return search_entries(<ManyWords*> NULL, scanner, search, run, entries)
