# build: per SIMD level
"""Gradient quantisation: each row's gradients and hessian become integers (gradient_sums.pxd).

The scale comes from the sum of the magnitudes, not from their maximum times the row count. No sum
can then overflow, and ordinary rows keep their digits beside an outlier. Narrow sums halve the size
of the histograms. They are used only where a typical row still keeps several bits, and only to
choose splits: `sum_by_slot` gives the wide sums from which leaf values are computed. The same holds
for packed sums, which save the word for a row count.

A tree's scales are usually those of the tree before. So narrow sums are written on that guess while
each block is in the cache to be measured, and a second pass is only needed where it was wrong.
"""

from libc.math cimport fabs, frexp, isfinite, ldexp
from libc.string cimport memcpy, memset

from boostcore.engine.base.exp_log cimport from_bits, to_bits
from boostcore.engine.grow.pending cimport PendingGradients
from boostcore.engine.grow.slots cimport BYTE_SLOTS, Slot
from boostcore.engine.runtime.buffers cimport reserve_array, reserve_scratch, thread_words
from boostcore.engine.runtime.intrinsics cimport double_to_word
from boostcore.engine.runtime.threads cimport (
    BLOCK_ROWS, NOT_FINITE, Range, Team, add_across, count_parts, count_tiles, fail, part_range,
    run_tasks,
)
from boostcore.engine.split.gradient_sums cimport Labelled, add_row, add_sums, copy_sums, row_words

cdef enum:
    LANES = 16  # partial sums per block, the same at every SIMD level so that all round alike
    WIDE_BITS = 61  # for a sum of magnitudes; the rest is room for the sign and for rounding
    NARROW_BITS = 30  # the same for each half of a narrow word
    TYPICAL_BITS = 3  # narrow sums must give the geometric mean of the rows this many bits
    DOMINANT_SHARE = 16  # for narrow sums, no row may hold more than one part in this many
    LARGEST_EXPONENT = 1000  # of a scale, which must stay finite
    EXPONENT_BIAS = 1023
    SLOT_COPIES = 4  # so that consecutive rows of one leaf do not wait for each other's stores


# The derivatives of a block of rows, with 0 for the inactive ones.
cdef struct Block:
    Py_ssize_t start
    Py_ssize_t count
    const double* hessians
    const double* gradients  # of one output
    double hessian_room[BLOCK_ROWS]
    double gradient_room[BLOCK_ROWS]


cdef inline const double* keep_active(
    const double* values, const uint8_t* active, Py_ssize_t count, double* room
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double value
    if values != room:
        memcpy(room, values, count * sizeof(double))
    for i in range(count):
        value = room[i]
        room[i] = value if active[i] else 0.0
    return room


cdef void read_block(
    Block* block, const QuantisedGradients* quantised, Py_ssize_t start, Py_ssize_t count
) noexcept nogil:
    """Read the hessians, and the gradients of the first output."""
    cdef const RowGradients* values = &quantised.values
    cdef const int32_t* labels = values.labels
    cdef const double* hessians
    cdef double* room = block.gradient_room
    cdef double gradient
    cdef Py_ssize_t i
    block.start, block.count, block.hessians = start, count, block.hessian_room
    if values.pending != NULL and (<PendingGradients> values.pending).derive(
        values.output, start, count, room, block.hessian_room
    ):
        pass
    elif values.hessians != NULL:
        block.hessians = values.hessians + start
    else:
        for i in range(count):
            block.hessian_room[i] = 1.0
    if values.active != NULL:
        block.hessians = keep_active(
            block.hessians, values.active + start, count, block.hessian_room
        )
    if labels == NULL:
        read_output(block, quantised, 0)
        return
    # Two classes need one output, which stands for the second.
    block.gradients, hessians = room, block.hessians
    for i in range(count):
        gradient = -hessians[i]
        room[i] = gradient if labels[start + i] == 1 else 0.0


cdef inline void read_output(
    Block* block, const QuantisedGradients* quantised, Py_ssize_t output
) noexcept nogil:
    cdef const RowGradients* values = &quantised.values
    block.gradients = block.gradient_room
    if values.pending == NULL:
        block.gradients = values.gradients + output * quantised.n_rows + block.start
    if values.active != NULL:
        block.gradients = keep_active(
            block.gradients, values.active + block.start, block.count, block.gradient_room
        )


cdef inline void measure(Magnitudes* result, const double* values, Py_ssize_t count) noexcept nogil:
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


cdef bint begin_measures(QuantisedGradients* quantised, Py_ssize_t width) noexcept nogil:
    """Prepare for `measure_block` on `quantised.values`."""
    cdef Arena* arena = quantised.arena
    cdef const FormatGuess* guess = quantised.values.guess
    cdef size_t n_pairs = count_tiles(quantised.n_rows, BLOCK_ROWS) + arena.team.machines + 1
    quantised.precise.width = width
    # Machines could guess differently, and they must all take the same steps.
    quantised.guesses = guess.is_steady and arena.team.cluster == NULL
    if quantised.guesses:
        quantised.format = guess.format
        if not (
            reserve_array(arena, &quantised.row_sums, quantised.n_rows * sizeof(int64_t))
            and reserve_array(arena, &quantised.total, sizeof(int64_t))
        ):
            return False
    if not reserve_array(arena, &quantised.measures, n_pairs * 2 * sizeof(Magnitudes)):
        return False
    memset(quantised.measures, 0, 2 * sizeof(Magnitudes))
    return True


cdef void measure_block(
    QuantisedGradients* quantised, Py_ssize_t start, Py_ssize_t count
) noexcept nogil:
    """Measure each block on its own, so that the sums do not depend on the number of threads."""
    cdef Magnitudes* result = quantised.measures + start // BLOCK_ROWS * 2
    cdef Py_ssize_t output
    cdef Block block
    read_block(&block, quantised, start, count)
    memset(result, 0, 2 * sizeof(Magnitudes))
    if quantised.values.hessians == NULL and quantised.values.active == NULL:
        result[0] = Magnitudes(count, to_bits(1.0), count * EXPONENT_BIAS, count, 0)
    else:
        measure(result, block.hessians, count)
    if quantised.values.labels != NULL:
        result[1] = result[0]
    else:
        measure(result + 1, block.gradients, count)
        for output in range(1, quantised.precise.width):
            read_output(&block, quantised, output)
            measure(result + 1, block.gradients, count)
    if quantised.guesses:
        write_narrow(quantised, &block, quantised.row_sums + start, <int64_t*> &result.guessed)


cdef void measure_part(void* context, Py_ssize_t part, int thread) noexcept nogil:
    cdef QuantisedGradients* quantised = <QuantisedGradients*> context
    cdef Range rows = part_range(quantised.n_rows, quantised.parts, part)
    while rows.start < rows.stop:
        measure_block(quantised, rows.start, min(<Py_ssize_t> BLOCK_ROWS, rows.stop - rows.start))
        rows.start += BLOCK_ROWS


cdef void sum_measures(Magnitudes* pairs, Py_ssize_t count) noexcept nogil:
    """Add `count` pairs of measures into the first pair."""
    cdef Magnitudes* whole
    cdef Py_ssize_t i
    for i in range(2, 2 * count):
        whole = pairs + (i & 1)
        whole.total += pairs[i].total
        whole.largest = max(whole.largest, pairs[i].largest)
        whole.exponents += pairs[i].exponents
        whole.nonzero += pairs[i].nonzero
        whole.guessed += pairs[i].guessed


cdef bint measure_all(QuantisedGradients* quantised, Py_ssize_t width) noexcept nogil:
    """Leave the measures of all rows, on all machines, in the first pair."""
    cdef Team* team = quantised.arena.team
    cdef size_t pair_bytes = 2 * sizeof(Magnitudes)
    if not quantised.is_measured and not (
        begin_measures(quantised, width)
        and run_tasks(team, measure_part, quantised, quantised.parts)
    ):
        return False
    cdef Magnitudes* pairs = quantised.measures
    sum_measures(pairs, count_tiles(quantised.n_rows, BLOCK_ROWS))
    # Each machine fills in a pair of its own and leaves the others zero, so adding gathers them.
    memset(pairs + 2, 0, team.machines * pair_bytes)
    memcpy(pairs + 2 + 2 * team.rank, pairs, pair_bytes)
    memset(pairs, 0, pair_bytes)
    if not add_across(team, <int64_t*> (pairs + 2), team.machines * pair_bytes // 8):
        return False
    sum_measures(pairs, 1 + team.machines)
    return True


cdef int scale_exponent(const Magnitudes* whole, int bits) noexcept nogil:
    cdef int exponent
    # The odd factor keeps round totals, such as weights that sum to 1, off a power of two, where
    # the last bit of a floating-point sum would decide the scale.
    frexp(whole.total * 1.0137, &exponent)
    return min(bits - exponent, <int> LARGEST_EXPONENT)


cdef bint fits_in(const Magnitudes* whole, int bits) noexcept nogil:
    if whole.nonzero == 0:
        return True
    cdef double typical = <double> whole.exponents / whole.nonzero - EXPONENT_BIAS
    return (
        typical + scale_exponent(whole, bits) >= <double> TYPICAL_BITS
        and from_bits(whole.largest) * <double> DOMINANT_SHARE <= whole.total
    )


cdef inline int64_t nearest(double value) noexcept nogil:
    """Round a value below 2**51 by an addition, which vectorises at every level."""
    cdef double rounder = 6755399441055744.0  # 1.5 * 2**52, whose last bit is worth 1
    return <int64_t> (to_bits(value + rounder) - to_bits(rounder))


cdef inline double at_least_one(double scaled, double hessian) noexcept nogil:
    cdef double least = 1.0 if hessian > 0 else 0.0
    return scaled if scaled > least else least


cdef inline void write_narrow(
    const QuantisedGradients* quantised, const Block* block, int64_t* row_sums, int64_t* total
) noexcept nogil:
    cdef const double* hessians = block.hessians
    cdef const double* gradients = block.gradients
    cdef double gradient_scale = ldexp(1.0, quantised.format.gradient_exponent)
    cdef double hessian_scale = ldexp(1.0, quantised.format.hessian_exponent)
    cdef uint64_t packed, block_total = 0  # Under a wrong guess they may wrap round.
    cdef Py_ssize_t i, count = block.count
    for i in range(count):
        packed = <uint64_t> nearest(gradients[i] * gradient_scale) << 32
        packed += nearest(at_least_one(hessians[i] * hessian_scale, hessians[i]))
        row_sums[i] = packed
        block_total += packed
    total[0] = <uint64_t> total[0] + block_total


cdef inline void write_wide(
    const QuantisedGradients* quantised, Py_ssize_t words, Block* block, int64_t* row_sums,
    int64_t* total,
) noexcept nogil:
    cdef const double* hessians = block.hessians
    cdef const double* gradients = block.gradients
    cdef double gradient_scale = ldexp(1.0, quantised.precise.gradient_exponent)
    cdef double hessian_scale = ldexp(1.0, quantised.precise.hessian_exponent)
    cdef int64_t hessian, gradient, hessian_total = 0, gradient_total = 0
    cdef Py_ssize_t i, output, count = block.count
    for i in range(count):
        hessian = double_to_word(at_least_one(hessians[i] * hessian_scale, hessians[i]))
        gradient = double_to_word(gradients[i] * gradient_scale)
        row_sums[i * words] = hessian
        row_sums[i * words + 1] = gradient
        hessian_total += hessian
        gradient_total += gradient
    total[0] += hessian_total
    total[1] += gradient_total
    for output in range(1, quantised.precise.width):
        read_output(block, quantised, output)
        gradients = block.gradients
        for i in range(count):
            row_sums[i * words + 1 + output] = <int64_t> (gradients[i] * gradient_scale)
            total[1 + output] += row_sums[i * words + 1 + output]
    if quantised.precise.counted:
        for i in range(count):
            row_sums[i * words + words - 1] = hessians[i] > 0
            total[words - 1] += hessians[i] > 0


cdef inline void pack_counts(
    int64_t* row_sums, Py_ssize_t count, int64_t mask, int64_t* total
) noexcept nogil:
    """Round each wide hessian so that its lowest bits are free, and count its row in them."""
    cdef int64_t hessian, packed, change = 0
    cdef Py_ssize_t i
    for i in range(count):
        hessian = row_sums[2 * i]
        packed = (max((hessian + (mask >> 1)) & ~mask, mask + 1) + 1) * (hessian > 0)
        row_sums[2 * i] = packed
        change += packed - hessian
    total[0] += change


cdef void write_labelled(
    const QuantisedGradients* quantised, const Block* block, int64_t* row_sums, int64_t* total
) noexcept nogil:
    cdef const double* hessians = block.hessians
    cdef const int32_t* labels = quantised.values.labels + block.start
    cdef double scale = ldexp(1.0, quantised.format.hessian_exponent)
    cdef bint known
    cdef Py_ssize_t i, count = block.count
    for i in range(count):
        # An inactive row may have no class, and a class is about to serve as an index.
        known = 0 <= labels[i] < quantised.format.width
        row_sums[2 * i] = <int64_t> at_least_one(hessians[i] * scale, hessians[i]) if known else 0
        row_sums[2 * i + 1] = labels[i] if known else 0
    for i in range(count):
        add_row(<Labelled*> NULL, total, row_sums, i, quantised.format)


cdef void write_part(void* context, Py_ssize_t part, int thread) noexcept nogil:
    cdef QuantisedGradients* quantised = <QuantisedGradients*> context
    cdef Range rows = part_range(quantised.n_rows, quantised.parts, part)
    cdef int64_t* total = thread_words(&quantised.sums, thread)
    cdef int64_t* row_sums
    cdef Py_ssize_t count, start = rows.start, words = quantised.format.words
    cdef Block block
    while start < rows.stop:
        count = min(<Py_ssize_t> BLOCK_ROWS, rows.stop - start)
        read_block(&block, quantised, start, count)
        row_sums = quantised.row_sums + start * row_words(&quantised.format)
        if quantised.format.labelled:
            write_labelled(quantised, &block, row_sums, total)
        elif words == 1:
            write_narrow(quantised, &block, row_sums, total)
        elif words == 2:
            write_wide(quantised, 2, &block, row_sums, total)
            if quantised.format.count_mask:
                pack_counts(row_sums, count, quantised.format.count_mask, total)
        else:
            write_wide(quantised, words, &block, row_sums, total)
        start += count


cdef bint clear_thread_sums(QuantisedGradients* quantised, Py_ssize_t words) noexcept nogil:
    """Prepare a pass in which each thread adds into its own `words` words."""
    cdef int thread
    if not reserve_scratch(quantised.arena, &quantised.sums, words * sizeof(int64_t)):
        return False
    for thread in range(quantised.arena.team.threads):
        memset(thread_words(&quantised.sums, thread), 0, words * 8)
    return True


cdef const int64_t* add_thread_sums(QuantisedGradients* quantised, Py_ssize_t words) noexcept nogil:
    cdef Team* team = quantised.arena.team
    cdef int64_t* sums = thread_words(&quantised.sums, 0)
    cdef int thread
    for thread in range(1, team.threads):
        add_sums(sums, sums, thread_words(&quantised.sums, thread), words)
    return sums if add_across(team, sums, words) else NULL


cdef bint quantise(
    QuantisedGradients* quantised, Py_ssize_t width, bint counted, bint may_narrow, bint may_pack
) noexcept nogil:
    """Choose the format for `quantised.values`, and fill `row_sums` and `total`."""
    cdef Team* team = quantised.arena.team
    cdef Magnitudes hessians, gradients
    cdef const int64_t* total
    cdef FormatGuess* guess = quantised.values.guess
    quantised.parts, quantised.slots = count_parts(team, quantised.n_rows), NULL
    quantised.precise = SumsFormat(1 + width + counted, width, counted, 0, 0, False, 0)
    quantised.precise.labelled = quantised.values.labels != NULL and width > 1
    if not measure_all(quantised, width):
        return False
    hessians, gradients = quantised.measures[0], quantised.measures[1]
    if not isfinite(2 * (hessians.total + gradients.total)):
        fail(team, NOT_FINITE)
        return False
    quantised.precise.hessian_exponent = scale_exponent(&hessians, WIDE_BITS)
    quantised.precise.gradient_exponent = scale_exponent(&gradients, WIDE_BITS)
    quantised.format = quantised.precise
    if may_narrow and quantised.precise.words == 2 and hessians.nonzero >= NARROW_ROWS:
        if fits_in(&hessians, NARROW_BITS) and fits_in(&gradients, NARROW_BITS):
            quantised.format.words = 1
            quantised.format.hessian_exponent = scale_exponent(&hessians, NARROW_BITS)
            quantised.format.gradient_exponent = scale_exponent(&gradients, NARROW_BITS)
    cdef int count_bits
    frexp(hessians.nonzero, &count_bits)
    if may_pack and quantised.precise.words == 3 and counted:
        if fits_in(&hessians, WIDE_BITS - count_bits):
            quantised.precise.words, quantised.precise.counted = 2, False
            quantised.format = quantised.precise
            quantised.format.count_mask = (<int64_t> 1 << count_bits) - 1

    cdef Py_ssize_t words = quantised.format.words
    guess.is_steady = (
        words == guess.format.words == 1
        and guess.format.hessian_exponent == quantised.format.hessian_exponent
        and guess.format.gradient_exponent == quantised.format.gradient_exponent
    )
    guess.format = quantised.format
    if quantised.guesses and guess.is_steady:
        quantised.total[0] = <int64_t> hessians.guessed
        return True
    cdef Py_ssize_t all_words = quantised.n_rows * row_words(&quantised.format)
    if not (
        reserve_array(quantised.arena, &quantised.row_sums, all_words * sizeof(int64_t))
        and reserve_array(quantised.arena, &quantised.total, words * sizeof(int64_t))
        and clear_thread_sums(quantised, words)
        and run_tasks(team, write_part, quantised, quantised.parts)
    ):
        return False
    total = add_thread_sums(quantised, words)
    if total == NULL:
        return False
    copy_sums(quantised.total, total, words)
    return True


cdef bint has_uneven_hessians(const QuantisedGradients* quantised) noexcept nogil:
    """Tell whether a node's hessian is a poor guide to its number of rows."""
    cdef const Magnitudes* hessians = quantised.measures
    return from_bits(hessians.largest) * hessians.nonzero > 3 * hessians.total


cdef inline void add_by_slot(
    int64_t* sums, const Slot* slots, const int64_t* row_sums, Py_ssize_t count
) noexcept nogil:
    cdef size_t copies = SLOT_COPIES if Slot is uint8_t else 1
    # Slots are read eight at a time, ahead of the stores whose addresses they give.
    cdef size_t ahead[8]
    cdef Py_ssize_t i, lane, whole = count // 8
    for i in range(whole):
        for lane in range(8):
            ahead[lane] = 2 * (copies * slots[8 * i + lane] + <size_t> lane % copies)
        for lane in range(8):
            add_sums(sums + ahead[lane], sums + ahead[lane], row_sums + 16 * i + 2 * lane, 2)
    for i in range(8 * whole, count):
        add_sums(sums + 2 * copies * slots[i], sums + 2 * copies * slots[i], row_sums + 2 * i, 2)


cdef void sum_part(void* context, Py_ssize_t part, int thread) noexcept nogil:
    cdef QuantisedGradients* quantised = <QuantisedGradients*> context
    cdef Range rows = part_range(quantised.n_rows, quantised.parts, part)
    cdef int64_t* sums = thread_words(&quantised.sums, thread)
    cdef int64_t row_sums[2 * BLOCK_ROWS]
    cdef int64_t total[2]
    cdef Block block
    cdef int64_t copies[2 * SLOT_COPIES * BYTE_SLOTS]
    cdef Py_ssize_t i, count, start = rows.start
    cdef Py_ssize_t n_sums = 0 if quantised.slots.is_large else SLOT_COPIES * quantised.slots.count
    total[0] = total[1] = 0
    memset(copies, 0, n_sums * 16)
    while start < rows.stop:
        count = min(<Py_ssize_t> BLOCK_ROWS, rows.stop - start)
        read_block(&block, quantised, start, count)
        write_wide(quantised, 2, &block, row_sums, total)
        if quantised.slots.is_large:
            add_by_slot(sums, quantised.slots.large + start, row_sums, count)
        else:
            add_by_slot(copies, quantised.slots.small + start, row_sums, count)
        start += count
    for i in range(n_sums):
        add_sums(sums + i // SLOT_COPIES * 2, sums + i // SLOT_COPIES * 2, copies + 2 * i, 2)


cdef bint begin_slot_sums(QuantisedGradients* quantised, const Slots* slots) noexcept nogil:
    """Prepare for `sum_part`, which the caller must then run on every part."""
    quantised.slots = slots
    return clear_thread_sums(quantised, 2 * slots.count)


cdef const int64_t* sum_by_slot(QuantisedGradients* quantised, const Slots* slots) noexcept nogil:
    """Return each slot's wide sums, for a tree that was grown on narrow ones. NULL is a failure.

    Call it once for each tree, as it adds the threads' sums in place.
    """
    if quantised.slots == NULL and not (
        begin_slot_sums(quantised, slots)
        and run_tasks(quantised.arena.team, sum_part, quantised, quantised.parts)
    ):
        return NULL
    return add_thread_sums(quantised, 2 * slots.count)
