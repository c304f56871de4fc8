# build: per SIMD level
"""Histogram construction: add each listed row's gradients to one bin in each of a few columns.

The list is in row order and covers a whole batch of nodes, so the columns and the gradients are
read as streams. Gathering one node's rows at a time would miss the cache on nearly every row. The
sums are laid out as (node, column, bin), and a batch of them fits in the second-level cache.

Each row's codes are loaded while the row before is added. Where the processor may not run a load
ahead of a store with an unknown address, as on most cloud machines, that makes the loop a third
faster. The streams are prefetched by hand, as scattered stores mislead the hardware prefetcher.
"""

from libc.stdint cimport uint16_t
from libc.string cimport memcpy

from boostcore.engine.hist.layout cimport Code
from boostcore.engine.hist.routing cimport ROW_BITS, ROW_MASK
from boostcore.engine.runtime.intrinsics cimport (
    add_pairs, load_pair, prefetch, store_pair, word_pair,
)
from boostcore.engine.split.gradient_sums cimport (
    Labelled, ManyWords, OneWord, SumsSize, ThreeWords, TwoWords, add_row, add_sums, words_of,
)

# Template arguments, whose sizes make the number of columns a constant in the loop.
cdef struct Lanes1:
    char size[1]
cdef struct Lanes2:
    char size[2]
cdef struct Lanes3:
    char size[3]
cdef struct Lanes4:
    char size[4]
cdef struct Lanes5:
    char size[5]
cdef struct Lanes6:
    char size[6]
cdef struct Lanes7:
    char size[7]
cdef struct Lanes8:
    char size[8]

ctypedef fused Lanes:
    Lanes1
    Lanes2
    Lanes3
    Lanes4
    Lanes5
    Lanes6
    Lanes7
    Lanes8

ctypedef fused FewWords:
    OneWord
    TwoWords
    ThreeWords

cdef enum:
    LOOKAHEAD = 2  # how many entries past the current one the loop reads
    PREFETCH_LINES = 6
    LINE_ROWS = 56  # a little fewer than a cache line holds, so that few lines are skipped
    SCATTERED = 12  # where under one row in this many is listed, the codes by rows are faster
    PREFETCH_ROWS = 24
    RUN_ROWS = 128  # consecutive rows whose codes are copied at a time
    RUN_ENTRIES = 16  # of a sparse row, copied at a time
    FLAT_ENTRIES = 2048  # copied before they are added
    MOST_STEP = 32  # entries between two prefetches of the codes


cdef void add_run(
    Lanes* lanes, FewWords* size, int64_t* sums, const ColumnGroup* group, const RowList* rows
) noexcept nogil:
    """Do as `add_lanes` does for consecutive rows of one node, as at the root.

    The codes are copied a tile at a time, so that one register serves to address all columns.
    """
    cdef Py_ssize_t words = sizeof(FewWords), first = rows.entries[0]
    cdef Py_ssize_t i, lane, tile, count, left = rows.count - LOOKAHEAD
    cdef const int64_t* row_sums = rows.row_sums + first * words
    cdef const uint8_t* source
    cdef uint8_t codes[MOST_LANES][RUN_ROWS + 64]
    cdef size_t bins[MOST_LANES]
    cdef int64_t* bin
    cdef int64_t odd_word
    cdef word_pair pair
    for tile in range((left + RUN_ROWS - 1) // RUN_ROWS):
        count = min(<Py_ssize_t> RUN_ROWS, left - tile * RUN_ROWS)
        for lane in range(<Py_ssize_t> sizeof(Lanes)):
            source = group.codes[lane] + rows.first_row + first + tile * RUN_ROWS
            if count == RUN_ROWS:
                memcpy(codes[lane], source, RUN_ROWS)
            else:
                memcpy(codes[lane], source, count)
            prefetch(source + 4 * RUN_ROWS)
            prefetch(source + 4 * RUN_ROWS + 64)
            codes[lane][count] = 0
            bins[lane] = codes[lane][0]
        for i in range(count):
            prefetch(row_sums + 2 * RUN_ROWS * words)
            if FewWords is not TwoWords:
                odd_word = row_sums[words - 1]
            if FewWords is not OneWord:
                pair = load_pair(row_sums)
            row_sums += words
            for lane in range(<Py_ssize_t> sizeof(Lanes)):
                bin = sums + (lane * BYTE_LANE_BINS + bins[lane]) * words
                if FewWords is not OneWord:
                    store_pair(bin, add_pairs(load_pair(bin), pair))
                if FewWords is not TwoWords:
                    bin[words - 1] += odd_word
                bins[lane] = codes[lane][i + 1]


cdef void add_scattered(
    Lanes* lanes, FewWords* size, int64_t* sums, const ColumnGroup* group, const RowList* rows
) noexcept nogil:
    """Do as `add_lanes` does for rows that lie far apart, from the codes by rows."""
    cdef size_t words = sizeof(FewWords), row_bytes = rows.row_bytes
    cdef Py_ssize_t i, lane, count = rows.count - LOOKAHEAD
    cdef const uint32_t* entries = rows.entries
    cdef const int64_t* row_sums = rows.row_sums
    cdef const uint8_t* codes = rows.row_codes + group.places_in_row[0]
    cdef size_t places[MOST_LANES]
    cdef size_t bins[MOST_LANES]
    cdef int64_t own[3]
    cdef size_t row, ahead, word
    cdef int64_t* node
    for lane in range(<Py_ssize_t> sizeof(Lanes)):
        places[lane] = group.places_in_row[lane] - group.places_in_row[0]
    for i in range(count):
        ahead = entries[min(i + PREFETCH_ROWS, count)] & ROW_MASK
        prefetch(codes + ahead * row_bytes)
        prefetch(codes + ahead * row_bytes + places[sizeof(Lanes) - 1])
        prefetch(row_sums + ahead * words)
        row = entries[i] & ROW_MASK
        node = sums + (entries[i] >> ROW_BITS) * BYTE_LANE_BINS * words * sizeof(Lanes)
        for word in range(words):
            own[word] = row_sums[row * words + word]
        for lane in range(<Py_ssize_t> sizeof(Lanes)):
            bins[lane] = (lane * BYTE_LANE_BINS + codes[row * row_bytes + places[lane]]) * words
        for lane in range(<Py_ssize_t> sizeof(Lanes)):
            add_sums(node + bins[lane], node + bins[lane], own, words)


cdef void add_lanes(
    Lanes* lanes, Code* code, FewWords* size, int64_t* sums, const ColumnGroup* group,
    const RowList* rows,
) noexcept nogil:
    """Add all but the last `LOOKAHEAD` rows of the list."""
    cdef Py_ssize_t words = sizeof(FewWords)
    cdef Py_ssize_t lane_words = words * (BYTE_LANE_BINS if Code is uint8_t else group.lane_bins)
    cdef Py_ssize_t lane, node_words = lane_words * sizeof(Lanes)
    cdef const uint32_t* entry = rows.entries
    cdef const uint32_t* stop = entry + rows.count - LOOKAHEAD
    cdef const int64_t* row_sums = rows.row_sums
    cdef const Code* codes[MOST_LANES]
    cdef size_t bins[MOST_LANES]
    cdef size_t row = entry[0] & ROW_MASK
    cdef int64_t* node = sums + (entry[0] >> ROW_BITS) * node_words
    cdef int64_t* bin
    cdef uint32_t following = entry[1]
    # The codes are prefetched every `step` entries, which is about once per cache line of a column.
    cdef Py_ssize_t span = (stop[0] & ROW_MASK) - row + 1
    cdef Py_ssize_t step = max(1, min(MOST_STEP, LINE_ROWS * rows.count // span))
    cdef const uint32_t* pause
    cdef size_t ahead
    cdef int64_t odd_word
    cdef word_pair pair
    if Code is uint8_t and rows.has_one_node and span == rows.count - LOOKAHEAD + 1:
        add_run(lanes, size, sums, group, rows)
        return
    if Code is uint8_t and rows.row_codes != NULL and span > SCATTERED * rows.count:
        add_scattered(lanes, size, sums, group, rows)
        return
    for lane in range(<Py_ssize_t> sizeof(Lanes)):
        codes[lane] = <const Code*> group.codes[lane] + rows.first_row
        bins[lane] = codes[lane][row]
    while entry < stop:
        ahead = entry[min(PREFETCH_LINES * step, stop - entry)] & ROW_MASK
        for lane in range(<Py_ssize_t> sizeof(Lanes)):
            prefetch(codes[lane] + ahead)
        ahead = (ahead - row) * words
        pause = entry + min(step, stop - entry)
        while entry < pause:
            prefetch(row_sums + row * words + ahead)
            if FewWords is not TwoWords:
                odd_word = row_sums[row * words + words - 1]
            if FewWords is not OneWord:
                pair = load_pair(row_sums + row * words)
            row = following & ROW_MASK
            for lane in range(<Py_ssize_t> sizeof(Lanes)):
                bin = node + lane * lane_words + bins[lane] * words
                if FewWords is not OneWord:
                    store_pair(bin, add_pairs(load_pair(bin), pair))
                if FewWords is not TwoWords:
                    bin[words - 1] += odd_word
                bins[lane] = codes[lane][row]
            node = sums + (following >> ROW_BITS) * node_words
            following = entry[LOOKAHEAD]
            entry += 1


cdef void dispatch_lanes(
    Code* code, FewWords* size, int64_t* sums, const ColumnGroup* group, const RowList* rows
) noexcept nogil:
    if group.n_lanes == 1:
        add_lanes(<Lanes1*> NULL, code, size, sums, group, rows)
    elif group.n_lanes == 2:
        add_lanes(<Lanes2*> NULL, code, size, sums, group, rows)
    elif group.n_lanes == 3:
        add_lanes(<Lanes3*> NULL, code, size, sums, group, rows)
    elif group.n_lanes == 4:
        add_lanes(<Lanes4*> NULL, code, size, sums, group, rows)
    elif group.n_lanes == 5:
        add_lanes(<Lanes5*> NULL, code, size, sums, group, rows)
    elif group.n_lanes == 6:
        add_lanes(<Lanes6*> NULL, code, size, sums, group, rows)
    elif group.n_lanes == 7:
        add_lanes(<Lanes7*> NULL, code, size, sums, group, rows)
    else:
        add_lanes(<Lanes8*> NULL, code, size, sums, group, rows)


cdef inline void add_each(
    SumsSize* size, Code* code, int64_t* sums, const ColumnGroup* shared, const RowList* rows,
    Py_ssize_t start,
) noexcept nogil:
    """Add the rows from `start` on in a plain loop, which serves any format."""
    cdef ColumnGroup group = shared[0]
    cdef SumsFormat format = rows.format
    cdef Py_ssize_t i, lane, row, lane_words = group.lane_bins * format.words
    cdef int64_t* node
    cdef size_t bins[MOST_LANES]
    for i in range(start, rows.count):
        row = rows.entries[i] & ROW_MASK
        node = sums + (rows.entries[i] >> ROW_BITS) * group.n_lanes * lane_words
        for lane in range(group.n_lanes):
            bins[lane] = (<const Code*> group.codes[lane])[rows.first_row + row] * format.words
        for lane in range(group.n_lanes):
            add_row(size, node + lane * lane_words + bins[lane], rows.row_sums, row, format)


cdef inline void add_rows(
    Code* code, int64_t* sums, const ColumnGroup* group, const RowList* rows
) noexcept nogil:
    cdef Py_ssize_t done = 0, words = rows.format.words
    if rows.format.labelled:
        add_each(<Labelled*> NULL, code, sums, group, rows, 0)
        return
    if words <= 3 and rows.count > LOOKAHEAD:
        if words == 1:
            dispatch_lanes(code, <OneWord*> NULL, sums, group, rows)
        elif words == 2:
            dispatch_lanes(code, <TwoWords*> NULL, sums, group, rows)
        else:
            dispatch_lanes(code, <ThreeWords*> NULL, sums, group, rows)
        done = rows.count - LOOKAHEAD
    add_each(<ManyWords*> NULL, code, sums, group, rows, done)


cdef void accumulate_columns(
    int64_t* sums, const ColumnGroup* group, const RowList* rows
) noexcept nogil:
    if group.two_byte:
        add_rows(<uint16_t*> NULL, sums, group, rows)
    else:
        add_rows(<uint8_t*> NULL, sums, group, rows)


cdef inline void add_sparse_rows(
    SumsSize* size, int64_t* sums, const SparseGroup* group, const RowList* rows
) noexcept nogil:
    cdef const int64_t* starts = group.row_starts + rows.first_row
    cdef const uint32_t* places = group.positions
    cdef const int64_t* row_sums = rows.row_sums
    cdef SumsFormat format = rows.format
    cdef int64_t* node
    cdef Py_ssize_t i, row, entry, place, following, words = words_of(size, format.words)
    for i in range(rows.count):
        row = rows.entries[i] & ROW_MASK
        node = sums + (rows.entries[i] >> ROW_BITS) * group.n_sums * words
        following = places[starts[row]]
        for entry in range(starts[row], starts[row + 1]):
            place = following * words
            following = places[entry + 1]
            add_row(size, node + place, row_sums, row, format)


cdef inline void add_flat(
    FewWords* size, int64_t* sums, const int64_t* row_sums, const uint32_t* places,
    const uint32_t* rows, Py_ssize_t count,
) noexcept nogil:
    cdef size_t words = sizeof(FewWords)
    cdef size_t ahead[4]
    cdef size_t sources[4]
    cdef Py_ssize_t i, lane
    for i in range(count // 4):
        for lane in range(4):
            ahead[lane], sources[lane] = places[4 * i + lane] * words, rows[4 * i + lane] * words
        for lane in range(4):
            add_sums(sums + ahead[lane], sums + ahead[lane], row_sums + sources[lane], words)
    for i in range(count // 4 * 4, count):
        ahead[0] = places[i] * words
        add_sums(sums + ahead[0], sums + ahead[0], row_sums + rows[i] * words, words)


cdef void add_short_rows(
    FewWords* size, int64_t* sums, const SparseGroup* group, const RowList* rows
) noexcept nogil:
    """Copy the rows' entries into one flat list first, as a loop per row would mispredict."""
    cdef const int64_t* starts = group.row_starts + rows.first_row
    cdef const uint32_t* positions
    cdef uint32_t places[FLAT_ENTRIES + RUN_ENTRIES]
    cdef uint32_t sources[FLAT_ENTRIES + RUN_ENTRIES]
    cdef uint32_t row, node
    cdef Py_ssize_t i, lane, left, count = 0
    for i in range(rows.count):
        row, node = rows.entries[i] & ROW_MASK, (rows.entries[i] >> ROW_BITS) * group.n_sums
        positions, left = group.positions + starts[row], starts[row + 1] - starts[row]
        while True:
            for lane in range(RUN_ENTRIES):
                places[count + lane] = node + positions[lane]
                sources[count + lane] = row
            count += min(left, <Py_ssize_t> RUN_ENTRIES)
            if count >= FLAT_ENTRIES:
                add_flat(size, sums, rows.row_sums, places, sources, count)
                count = 0
            if left <= RUN_ENTRIES:
                break
            positions, left = positions + RUN_ENTRIES, left - RUN_ENTRIES
    add_flat(size, sums, rows.row_sums, places, sources, count)


cdef void accumulate_sparse(
    int64_t* sums, const SparseGroup* group, const RowList* rows
) noexcept nogil:
    """Do as `accumulate_columns` does, into sums laid out as (node, position in the group)."""
    if rows.format.labelled:
        add_sparse_rows(<Labelled*> NULL, sums, group, rows)
    elif group.has_short_rows and rows.format.words == 1:
        add_short_rows(<OneWord*> NULL, sums, group, rows)
    elif group.has_short_rows and rows.format.words == 2:
        add_short_rows(<TwoWords*> NULL, sums, group, rows)
    elif rows.format.words == 1:
        add_sparse_rows(<OneWord*> NULL, sums, group, rows)
    elif rows.format.words == 2:
        add_sparse_rows(<TwoWords*> NULL, sums, group, rows)
    else:
        add_sparse_rows(<ManyWords*> NULL, sums, group, rows)
