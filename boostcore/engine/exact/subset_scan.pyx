# build: per SIMD level
"""Ordering one feature of one node for the exact scan, in the cheapest of three ways.

    filter       pick the node's entries out of the sorted column: for a large node or short column
    sum by rank  build a histogram with a bin per rank: where the node's ranks lie close together
    sort         order the node's rows by rank, or by value if the matrix is sparse
"""

from libc.stdint cimport int32_t, uint64_t

from boostcore.engine.base.matrix cimport value_at
from boostcore.engine.base.radix_sort cimport Keyed, key_of, sort_by_key
from boostcore.engine.base.small_sort cimport sort_keys
from boostcore.engine.exact.layout cimport (
    ABOVE, BELOW, MISSING, NO_ROW, NOTHING, Run, SortedColumn, run_length,
)
from boostcore.engine.exact.scan cimport partition_run, search_run
from boostcore.engine.runtime.intrinsics cimport list_vectors, prepare_kernels
from boostcore.engine.split.gradient_sums cimport (
    Labelled, ManyWords, SumsFormat, SumsSize, ThreeWords, TwoWords, add_row, clear_sums, words_of,
)

cdef enum:
    SUM_WORDS = 1 << 17  # the room for sums by rank, which is about the second-level cache
    SUM_RANKS = SUM_WORDS >> 1
    RANKS_PER_ROW = 24  # the most ranks per row that summing by rank may span
    FEW_ROWS = 96  # up to this many are sorted by `sort_keys`, and more by a radix sort
    # The cost of a row, in units of filtering one entry.
    SUM_COST = 2
    SORT_COST = 8
    LOOKUP_COST = 64  # in a sparse column

cdef uint64_t LAST_KEY = <uint64_t> -1  # for missing values

prepare_kernels()


cdef size_t work_bytes(Py_ssize_t n_rows) noexcept nogil:
    return n_rows * (2 * sizeof(Keyed) + 4) + 8


cdef size_t rank_sums_bytes() noexcept nogil:
    return SUM_WORDS * 8 + SUM_RANKS * (4 + 4 + 1)


cdef inline void scan_entries(
    const NodeRows* node, const int64_t* row_sums, Search* search, const uint32_t* entries,
    Py_ssize_t count, Py_ssize_t n_missing,
) noexcept nogil:
    cdef RunScanner scanner = node.scanner
    cdef Run run
    scanner.is_summed = row_sums != scanner.row_sums
    scanner.row_sums = row_sums
    scanner.omitted = NOTHING
    run.counts[BELOW], run.counts[ABOVE], run.counts[MISSING] = 0, count - n_missing, n_missing
    search_run(&scanner, search, &run, entries)


cdef void filter_column(const NodeRows* node, Search* search) noexcept nogil:
    cdef const SortedColumn* column = node.scanner.layout.columns + search.feature
    cdef const uint32_t* entries = node.scanner.layout.entries + column.start
    cdef uint32_t* others = <uint32_t*> node.work
    cdef uint32_t* own = others + run_length(&column.whole)
    cdef RunScanner scanner = node.scanner
    cdef Run halves[2]
    partition_run(&column.whole, entries, &node.members, others, own, halves)
    if run_length(halves + 1):
        scanner.omitted = column.omitted
        search_run(&scanner, search, halves + 1, own)


cdef inline void sum_by_rank(
    SumsSize* size, const NodeRows* node, Search* search, const uint32_t* ranks, uint32_t least,
    Py_ssize_t span,
) noexcept nogil:
    """Sum the rows by rank, and scan those sums as if each were one row."""
    cdef SumsFormat format = search.rule.format
    cdef Py_ssize_t i, count = node.count, words = words_of(size, format.words)
    cdef int64_t* sums = node.rank_sums
    cdef uint32_t* examples = <uint32_t*> (sums + SUM_WORDS)
    cdef uint32_t* entries = examples + SUM_RANKS
    cdef uint8_t* seen = <uint8_t*> (entries + SUM_RANKS)
    cdef const int64_t* row_sums = node.scanner.row_sums
    cdef const uint32_t* rows = node.rows
    cdef uint32_t* end = entries
    cdef size_t bin, row
    for i in range(count):
        bin, row = ranks[i] - least, rows[i] >> 1
        add_row(size, sums + bin * words, row_sums, row, format)
        examples[bin] = row
        seen[bin] = True
    for i in range(span):
        seen[i] ^= 1
    for i in range(list_vectors(seen, span, 0, 1, &end), span):
        end[0] = i
        end += not seen[i]
    count = end - entries
    for i in range(count):
        entries[i] = entries[i] << 1 | 1
    scan_entries(
        node, sums, search, entries, count, least + span > node.ranks[search.feature].missing
    )
    if search.best.feature == search.feature:
        search.best.bin = examples[search.best.bin]
        if search.best.next_bin != NO_ROW:
            search.best.next_bin = examples[search.best.next_bin]
    for i in range(span):
        seen[i] = False
    for i in range(count):
        clear_sums(sums + (entries[i] >> 1) * words, words)


cdef void sort_items(
    const NodeRows* node, Search* search, Keyed* items, uint32_t* entries, uint64_t missing
) noexcept nogil:
    cdef Py_ssize_t i, n_missing = 0
    items = sort_by_key(items, items + node.count, node.count)
    for i in range(node.count):
        entries[i] = items[i].payload | (i == 0 or items[i].key != items[i - 1].key)
        n_missing += items[i].key == missing
    scan_entries(node, node.scanner.row_sums, search, entries, node.count, n_missing)


cdef void sort_ranks(
    const NodeRows* node, Search* search, uint32_t* ranks, Keyed* items
) noexcept nogil:
    """Sort the node's rows by rank and scan them. The sorted entries overwrite `ranks`."""
    cdef int64_t missing = node.ranks[search.feature].missing, before = -1
    cdef int64_t keys[FEW_ROWS]
    cdef Py_ssize_t i, n_missing = 0
    if node.count > FEW_ROWS:
        for i in range(node.count):
            items[i] = Keyed(ranks[i], node.rows[i])
        sort_items(node, search, items, ranks, missing)
        return
    for i in range(node.count):
        keys[i] = <int64_t> ranks[i] << 32 | node.rows[i]
    sort_keys(keys, node.count)
    for i in range(node.count):
        ranks[i] = <uint32_t> keys[i] | (keys[i] >> 32 != before)
        before = keys[i] >> 32
        n_missing += before == missing
    scan_entries(node, node.scanner.row_sums, search, ranks, node.count, n_missing)


cdef inline void read_ranks(
    const Rank* by_row, const NodeRows* node, uint32_t* ranks
) noexcept nogil:
    cdef const uint32_t* rows = node.rows
    cdef Py_ssize_t i
    for i in range(node.count):
        ranks[i] = by_row[rows[i] >> 1]


cdef void search_by_rank(const NodeRows* node, Search* search, Keyed* items) noexcept nogil:
    cdef const RankColumn* column = node.ranks + search.feature
    cdef uint32_t* ranks = <uint32_t*> (items + 2 * node.count)
    cdef uint32_t least = column.missing, greatest = 0
    cdef Py_ssize_t i, span, words = search.rule.format.words
    if column.size == 1:
        read_ranks(column.by_row.one_byte, node, ranks)
    elif column.size == 2:
        read_ranks(column.by_row.two_byte, node, ranks)
    else:
        read_ranks(column.by_row.four_byte, node, ranks)
    for i in range(node.count):
        least = min(least, ranks[i])
        greatest = max(greatest, ranks[i])
    if least == greatest:
        return
    span = greatest - least + 1
    if (
        span > min(RANKS_PER_ROW * node.count, SUM_WORDS // words)
        or (node.count <= FEW_ROWS >> 2 and span > node.count)
        or node.scanner.layout.columns[search.feature].n_levels
    ):
        sort_ranks(node, search, ranks, items)
    elif search.rule.format.labelled:
        sum_by_rank(<Labelled*> NULL, node, search, ranks, least, span)
    elif words == 2:
        sum_by_rank(<TwoWords*> NULL, node, search, ranks, least, span)
    elif words == 3:
        sum_by_rank(<ThreeWords*> NULL, node, search, ranks, least, span)
    else:
        sum_by_rank(<ManyWords*> NULL, node, search, ranks, least, span)


cdef void search_feature(const NodeRows* node, Search* search) noexcept nogil:
    cdef int32_t feature = search.feature
    cdef Py_ssize_t i, cost = LOOKUP_COST
    cdef Keyed* items = <Keyed*> node.work
    cdef double value
    if node.ranks != NULL:
        cost = SUM_COST if node.ranks[feature].missing * 4 < node.count else SORT_COST
    if run_length(&node.scanner.layout.columns[feature].whole) <= cost * node.count:
        filter_column(node, search)
    elif node.ranks != NULL:
        search_by_rank(node, search, items)
    else:
        for i in range(node.count):
            value = value_at(node.scanner.layout.matrix, node.rows[i] >> 1, feature)
            items[i] = Keyed(key_of(value) if value == value else LAST_KEY, node.rows[i])
        sort_items(node, search, items, <uint32_t*> (items + 2 * node.count), LAST_KEY)
