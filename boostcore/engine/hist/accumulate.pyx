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
from boostcore.engine.hist.router cimport ROW_BITS, ROW_MASK
from boostcore.engine.runtime.intrinsics cimport (
    add_pairs, load_pair, prefetch, store_pair, word_pair,
)
from boostcore.engine.runtime.threads cimport count_tiles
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
cdef struct Lanes9:
    char size[9]
cdef struct Lanes10:
    char size[10]
cdef struct Lanes11:
    char size[11]
cdef struct Lanes12:
    char size[12]
cdef struct Lanes13:
    char size[13]
cdef struct Lanes14:
    char size[14]

ctypedef fused Lanes:
    Lanes1
    Lanes2
    Lanes3
    Lanes4
    Lanes5
    Lanes6
    Lanes7
    Lanes8

ctypedef fused RunLanes:
    Lanes1
    Lanes2
    Lanes3
    Lanes4
    Lanes5
    Lanes6
    Lanes7
    Lanes8
    Lanes9
    Lanes10
    Lanes11
    Lanes12
    Lanes13
    Lanes14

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
    AHEAD_ROWS = 256  # how far ahead the gradients are fetched
    RUN_ROWS = 128  # consecutive rows whose codes are copied at a time; columns have that padding
    COUNTED_ROWS = 2048
    RUN_ENTRIES = 16  # of a sparse row, copied at a time
    FLAT_ENTRIES = 2048  # copied before they are added
    MOST_STEP = 32  # entries between two prefetches of the codes


# The list of the first rows, which stands in for the list of all where a loop needs one.
cdef uint32_t counted_rows[COUNTED_ROWS]
counted_rows[:] = list(range(COUNTED_ROWS))


cdef inline void add_to_bin(
    FewWords* size, int64_t* bin, word_pair pair, int64_t odd_word
) noexcept nogil:
    if FewWords is not OneWord:
        store_pair(bin, add_pairs(load_pair(bin), pair))
    if FewWords is not TwoWords:
        bin[sizeof(FewWords) - 1] += odd_word


cdef void add_run(
    RunLanes* lanes, FewWords* size, int64_t* sums, const ColumnGroup* group, const RowList* rows
) noexcept nogil:
    """Add consecutive rows of one node, as at the root.

    The codes are copied a tile at a time, so that one register serves to address all columns. The
    others hold too few bins for a wide group, so that takes its columns in two halves.
    """
    cdef Py_ssize_t words = sizeof(FewWords), n_lanes = sizeof(RunLanes)
    cdef Py_ssize_t half = (n_lanes + 1) // 2 if n_lanes >= LISTED_LANES else 0
    cdef Py_ssize_t i, lane, count, done = 0, lane_words = BYTE_LANE_BINS * words
    cdef const int64_t* row_sums = rows.row_sums
    cdef const uint8_t* source
    cdef uint8_t codes[MOST_LANES][RUN_ROWS + 64]
    cdef size_t bins[LISTED_LANES]
    cdef int64_t odd_word
    cdef word_pair pair
    while done < rows.count:
        count = min(<Py_ssize_t> RUN_ROWS, rows.count - done)
        for lane in range(n_lanes):
            source = group.codes[lane] + rows.first_row + done
            memcpy(codes[lane], source, RUN_ROWS)
            prefetch(source + 4 * RUN_ROWS)
            prefetch(source + 4 * RUN_ROWS + 64)
            codes[lane][RUN_ROWS] = 0
        for lane in range(half or n_lanes):
            bins[lane] = codes[lane][0]
        for i in range(count):
            prefetch(row_sums + AHEAD_ROWS * words)
            odd_word, pair = row_sums[words - 1], load_pair(row_sums)
            row_sums += words
            for lane in range(half):
                add_to_bin(size, sums + lane * lane_words + bins[lane] * words, pair, odd_word)
                if half + lane < n_lanes:
                    bins[lane] = codes[half + lane][i]
            for lane in range(half or n_lanes):
                if half + lane < n_lanes:
                    add_to_bin(
                        size, sums + (half + lane) * lane_words + bins[lane] * words, pair, odd_word
                    )
                bins[lane] = codes[lane][i + 1]
        done += count


cdef inline Py_ssize_t span_of(const RowList* rows) noexcept nogil:
    """Return the number of rows from the first that is listed to the last."""
    return (rows.entries[rows.count - 1] & ROW_MASK) - (rows.entries[0] & ROW_MASK) + 1


cdef void add_scattered(
    Lanes* lanes, FewWords* size, int64_t* sums, const ColumnGroup* group, const RowList* rows
) noexcept nogil:
    """Do as `add_lanes` does for rows that lie far apart, from the codes by rows."""
    cdef size_t words = sizeof(FewWords), row_bytes = rows.row_bytes
    cdef Py_ssize_t i, lane, count = rows.count - LOOKAHEAD
    cdef const uint32_t* entries = rows.entries
    cdef const int64_t* row_sums = rows.row_sums
    cdef const uint8_t* codes = rows.row_codes + group.places_in_row[0]
    cdef size_t places[LISTED_LANES]
    cdef size_t bins[LISTED_LANES]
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
    cdef const Code* codes[LISTED_LANES]
    cdef size_t bins[LISTED_LANES]
    cdef size_t row = entry[0] & ROW_MASK
    cdef int64_t* node = sums + (entry[0] >> ROW_BITS) * node_words
    cdef uint32_t following = entry[1]
    # The codes are prefetched every `step` entries, which is about once per cache line of a column.
    cdef Py_ssize_t step = max(1, min(MOST_STEP, LINE_ROWS * rows.count // span_of(rows)))
    cdef const uint32_t* pause
    cdef size_t ahead
    cdef int64_t odd_word
    cdef word_pair pair
    for lane in range(<Py_ssize_t> sizeof(Lanes)):
        codes[lane] = <const Code*> group.codes[lane] + rows.first_row
        bins[lane] = codes[lane][row]
    while entry < stop:
        ahead = entry[min(PREFETCH_LINES * step, stop - entry)] & ROW_MASK
        for lane in range(<Py_ssize_t> sizeof(Lanes)):
            prefetch(codes[lane] + ahead)
        pause = entry + min(step, stop - entry)
        while entry < pause:
            prefetch(row_sums + (row + AHEAD_ROWS) * words)
            odd_word = row_sums[row * words + words - 1]
            pair = load_pair(row_sums + row * words)
            row = following & ROW_MASK
            for lane in range(<Py_ssize_t> sizeof(Lanes)):
                add_to_bin(size, node + lane * lane_words + bins[lane] * words, pair, odd_word)
                bins[lane] = codes[lane][row]
            node = sums + (following >> ROW_BITS) * node_words
            following = entry[LOOKAHEAD]
            entry += 1


cdef void dispatch_wide(
    int64_t* sums, const ColumnGroup* group, const RowList* rows
) noexcept nogil:
    if group.n_lanes == 9:
        add_run(<Lanes9*> NULL, <OneWord*> NULL, sums, group, rows)
    elif group.n_lanes == 10:
        add_run(<Lanes10*> NULL, <OneWord*> NULL, sums, group, rows)
    elif group.n_lanes == 11:
        add_run(<Lanes11*> NULL, <OneWord*> NULL, sums, group, rows)
    elif group.n_lanes == 12:
        add_run(<Lanes12*> NULL, <OneWord*> NULL, sums, group, rows)
    elif group.n_lanes == 13:
        add_run(<Lanes13*> NULL, <OneWord*> NULL, sums, group, rows)
    else:
        add_run(<Lanes14*> NULL, <OneWord*> NULL, sums, group, rows)


cdef inline void add_by_best_loop(
    Lanes* lanes, Code* code, FewWords* size, int64_t* sums, const ColumnGroup* group,
    const RowList* rows,
) noexcept nogil:
    if Code is uint8_t and rows.entries == NULL:
        add_run(lanes, size, sums, group, rows)
    elif Code is uint8_t and rows.row_codes != NULL and span_of(rows) > SCATTERED * rows.count:
        add_scattered(lanes, size, sums, group, rows)
    else:
        add_lanes(lanes, code, size, sums, group, rows)


cdef void dispatch_lanes(
    Code* code, FewWords* size, int64_t* sums, const ColumnGroup* group, const RowList* rows
) noexcept nogil:
    if group.n_lanes == 1:
        add_by_best_loop(<Lanes1*> NULL, code, size, sums, group, rows)
    elif group.n_lanes == 2:
        add_by_best_loop(<Lanes2*> NULL, code, size, sums, group, rows)
    elif group.n_lanes == 3:
        add_by_best_loop(<Lanes3*> NULL, code, size, sums, group, rows)
    elif group.n_lanes == 4:
        add_by_best_loop(<Lanes4*> NULL, code, size, sums, group, rows)
    elif group.n_lanes == 5:
        add_by_best_loop(<Lanes5*> NULL, code, size, sums, group, rows)
    elif group.n_lanes == 6:
        add_by_best_loop(<Lanes6*> NULL, code, size, sums, group, rows)
    elif group.n_lanes == 7:
        add_by_best_loop(<Lanes7*> NULL, code, size, sums, group, rows)
    elif group.n_lanes == 8:
        add_by_best_loop(<Lanes8*> NULL, code, size, sums, group, rows)
    else:
        dispatch_wide(sums, group, rows)


cdef void add_each(
    SumsSize* size, Code* code, int64_t* sums, const ColumnGroup* group, const RowList* rows,
    const uint32_t* entry, const uint32_t* stop,
) noexcept nogil:
    """Add some of the listed rows in a plain loop, which serves any format."""
    cdef SumsFormat format = rows.format
    cdef Py_ssize_t lane, row, n_lanes = group.n_lanes, lane_words = group.lane_bins * format.words
    cdef int64_t* node
    cdef size_t bins[MOST_LANES]
    while entry < stop:
        row = entry[0] & ROW_MASK
        node = sums + (entry[0] >> ROW_BITS) * n_lanes * lane_words
        for lane in range(n_lanes):
            bins[lane] = (<const Code*> group.codes[lane])[rows.first_row + row] * format.words
        for lane in range(n_lanes):
            add_row(size, node + lane * lane_words + bins[lane], rows.row_sums, row, format)
        entry += 1


cdef inline void add_rows(
    Code* code, int64_t* sums, const ColumnGroup* group, const RowList* rows
) noexcept nogil:
    cdef Py_ssize_t done = 0, words = rows.format.words
    if rows.format.labelled:
        add_each(<Labelled*> NULL, code, sums, group, rows, rows.entries, rows.entries + rows.count)
        return
    if words <= 3 and (rows.entries == NULL or rows.count > LOOKAHEAD):
        if words == 1:
            dispatch_lanes(code, <OneWord*> NULL, sums, group, rows)
        elif words == 2:
            dispatch_lanes(code, <TwoWords*> NULL, sums, group, rows)
        else:
            dispatch_lanes(code, <ThreeWords*> NULL, sums, group, rows)
        done = rows.count - LOOKAHEAD
    if rows.entries != NULL:
        add_each(
            <ManyWords*> NULL, code, sums, group, rows, rows.entries + done,
            rows.entries + rows.count,
        )


cdef inline RowList counted_from(const RowList* rows, Py_ssize_t start) noexcept nogil:
    """List some rows, from `start` on, of a list that stands for every row."""
    cdef RowList some = rows[0]
    skip_rows(&some, start)
    some.entries, some.count = counted_rows, min(some.count, <Py_ssize_t> COUNTED_ROWS)
    return some


cdef void accumulate_columns(
    int64_t* sums, const ColumnGroup* group, const RowList* rows
) noexcept nogil:
    cdef RowList some
    cdef Py_ssize_t i
    if rows.entries == NULL and (group.two_byte or rows.format.labelled or rows.format.words > 3):
        for i in range(count_tiles(rows.count, COUNTED_ROWS)):
            some = counted_from(rows, i * COUNTED_ROWS)
            accumulate_columns(sums, group, &some)
    elif group.two_byte:
        add_rows(<uint16_t*> NULL, sums, group, rows)
    else:
        add_rows(<uint8_t*> NULL, sums, group, rows)


cdef inline size_t add_and_load(
    RunLanes* lanes, int64_t* sums, size_t lane, size_t bin, int64_t own, const uint8_t* codes
) noexcept nogil:
    """Add to a lane's bin, and return the code that is seven lanes on."""
    if lane < sizeof(RunLanes):
        sums[lane * BYTE_LANE_BINS + bin] += own
    return codes[lane + 7 if lane < 7 else STAGED_BYTES + lane - 7]


cdef void add_page(
    RunLanes* lanes, int64_t* sums, const int64_t* row_sums, const uint8_t* codes, Py_ssize_t count,
    Py_ssize_t ahead,
) noexcept nogil:
    """Do as `add_run` does for staged rows, whose codes lie side by side.

    The seven codes in flight have names, because GCC keeps an array of them out of the registers.
    """
    cdef const int64_t* stop = row_sums + count
    cdef size_t a = codes[0], b = codes[1], c = codes[2], d = codes[3]
    cdef size_t e = codes[4], f = codes[5], g = codes[6]
    cdef int64_t own
    while row_sums < stop:
        prefetch(codes + ahead)
        prefetch(<const char*> row_sums + ahead)
        own = row_sums[0]
        a = add_and_load(lanes, sums, 0, a, own, codes)
        b = add_and_load(lanes, sums, 1, b, own, codes)
        c = add_and_load(lanes, sums, 2, c, own, codes)
        d = add_and_load(lanes, sums, 3, d, own, codes)
        e = add_and_load(lanes, sums, 4, e, own, codes)
        f = add_and_load(lanes, sums, 5, f, own, codes)
        g = add_and_load(lanes, sums, 6, g, own, codes)
        a = add_and_load(lanes, sums, 7, a, own, codes)
        b = add_and_load(lanes, sums, 8, b, own, codes)
        c = add_and_load(lanes, sums, 9, c, own, codes)
        d = add_and_load(lanes, sums, 10, d, own, codes)
        e = add_and_load(lanes, sums, 11, e, own, codes)
        f = add_and_load(lanes, sums, 12, f, own, codes)
        g = add_and_load(lanes, sums, 13, g, own, codes)
        row_sums += 1
        codes += STAGED_BYTES


cdef void accumulate_page(
    int64_t* sums, Py_ssize_t n_lanes, const int64_t* row_sums, const uint8_t* codes,
    Py_ssize_t count, Py_ssize_t ahead,
) noexcept nogil:
    """Add staged rows of a group of twelve or more columns, and fetch what is `ahead` bytes on."""
    if n_lanes == 12:
        add_page(<Lanes12*> NULL, sums, row_sums, codes, count, ahead)
    elif n_lanes == 13:
        add_page(<Lanes13*> NULL, sums, row_sums, codes, count, ahead)
    else:
        add_page(<Lanes14*> NULL, sums, row_sums, codes, count, ahead)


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
    cdef RowList some
    cdef Py_ssize_t i
    if rows.entries == NULL:
        for i in range(count_tiles(rows.count, COUNTED_ROWS)):
            some = counted_from(rows, i * COUNTED_ROWS)
            accumulate_sparse(sums, group, &some)
    elif rows.format.labelled:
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
