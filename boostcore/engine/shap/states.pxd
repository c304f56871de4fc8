# Lists of the states that `interventional.pxd` sends down a tree.
#
# A state stands for the background rows, out of a block of 64, that share a lane and the sets A and
# B. It is a word with a bit for each of those rows, followed by a tag. The columns that the path
# has tested are the players of the Shapley game, and are numbered in the order in which it met
# them. The tag is made of 16-bit fields: the lane, and then a byte of A and a byte of B for each
# group of 8 players. So one word serves 24 players, and a longer path widens the tags.
#
# A list is a structure of arrays, one for each word of a state, so loops over it are vectorised. It
# is filled by whole passes over another list. So the order of one lane's states does not depend on
# the lanes beside it, and neither batches nor threads show in the result.

from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from boostcore.engine.runtime.buffers cimport Buffer, reserve
from boostcore.engine.runtime.threads cimport Team
from boostcore.engine.shap.hybrids cimport WORD_ROWS

cdef extern from "states.h" nogil:
    const bint HAS_STATE_VECTORS
    Py_ssize_t keep_state_vectors(
        uint64_t* kept_rows, uint64_t* kept_tags, const uint64_t* rows, const uint64_t* tags,
        Py_ssize_t count, const uint64_t* first, uint64_t first_flip, const uint64_t* second,
        uint64_t second_flip, uint64_t bit,
    )

cdef enum:
    GROUP_SIZE = 8  # the players that share a field of the tag
    FIELD_BITS = 2 * GROUP_SIZE
    WORD_FIELDS = 64 // FIELD_BITS
    PADDING = 8  # states past the end, which a vector may touch


# The states at one node. Reach its arrays through `words_of`.
cdef struct StateList:
    Buffer buffer
    Py_ssize_t count
    Py_ssize_t n_words  # in a state: word 0 holds its rows, and the others its tag
    Py_ssize_t stride  # in words, from one array to the next


# Where a tag records a player's set: `bit` for A, and `bit << GROUP_SIZE` for B.
cdef struct TagBit:
    Py_ssize_t word
    uint64_t bit


# The rows that pass, for each state: its word of `rows`, with the bits of `flip` inverted.
cdef struct RowFilter:
    const uint64_t* rows
    uint64_t flip


cdef inline uint64_t* words_of(const StateList* states, Py_ssize_t word) noexcept nogil:
    return <uint64_t*> states.buffer.data + word * states.stride


cdef inline uint64_t* stack_words(const Buffer* stack) noexcept nogil:
    return <uint64_t*> stack.data


cdef inline Py_ssize_t lane_of(uint64_t first_word) noexcept nogil:
    return first_word & (WORD_ROWS - 1)


cdef inline Py_ssize_t group_word(size_t group) noexcept nogil:
    return 1 + (group + 1) // WORD_FIELDS


cdef inline int group_shift(size_t group) noexcept nogil:
    return (group + 1) % WORD_FIELDS * FIELD_BITS


cdef inline TagBit tag_bit_of(size_t player) noexcept nogil:
    cdef size_t group = player // GROUP_SIZE
    return TagBit(group_word(group), <uint64_t> 1 << (group_shift(group) + player % GROUP_SIZE))


cdef inline Py_ssize_t words_for(Py_ssize_t n_players) noexcept nogil:
    return 1 + tag_bit_of(max(n_players - 1, 0)).word


cdef inline bint clear_states(
    StateList* states, Py_ssize_t room, Py_ssize_t n_words, Team* team
) noexcept nogil:
    """Empty a list and make room in it, or fail the team."""
    states.count, states.n_words = 0, n_words
    states.stride = (room + 2 * PADDING - 1) // PADDING * PADDING
    return reserve(&states.buffer, n_words * states.stride * sizeof(uint64_t), team)


cdef inline bint widen_tags(StateList* states, Team* team) noexcept nogil:
    """Add an empty word to the tags."""
    if not reserve(&states.buffer, (states.n_words + 1) * states.stride * sizeof(uint64_t), team):
        return False
    memset(words_of(states, states.n_words), 0, states.count * sizeof(uint64_t))
    states.n_words += 1
    return True


cdef inline Py_ssize_t pad_states(const StateList* states) noexcept nogil:
    """Fill the last vector with states that hold no row, and return the count with those."""
    memset(words_of(states, 0) + states.count, 0, PADDING * sizeof(uint64_t))
    return (states.count + PADDING - 1) // PADDING * PADDING


cdef inline void append_filtered(
    StateList* target, const StateList* source, RowFilter first, RowFilter second, TagBit tag_bit
) noexcept nogil:
    """Append the rows of a padded list that pass both filters, with a bit set in their tags."""
    cdef uint64_t* kept_rows = words_of(target, 0) + target.count
    cdef const uint64_t* rows = words_of(source, 0)
    cdef Py_ssize_t count = source.count, kept = 0, word, i
    cdef const uint64_t* tags
    cdef uint64_t* kept_tags
    cdef uint64_t own, tag, bit
    for word in range(1, source.n_words):
        tags, kept_tags = words_of(source, word), words_of(target, word) + target.count
        kept, bit = 0, tag_bit.bit if word == tag_bit.word else 0
        if HAS_STATE_VECTORS:
            kept = keep_state_vectors(
                kept_rows, kept_tags, rows, tags, count, first.rows, first.flip, second.rows,
                second.flip, bit,
            )
            continue
        for i in range(count):
            own = rows[i] & (first.rows[i] ^ first.flip) & (second.rows[i] ^ second.flip)
            tag = tags[i] | bit
            kept_rows[kept], kept_tags[kept] = own, tag
            kept += own != 0
    target.count += kept


cdef inline void append_mirrored(
    StateList* target, const StateList* source, Py_ssize_t start, TagBit tag_bit
) noexcept nogil:
    """Append the source's states from `start` on, with one player moved to the other set."""
    cdef Py_ssize_t count = source.count - start, word, i
    cdef const uint64_t* words
    cdef uint64_t* copies
    cdef uint64_t flip
    for word in range(source.n_words):
        words, copies = words_of(source, word) + start, words_of(target, word) + target.count
        flip = tag_bit.bit | tag_bit.bit << GROUP_SIZE if word == tag_bit.word else 0
        for i in range(count):
            copies[i] = words[i] ^ flip
    target.count += count


cdef inline bint push_states(
    Buffer* stack, Py_ssize_t height, StateList* states, Team* team
) noexcept nogil:
    """Copy a list to the stack, above the `height` words that are in use."""
    cdef Py_ssize_t word, size = states.count * sizeof(uint64_t)
    if not reserve(stack, height * sizeof(uint64_t) + states.n_words * size, team):
        return False
    for word in range(states.n_words):
        memcpy(stack_words(stack) + height + word * states.count, words_of(states, word), size)
    return True


cdef inline void pop_states(
    const Buffer* stack, Py_ssize_t height, Py_ssize_t count, StateList* states
) noexcept nogil:
    """Copy a list back from the stack, into one that was cleared for it."""
    cdef const uint64_t* stored = stack_words(stack) + height
    cdef Py_ssize_t word
    for word in range(states.n_words):
        memcpy(words_of(states, word), stored + word * count, count * sizeof(uint64_t))
    states.count = count
