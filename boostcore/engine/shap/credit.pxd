# What the states that reach a leaf add to the Shapley values. `walk.pxd` has the formulas.
#
# Values are summed by lane and slot, so that a state costs a few operations on vectors of 8 slots
# and no loop over its sets. A slot's sums move to the results when the walk gives the slot up.

from libc.stdint cimport uint64_t

from boostcore.engine.shap.hybrids cimport RUN
from boostcore.engine.shap.states cimport (
    FIELD_BITS,
    GROUP_SLOTS,
    Choice,
    States,
    choice_of,
    group_shift,
    group_word,
    lane_of,
    words_of,
)

cdef enum:
    MARGIN = 2  # W is tabled from this far below 0, where it is 0
    BYTE_VALUES = 256
    BATCH = 256  # the states whose weights are found at once


cdef struct Credits:
    const double* shapley_weights  # W
    Py_ssize_t weights_stride
    const double* byte_bits  # each byte's bits, as 8 numbers
    double* byte_weights  # by byte of the rows and its value; NULL if each row weighs 1
    double share  # 1 over the background's total weight
    bint pairs
    Py_ssize_t n_lanes
    Py_ssize_t n_columns
    Py_ssize_t n_outputs
    Py_ssize_t first_output
    Py_ssize_t leaf_width
    double* sums  # by group of slots, leaf value, lane and slot
    Py_ssize_t* slot_columns
    Py_ssize_t* members  # room for the columns of one state
    double* results  # from the first lane on


cdef inline Py_ssize_t count_bits(uint64_t word) noexcept nogil:
    """Compilers turn this well-known form into one instruction where there is one."""
    word -= word >> 1 & 0x5555555555555555ULL
    word = (word & 0x3333333333333333ULL) + (word >> 2 & 0x3333333333333333ULL)
    return (word + (word >> 4) & 0x0F0F0F0F0F0F0F0FULL) * 0x0101010101010101ULL >> 56


cdef inline void weigh_bytes(
    Credits* credits, const double* weights, Py_ssize_t count
) noexcept nogil:
    """Table the weight of every subset of each 8 rows of the background's block."""
    cdef Py_ssize_t row, lower, bit
    cdef double* table
    for row in range(count):
        table, bit = credits.byte_weights + row // 8 * BYTE_VALUES, 1 << row % 8
        for lower in range(bit):
            table[bit + lower] = table[lower] + weights[row]


cdef inline double weight_of(const double* byte_weights, uint64_t rows) noexcept nogil:
    cdef Py_ssize_t byte
    cdef double total = 0
    if byte_weights == NULL:
        return count_bits(rows)
    for byte in range(RUN // 8):
        total += byte_weights[byte * BYTE_VALUES + (rows >> 8 * byte & 0xFF)]
    return total


cdef inline Py_ssize_t place_of_weight(
    const uint64_t* tag, Py_ssize_t n_words, Py_ssize_t word_stride, Py_ssize_t stride
) noexcept nogil:
    """Where W(a, b) is in its table, for the state whose tag begins here."""
    cdef uint64_t sides = 0x00FF00FF00FF00FFULL, fields = tag[0] >> FIELD_BITS
    cdef Py_ssize_t word, place = count_bits(fields & sides) * stride + count_bits(fields & ~sides)
    for word in range(1, n_words - 1):
        fields = tag[word * word_stride]
        place += count_bits(fields & sides) * stride + count_bits(fields & ~sides)
    return place + MARGIN * (stride + 1)


cdef inline void add_to_group(
    double* sums, const double* in_a, const double* in_b, double gain, double loss
) noexcept nogil:
    cdef double totals[GROUP_SLOTS]  # all are read before any is written, so they make one vector
    cdef Py_ssize_t slot
    for slot in range(GROUP_SLOTS):
        totals[slot] = sums[slot] + (in_a[slot] * gain - in_b[slot] * loss)
    for slot in range(GROUP_SLOTS):
        sums[slot] = totals[slot]


cdef inline void credit_leaf(
    const Credits* credits, const States* listed, Py_ssize_t n_slots, const double* values
) noexcept nogil:
    # Copies, which the compiler knows that no store changes.
    cdef Credits own = credits[0]
    cdef States states = listed[0]
    cdef const uint64_t* rows = words_of(&states, 0)
    cdef const uint64_t* firsts = words_of(&states, 1)
    cdef Py_ssize_t start = 0, count, group, output, i
    cdef double gains[BATCH]
    cdef double losses[BATCH]
    cdef const uint64_t* tags
    cdef const double* weight
    cdef uint64_t field
    cdef double amount, value
    cdef double* sums
    cdef int shift
    while start < states.count:
        count = min(<Py_ssize_t> BATCH, states.count - start)
        for i in range(count):
            amount = weight_of(own.byte_weights, rows[start + i])
            weight = own.shapley_weights + place_of_weight(
                firsts + start + i, states.n_words, states.stride, own.weights_stride
            )
            gains[i] = amount * (weight - own.weights_stride)[0]
            losses[i] = amount * (weight - 1)[0]
        for group in range((n_slots + GROUP_SLOTS - 1) // GROUP_SLOTS):
            tags, shift = words_of(&states, group_word(group)) + start, group_shift(group)
            for output in range(own.leaf_width):
                value = values[output] * own.share
                sums = own.sums + (group * own.leaf_width + output) * RUN * GROUP_SLOTS
                for i in range(count):
                    field = tags[i] >> shift
                    add_to_group(
                        sums + lane_of(firsts[start + i]) * GROUP_SLOTS,
                        own.byte_bits + (field & 0xFF) * GROUP_SLOTS,
                        own.byte_bits + (field >> GROUP_SLOTS & 0xFF) * GROUP_SLOTS,
                        value * gains[i],
                        value * losses[i],
                    )
        start += count


cdef inline void settle_slot(const Credits* credits, Py_ssize_t slot) noexcept nogil:
    """Move a slot's sums to its column's results, which for `pairs` are on the diagonal."""
    cdef Credits own = credits[0]
    cdef Py_ssize_t lines = own.n_columns if own.pairs else 1, output, lane
    cdef Py_ssize_t place = own.slot_columns[slot] * (lines + own.pairs)
    cdef Py_ssize_t stride = lines * own.n_columns * own.n_outputs
    cdef double* results
    cdef double* sums
    for output in range(own.leaf_width):
        results = own.results + place * own.n_outputs + own.first_output + output
        sums = own.sums + (slot // GROUP_SLOTS * own.leaf_width + output) * RUN * GROUP_SLOTS
        sums += slot % GROUP_SLOTS
        for lane in range(own.n_lanes):
            results[lane * stride] += sums[lane * GROUP_SLOTS]
            sums[lane * GROUP_SLOTS] = 0


cdef inline Py_ssize_t list_members(
    const Credits* credits,
    const States* states,
    Py_ssize_t state,
    Py_ssize_t n_slots,
    int shift,
    Py_ssize_t count,
) noexcept nogil:
    """Append the columns of a state's A, or for a `shift` of GROUP_SLOTS those of its B."""
    cdef Py_ssize_t slot
    cdef Choice choice
    for slot in range(n_slots):
        choice = choice_of(slot)
        credits.members[count] = credits.slot_columns[slot]
        count += (words_of(states, choice.word)[state] & choice.bit << shift) != 0
    return count


cdef inline void credit_pairs(
    const Credits* credits, const States* listed, Py_ssize_t n_slots, const double* values
) noexcept nogil:
    """Add each interaction of two columns to either of its two entries."""
    cdef Credits own = credits[0]
    cdef States states = listed[0]
    cdef Py_ssize_t stride = own.weights_stride, state, n_a, count, first, second, output
    cdef const uint64_t* tag
    cdef const double* weight
    cdef double* results
    cdef double* entry
    cdef double amounts[3]  # by how many of the two are in B
    cdef double amount
    for state in range(states.count):
        n_a = list_members(&own, &states, state, n_slots, 0, 0)
        count = list_members(&own, &states, state, n_slots, GROUP_SLOTS, n_a)
        tag = words_of(&states, 1) + state
        amount = own.share * weight_of(own.byte_weights, words_of(&states, 0)[state])
        weight = own.shapley_weights + place_of_weight(tag, states.n_words, states.stride, stride)
        amounts[0], amounts[2] = amount * (weight - 2 * stride)[0], amount * (weight - 2)[0]
        amounts[1] = -amount * (weight - stride - 1)[0]
        results = own.results + own.first_output
        results += lane_of(tag[0]) * own.n_columns * own.n_columns * own.n_outputs
        for first in range(1, count):
            for second in range(first):
                amount = amounts[(first >= n_a) + (second >= n_a)]
                entry = results + own.n_outputs * (
                    own.members[first] * own.n_columns + own.members[second]
                )
                for output in range(own.leaf_width):
                    entry[output] += amount * values[output]
