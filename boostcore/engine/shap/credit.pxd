# The credit that a leaf gives to the players of each state that reaches it. `interventional.pxd`
# has the formulas, and defines the weights W and the sets A and B.
#
# Credits are summed by lane and player, so a state costs a few operations on vectors of 8 players,
# and no loop over its sets. A player's sums move to the results when it leaves the path.

from libc.stdint cimport uint64_t

from boostcore.engine.shap.hybrids cimport WORD_ROWS
from boostcore.engine.shap.states cimport (
    FIELD_BITS, GROUP_SIZE, StateList, TagBit, group_shift, group_word, lane_of, tag_bit_of,
    words_of,
)

cdef enum:
    MARGIN = 2  # the table of W starts this far below 0, with zeros, so that no lookup needs a test
    BYTE_VALUES = 256
    BATCH = 256  # the states whose weights are found at once


# One thread's Shapley values so far, and the tables that it needs to add to them.
cdef struct Credits:
    const double* shapley_weights  # W(p, q), at (MARGIN + p) * weights_stride + MARGIN + q
    Py_ssize_t weights_stride
    const double* byte_bits  # (256, 8): the bits of each byte, as numbers
    double* byte_weights  # (8, 256): see `tabulate_bytes`; NULL if each row weighs 1
    double share  # 1 over the background's total weight
    bint pairs  # whether interaction values are wanted
    Py_ssize_t n_lanes
    Py_ssize_t n_columns
    Py_ssize_t n_outputs
    Py_ssize_t first_output
    Py_ssize_t leaf_width
    double* sums  # (groups of players, leaf values, lanes, GROUP_SIZE)
    Py_ssize_t* player_columns  # by player: its column in the data
    Py_ssize_t* members  # room for the columns of one state
    double* results  # those of the task's first row


cdef inline Py_ssize_t count_bits(uint64_t word) noexcept nogil:
    """Count the set bits, in a form that compilers turn into one instruction where there is one."""
    word -= word >> 1 & 0x5555555555555555ULL
    word = (word & 0x3333333333333333ULL) + (word >> 2 & 0x3333333333333333ULL)
    return (word + (word >> 4) & 0x0F0F0F0F0F0F0F0FULL) * 0x0101010101010101ULL >> 56


cdef inline void tabulate_bytes(
    Credits* credits, const double* weights, Py_ssize_t count
) noexcept nogil:
    """Find the total weight of every subset of each 8 rows of the background's block."""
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
    for byte in range(WORD_ROWS // 8):
        total += byte_weights[byte * BYTE_VALUES + (rows >> 8 * byte & 0xFF)]
    return total


cdef inline Py_ssize_t place_of_weight(
    const uint64_t* tag, Py_ssize_t n_words, Py_ssize_t word_stride, Py_ssize_t stride
) noexcept nogil:
    """Return where W(a, b) is in its table, for the state whose tag begins here."""
    cdef uint64_t of_a = 0x00FF00FF00FF00FFULL, fields = tag[0] >> FIELD_BITS
    cdef Py_ssize_t word, place = count_bits(fields & of_a) * stride + count_bits(fields & ~of_a)
    for word in range(1, n_words - 1):
        fields = tag[word * word_stride]
        place += count_bits(fields & of_a) * stride + count_bits(fields & ~of_a)
    return place + MARGIN * (stride + 1)


cdef inline void add_to_group(
    double* sums, const double* in_a, const double* in_b, double for_a, double for_b
) noexcept nogil:
    cdef double totals[GROUP_SIZE]  # all are read before any is written, so they make one vector
    cdef Py_ssize_t player
    for player in range(GROUP_SIZE):
        totals[player] = sums[player] + (in_a[player] * for_a - in_b[player] * for_b)
    for player in range(GROUP_SIZE):
        sums[player] = totals[player]


cdef inline void credit_leaf(
    const Credits* credits, const StateList* listed, Py_ssize_t n_players, const double* values
) noexcept nogil:
    # The compiler knows that no store changes these copies, and keeps their fields in registers.
    cdef Credits own = credits[0]
    cdef StateList states = listed[0]
    cdef const uint64_t* rows = words_of(&states, 0)
    cdef const uint64_t* first_words = words_of(&states, 1)
    cdef Py_ssize_t start = 0, count, group, output, i
    cdef double for_a[BATCH]
    cdef double for_b[BATCH]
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
                first_words + start + i, states.n_words, states.stride, own.weights_stride
            )
            for_a[i] = amount * (weight - own.weights_stride)[0]
            for_b[i] = amount * (weight - 1)[0]
        for group in range((n_players + GROUP_SIZE - 1) // GROUP_SIZE):
            tags, shift = words_of(&states, group_word(group)) + start, group_shift(group)
            for output in range(own.leaf_width):
                value = values[output] * own.share
                sums = own.sums + (group * own.leaf_width + output) * WORD_ROWS * GROUP_SIZE
                for i in range(count):
                    field = tags[i] >> shift
                    add_to_group(
                        sums + lane_of(first_words[start + i]) * GROUP_SIZE,
                        own.byte_bits + (field & 0xFF) * GROUP_SIZE,
                        own.byte_bits + (field >> GROUP_SIZE & 0xFF) * GROUP_SIZE,
                        value * for_a[i],
                        value * for_b[i],
                    )
        start += count


cdef inline void flush_sums(const Credits* credits, Py_ssize_t player) noexcept nogil:
    """Move a player's sums to its column's results, which for `pairs` are on the diagonal."""
    cdef Credits own = credits[0]
    cdef Py_ssize_t lines = own.n_columns if own.pairs else 1, output, lane
    cdef Py_ssize_t place = own.player_columns[player] * (lines + own.pairs)
    cdef Py_ssize_t stride = lines * own.n_columns * own.n_outputs
    cdef double* results
    cdef double* sums
    for output in range(own.leaf_width):
        results = own.results + place * own.n_outputs + own.first_output + output
        sums = own.sums + (player // GROUP_SIZE * own.leaf_width + output) * WORD_ROWS * GROUP_SIZE
        sums += player % GROUP_SIZE
        for lane in range(own.n_lanes):
            results[lane * stride] += sums[lane * GROUP_SIZE]
            sums[lane * GROUP_SIZE] = 0


cdef inline Py_ssize_t list_members(
    const Credits* credits,
    const StateList* states,
    Py_ssize_t state,
    Py_ssize_t n_players,
    int shift,
    Py_ssize_t count,
) noexcept nogil:
    """Append the columns of a state's A, or for a `shift` of GROUP_SIZE those of its B."""
    cdef Py_ssize_t player
    cdef TagBit tag_bit
    for player in range(n_players):
        tag_bit = tag_bit_of(player)
        credits.members[count] = credits.player_columns[player]
        count += (words_of(states, tag_bit.word)[state] & tag_bit.bit << shift) != 0
    return count


cdef inline void credit_pairs(
    const Credits* credits, const StateList* listed, Py_ssize_t n_players, const double* values
) noexcept nogil:
    """Add each interaction of two columns to one of its two entries. `halve_pairs` shares it."""
    cdef Credits own = credits[0]
    cdef StateList states = listed[0]
    cdef Py_ssize_t stride = own.weights_stride, state, n_a, count, first, second, output
    cdef const uint64_t* tag
    cdef const double* weight
    cdef double* results
    cdef double* entry
    cdef double amounts[3]  # by how many of the two are in B
    cdef double amount
    for state in range(states.count):
        n_a = list_members(&own, &states, state, n_players, 0, 0)
        count = list_members(&own, &states, state, n_players, GROUP_SIZE, n_a)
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
