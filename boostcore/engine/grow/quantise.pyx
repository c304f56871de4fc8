# build: per SIMD level
"""From a tree's floating-point gradients to one fixed-point cell per row (see gradient_sums.pxd).

The scale comes from the sum of the magnitudes, not from their maximum times the row count: no sum
can then overflow, and ordinary rows keep their digits beside an outlier. Narrow cells halve the
histograms. They are used only where a typical row still spans several steps, and only to choose
splits: `sum_by_slot` gives the wide sums from which leaf values are computed.
"""

from libc.math cimport fabs, frexp, isfinite, ldexp
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy, memset

from boostcore.engine.base.exp_log cimport from_bits, to_bits
from boostcore.engine.grow.slots cimport BYTE_SLOTS, Slot
from boostcore.engine.runtime.buffers cimport release, reserve, reserve_per_thread, thread_buffer
from boostcore.engine.runtime.intrinsics cimport double_to_word
from boostcore.engine.runtime.reduction cimport add_across
from boostcore.engine.runtime.threads cimport (
    BLOCK_ROWS,
    NOT_FINITE,
    Range,
    count_parts,
    count_tiles,
    fail,
    part_range,
    run_tasks,
)
from boostcore.engine.split.gradient_sums cimport Labelled, add_cells, add_row, row_words

cdef enum:
    LANES = 16  # partial sums per block, the same at every SIMD level so that all round alike
    WIDE_BITS = 61  # of a sum of magnitudes; the rest is room for the sign and for rounding
    NARROW_BITS = 30
    TYPICAL_BITS = 3  # a narrow cell must give the geometric mean of the rows this many bits
    DOMINANT_SHARE = 16  # and no row may hold more than this part of the whole
    NARROW_ROWS = 1 << 14  # fewer rows gain little from narrow cells, and tie more often
    LARGEST_EXPONENT = 1000
    EXPONENT_BIAS = 1023
    SLOT_COPIES = 4  # of the sums by slot, so that neighbours in one leaf need not wait in turn


cdef struct Measure:
    double total  # of the magnitudes
    int64_t largest  # its bits, which order like the magnitudes
    int64_t exponents  # summed over the values that are not zero
    int64_t nonzero


cdef inline const double* hessian_block(
    const RowValues* values, Py_ssize_t start, Py_ssize_t count, double* scratch
) noexcept nogil:
    cdef const double* hessians = values.hessians
    cdef const uint8_t* active = values.active
    cdef Py_ssize_t i
    cdef double hessian
    if hessians != NULL and active == NULL:
        return hessians + start
    if active == NULL:
        for i in range(count):
            scratch[i] = 1.0
    elif hessians == NULL:
        for i in range(count):
            scratch[i] = 1.0 if active[start + i] else 0.0
    else:
        for i in range(count):
            hessian = hessians[start + i]
            scratch[i] = hessian if active[start + i] else 0.0
    return scratch


cdef inline const double* gradient_block(
    const Statistics* statistics,
    Py_ssize_t output,
    Py_ssize_t start,
    Py_ssize_t count,
    const double* hessians,
    double* scratch,
) noexcept nogil:
    cdef const int32_t* labels = statistics.values.labels
    cdef const uint8_t* active = statistics.values.active
    cdef const double* gradients
    cdef Py_ssize_t i
    cdef double gradient
    if labels != NULL:
        # Two classes need one output, which stands for the second.
        for i in range(count):
            gradient = -hessians[i]
            scratch[i] = gradient if labels[start + i] == 1 else 0.0
        return scratch
    gradients = statistics.values.gradients + output * statistics.n_rows + start
    if active == NULL:
        return gradients
    for i in range(count):
        gradient = gradients[i]
        scratch[i] = gradient if active[start + i] else 0.0
    return scratch


cdef inline void measure(Measure* result, const double* values, Py_ssize_t count) noexcept nogil:
    cdef double lanes[LANES]
    cdef int64_t bits, largest = result.largest, exponents = 0, nonzero = 0
    cdef Py_ssize_t i, lane, whole = count // LANES
    for i in range(count):
        bits = to_bits(values[i]) & 0x7FFFFFFFFFFFFFFFULL
        largest = bits if bits > largest else largest
        exponents += <int64_t> (<uint64_t> bits >> 52)
        nonzero += bits != 0
    for lane in range(LANES):
        lanes[lane] = 0.0
    for i in range(whole):
        for lane in range(LANES):
            lanes[lane] += fabs(values[i * LANES + lane])
    for i in range(whole * LANES, count):
        result.total += fabs(values[i])
    for lane in range(LANES):
        result.total += lanes[lane]
    result.largest = largest
    result.exponents += exponents
    result.nonzero += nonzero


cdef void measure_part(void* context, Py_ssize_t part, int thread) noexcept nogil:
    """Measure each block on its own, so that the sums do not depend on the number of parts."""
    cdef Statistics* statistics = <Statistics*> context
    cdef Range rows = part_range(statistics.n_rows, statistics.parts, part)
    cdef double hessian_scratch[BLOCK_ROWS]
    cdef double gradient_scratch[BLOCK_ROWS]
    cdef const double* hessians = NULL
    cdef Measure* result
    cdef Py_ssize_t output, count, start = rows.start
    while start < rows.stop:
        count = min(<Py_ssize_t> BLOCK_ROWS, rows.stop - start)
        result = <Measure*> statistics.measures.data + start // BLOCK_ROWS * 2
        memset(result, 0, 2 * sizeof(Measure))
        if statistics.values.hessians == NULL and statistics.values.active == NULL:
            result[0] = Measure(count, to_bits(1.0), count * EXPONENT_BIAS, count)
        else:
            hessians = hessian_block(&statistics.values, start, count, hessian_scratch)
            measure(result, hessians, count)
        if statistics.values.labels != NULL:
            result[1] = result[0]
        else:
            for output in range(statistics.precise.width):
                measure(
                    result + 1,
                    gradient_block(statistics, output, start, count, hessians, gradient_scratch),
                    count,
                )
        start += count


cdef void sum_measures(Measure* pairs, Py_ssize_t count) noexcept nogil:
    """Add pairs of measures, of the hessians and of the gradients, into the first pair."""
    cdef Measure* whole
    cdef Py_ssize_t i
    for i in range(2, 2 * count):
        whole = pairs + (i & 1)
        whole.total += pairs[i].total
        whole.largest = max(whole.largest, pairs[i].largest)
        whole.exponents += pairs[i].exponents
        whole.nonzero += pairs[i].nonzero


cdef bint measure_all(Statistics* statistics, Team* team) noexcept nogil:
    """Leave the measures of all rows, on all machines, in the first pair."""
    cdef Py_ssize_t blocks = count_tiles(statistics.n_rows, BLOCK_ROWS)
    cdef size_t pair_bytes = 2 * sizeof(Measure)
    if not reserve(&statistics.measures, (blocks + team.machines + 1) * pair_bytes, team):
        return False
    cdef Measure* pairs = <Measure*> statistics.measures.data
    memset(pairs, 0, pair_bytes)
    if not run_tasks(team, measure_part, statistics, statistics.parts):
        return False
    sum_measures(pairs, blocks)
    # Each machine fills in a pair of its own and leaves the others zero, so adding gathers them.
    memset(pairs + 2, 0, team.machines * pair_bytes)
    memcpy(pairs + 2 + 2 * team.rank, pairs, pair_bytes)
    memset(pairs, 0, pair_bytes)
    if not add_across(team, <int64_t*> (pairs + 2), team.machines * pair_bytes // 8):
        return False
    sum_measures(pairs, 1 + team.machines)
    return True


cdef int scale_exponent(const Measure* whole, int bits) noexcept nogil:
    cdef int exponent
    # The odd factor keeps round totals, such as weights that sum to 1, off a power of two, where
    # the last bit of a floating-point sum would decide the scale.
    frexp(whole.total * 1.0137, &exponent)
    return min(bits - exponent, <int> LARGEST_EXPONENT)


cdef bint suits_narrow(const Measure* whole) noexcept nogil:
    if whole.nonzero == 0:
        return True
    cdef double typical = <double> whole.exponents / whole.nonzero - EXPONENT_BIAS
    return (
        typical + scale_exponent(whole, NARROW_BITS) >= <double> TYPICAL_BITS
        and from_bits(whole.largest) * <double> DOMINANT_SHARE <= whole.total
    )


cdef inline int64_t nearest(double value) noexcept nogil:
    """Round a value below 2**51 by an addition, which vectorises at every level."""
    cdef double rounder = 6755399441055744.0
    return <int64_t> (to_bits(value + rounder) - to_bits(rounder))


cdef inline double at_least_one(double scaled, double hessian) noexcept nogil:
    cdef double least = 1.0 if hessian > 0 else 0.0
    return scaled if scaled > least else least


cdef inline void write_narrow(
    const Statistics* statistics, Py_ssize_t start, Py_ssize_t count, int64_t* cells, int64_t* total
) noexcept nogil:
    cdef double hessian_scratch[BLOCK_ROWS]
    cdef double gradient_scratch[BLOCK_ROWS]
    cdef const double* hessians = hessian_block(&statistics.values, start, count, hessian_scratch)
    cdef const double* gradients = gradient_block(
        statistics, 0, start, count, hessians, gradient_scratch
    )
    cdef double gradient_scale = ldexp(1.0, statistics.format.gradient_exponent)
    cdef double hessian_scale = ldexp(1.0, statistics.format.hessian_exponent)
    cdef int64_t cell, block_total = 0
    cdef Py_ssize_t i
    for i in range(count):
        cell = <int64_t> (<uint64_t> nearest(gradients[i] * gradient_scale) << 32)
        cell += nearest(at_least_one(hessians[i] * hessian_scale, hessians[i]))
        cells[i] = cell
        block_total += cell
    total[0] += block_total


cdef inline void write_wide(
    const Statistics* statistics,
    Py_ssize_t words,
    Py_ssize_t start,
    Py_ssize_t count,
    int64_t* cells,
    int64_t* total,
) noexcept nogil:
    cdef double hessian_scratch[BLOCK_ROWS]
    cdef double gradient_scratch[BLOCK_ROWS]
    cdef const double* hessians = hessian_block(&statistics.values, start, count, hessian_scratch)
    cdef const double* gradients = gradient_block(
        statistics, 0, start, count, hessians, gradient_scratch
    )
    cdef double gradient_scale = ldexp(1.0, statistics.precise.gradient_exponent)
    cdef double hessian_scale = ldexp(1.0, statistics.precise.hessian_exponent)
    cdef int64_t hessian, gradient, hessian_total = 0, gradient_total = 0
    cdef Py_ssize_t i, output
    for i in range(count):
        hessian = double_to_word(at_least_one(hessians[i] * hessian_scale, hessians[i]))
        gradient = double_to_word(gradients[i] * gradient_scale)
        cells[i * words] = hessian
        cells[i * words + 1] = gradient
        hessian_total += hessian
        gradient_total += gradient
    total[0] += hessian_total
    total[1] += gradient_total
    for output in range(1, statistics.precise.width):
        gradients = gradient_block(statistics, output, start, count, hessians, gradient_scratch)
        for i in range(count):
            cells[i * words + 1 + output] = <int64_t> (gradients[i] * gradient_scale)
            total[1 + output] += cells[i * words + 1 + output]
    if statistics.precise.counted:
        for i in range(count):
            cells[i * words + words - 1] = hessians[i] > 0
            total[words - 1] += hessians[i] > 0


cdef void write_labelled(
    const Statistics* statistics, Py_ssize_t start, Py_ssize_t count, int64_t* cells, int64_t* total
) noexcept nogil:
    cdef double scratch[BLOCK_ROWS]
    cdef const double* hessians = hessian_block(&statistics.values, start, count, scratch)
    cdef const int32_t* labels = statistics.values.labels + start
    cdef double scale = ldexp(1.0, statistics.format.hessian_exponent)
    cdef bint known
    cdef Py_ssize_t i
    for i in range(count):
        # An inactive row may have no class, and a class is about to serve as an index.
        known = 0 <= labels[i] < statistics.format.width
        cells[2 * i] = <int64_t> at_least_one(hessians[i] * scale, hessians[i]) if known else 0
        cells[2 * i + 1] = labels[i] if known else 0
    for i in range(count):
        add_row(<Labelled*> NULL, total, cells, i, statistics.format)


cdef void write_part(void* context, Py_ssize_t part, int thread) noexcept nogil:
    cdef Statistics* statistics = <Statistics*> context
    cdef Range rows = part_range(statistics.n_rows, statistics.parts, part)
    cdef int64_t* total = <int64_t*> thread_buffer(&statistics.sums, thread)
    cdef int64_t* cells
    cdef Py_ssize_t count, start = rows.start, words = statistics.format.words
    while start < rows.stop:
        count = min(<Py_ssize_t> BLOCK_ROWS, rows.stop - start)
        cells = <int64_t*> statistics.cells.data + start * row_words(&statistics.format)
        if statistics.format.labelled:
            write_labelled(statistics, start, count, cells, total)
        elif words == 1:
            write_narrow(statistics, start, count, cells, total)
        elif words == 2:
            write_wide(statistics, 2, start, count, cells, total)
        else:
            write_wide(statistics, words, start, count, cells, total)
        start += count


cdef const int64_t* sum_over_threads(
    Statistics* statistics,
    void (*task)(void*, Py_ssize_t, int) noexcept nogil,
    Py_ssize_t words,
    Team* team,
) noexcept nogil:
    """Run a pass in which each thread adds into its own `words` words, and add those up."""
    cdef int64_t* sums
    cdef int thread
    if not reserve_per_thread(&statistics.sums, words * 8, team):
        return NULL
    for thread in range(team.threads):
        memset(thread_buffer(&statistics.sums, thread), 0, words * 8)
    if not run_tasks(team, task, statistics, statistics.parts):
        return NULL
    sums = <int64_t*> thread_buffer(&statistics.sums, 0)
    for thread in range(1, team.threads):
        add_cells(sums, sums, <int64_t*> thread_buffer(&statistics.sums, thread), words)
    return sums if add_across(team, sums, words) else NULL


cdef bint quantise(
    Statistics* statistics, Py_ssize_t width, bint counted, bint may_narrow, Team* team
) noexcept nogil:
    """Choose the format for `statistics.values`, and fill `cells` and `total`."""
    cdef Py_ssize_t word, words
    cdef Measure hessians, gradients
    cdef const int64_t* total
    statistics.parts = count_parts(team, statistics.n_rows)
    statistics.precise = CellFormat(1 + width + counted, width, counted, 0, 0, False)
    statistics.precise.labelled = statistics.values.labels != NULL and width > 1
    if not measure_all(statistics, team):
        return False
    hessians = (<Measure*> statistics.measures.data)[0]
    gradients = (<Measure*> statistics.measures.data)[1]
    if not isfinite(2 * (hessians.total + gradients.total)):
        fail(team, NOT_FINITE)
        return False
    statistics.precise.hessian_exponent = scale_exponent(&hessians, WIDE_BITS)
    statistics.precise.gradient_exponent = scale_exponent(&gradients, WIDE_BITS)
    statistics.format = statistics.precise
    if may_narrow and statistics.precise.words == 2 and hessians.nonzero >= NARROW_ROWS:
        if suits_narrow(&hessians) and suits_narrow(&gradients):
            statistics.format.words = 1
            statistics.format.hessian_exponent = scale_exponent(&hessians, NARROW_BITS)
            statistics.format.gradient_exponent = scale_exponent(&gradients, NARROW_BITS)

    words = statistics.format.words
    if not (
        reserve(&statistics.cells, statistics.n_rows * row_words(&statistics.format) * 8, team)
        and reserve(&statistics.total, words * 8, team)
    ):
        return False
    total = sum_over_threads(statistics, write_part, words, team)
    if total == NULL:
        return False
    for word in range(words):
        (<int64_t*> statistics.total.data)[word] = total[word]
    return True


cdef inline void add_by_slot(
    int64_t* sums, const Slot* slots, const int64_t* cells, Py_ssize_t count
) noexcept nogil:
    cdef size_t copies = SLOT_COPIES if Slot is uint8_t else 1
    # Slots are read eight at a time, ahead of the stores whose addresses they give.
    cdef size_t ahead[8]
    cdef Py_ssize_t i, lane, whole = count // 8
    for i in range(whole):
        for lane in range(8):
            ahead[lane] = 2 * (copies * slots[8 * i + lane] + <size_t> lane % copies)
        for lane in range(8):
            add_cells(sums + ahead[lane], sums + ahead[lane], cells + 16 * i + 2 * lane, 2)
    for i in range(8 * whole, count):
        add_cells(sums + 2 * copies * slots[i], sums + 2 * copies * slots[i], cells + 2 * i, 2)


cdef void sum_part(void* context, Py_ssize_t part, int thread) noexcept nogil:
    cdef Statistics* statistics = <Statistics*> context
    cdef Range rows = part_range(statistics.n_rows, statistics.parts, part)
    cdef int64_t* sums = <int64_t*> thread_buffer(&statistics.sums, thread)
    cdef int64_t cells[2 * BLOCK_ROWS]
    cdef int64_t total[2]
    cdef int64_t copies[2 * SLOT_COPIES * BYTE_SLOTS]
    cdef Py_ssize_t i, count, start = rows.start
    cdef Py_ssize_t n_copies = 0 if statistics.slots.wide else SLOT_COPIES * statistics.slots.count
    total[0] = total[1] = 0
    memset(copies, 0, n_copies * 16)
    while start < rows.stop:
        count = min(<Py_ssize_t> BLOCK_ROWS, rows.stop - start)
        write_wide(statistics, 2, start, count, cells, total)
        if statistics.slots.wide:
            add_by_slot(sums, <const uint32_t*> statistics.slots.words.data + start, cells, count)
        else:
            add_by_slot(copies, <const uint8_t*> statistics.slots.bytes.data + start, cells, count)
        start += count
    for i in range(n_copies):
        add_cells(sums + i // SLOT_COPIES * 2, sums + i // SLOT_COPIES * 2, copies + 2 * i, 2)


cdef const int64_t* sum_by_slot(
    Statistics* statistics, const Slots* slots, Team* team
) noexcept nogil:
    """For a tree grown on narrow cells: one cell per slot in the precise format, or NULL."""
    statistics.slots = slots
    return sum_over_threads(statistics, sum_part, 2 * slots.count, team)


cdef void release_statistics(Statistics* statistics) noexcept nogil:
    release(&statistics.cells)
    release(&statistics.total)
    release(&statistics.measures)
    release(&statistics.sums.buffer)
