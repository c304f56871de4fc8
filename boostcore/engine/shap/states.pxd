# Lists of the states of the walk in `walk.pxd`.
#
# A state is a word with a bit for each of the 64 background rows that share its lane and its sets A
# and B, followed by a tag. The tag is made of 16-bit fields: the lane, and then for each 8 slots a
# byte of A and a byte of B. Slots number the columns in the order in which the path meets them, so
# one word serves 24 columns, and a longer path widens the tags.
#
# A list keeps each word of its states in an array of its own, so that loops over it are vectorised.
# It is filled by whole passes over another list. So the order of one lane's states does not depend
# on the lanes beside it, and neither batches nor threads show in the result.

from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from boostcore.engine.runtime.buffers cimport Buffer, reserve
from boostcore.engine.runtime.threads cimport Team
from boostcore.engine.shap.hybrids cimport RUN

cdef extern from "states.h" nogil:
    const bint HAS_STATE_VECTORS
    Py_ssize_t keep_state_vectors(
        uint64_t* kept_rows, uint64_t* kept_tags, const uint64_t* rows, const uint64_t* tags,
        Py_ssize_t count, const uint64_t* first, uint64_t first_flip, const uint64_t* second,
        uint64_t second_flip, uint64_t bit,
    )

cdef enum:
    GROUP_SLOTS = 8
    FIELD_BITS = 2 * GROUP_SLOTS
    WORD_FIELDS = 64 // FIELD_BITS
    PADDING = 8  # states past the end, which a vector may touch


cdef struct States:
    Buffer buffer
    Py_ssize_t count
    Py_ssize_t n_words  # the rows, and then the words of the tag
    Py_ssize_t stride  # from one array to the next


# Where the tags record whose cell a column takes: `bit` for A, and `bit << GROUP_SLOTS` for B.
cdef struct Choice:
    Py_ssize_t word
    uint64_t bit


# For each state, the rows that pass: its word of `rows`, with the bits of `flip` inverted.
cdef struct Filter:
    const uint64_t* rows
    uint64_t flip


cdef inline uint64_t* words_of(const States* states, Py_ssize_t word) noexcept nogil:
    return <uint64_t*> states.buffer.data + word * states.stride


cdef inline Py_ssize_t lane_of(uint64_t first_word) noexcept nogil:
    return first_word & (RUN - 1)


cdef inline Py_ssize_t group_word(size_t group) noexcept nogil:
    return 1 + (group + 1) // WORD_FIELDS


cdef inline int group_shift(size_t group) noexcept nogil:
    return (group + 1) % WORD_FIELDS * FIELD_BITS


cdef inline Choice choice_of(size_t slot) noexcept nogil:
    cdef size_t group = slot // GROUP_SLOTS
    return Choice(group_word(group), <uint64_t> 1 << (group_shift(group) + slot % GROUP_SLOTS))


cdef inline Py_ssize_t words_for(Py_ssize_t n_slots) noexcept nogil:
    return 1 + choice_of(max(n_slots - 1, 0)).word


cdef inline bint clear(
    States* states, Py_ssize_t room, Py_ssize_t n_words, Team* team
) noexcept nogil:
    """Empty a list and make room in it, or fail the team."""
    states.count, states.n_words = 0, n_words
    states.stride = (room + 2 * PADDING - 1) // PADDING * PADDING
    return reserve(&states.buffer, n_words * states.stride * sizeof(uint64_t), team)


cdef inline bint widen(States* states, Team* team) noexcept nogil:
    """Add an empty word to the tags."""
    if not reserve(&states.buffer, (states.n_words + 1) * states.stride * sizeof(uint64_t), team):
        return False
    memset(words_of(states, states.n_words), 0, states.count * sizeof(uint64_t))
    states.n_words += 1
    return True


cdef inline Py_ssize_t pad(const States* states) noexcept nogil:
    """Fill the last vector with states that hold no row, and return the count with those."""
    memset(words_of(states, 0) + states.count, 0, PADDING * sizeof(uint64_t))
    return (states.count + PADDING - 1) // PADDING * PADDING


cdef inline void keep(
    States* target, const States* source, Filter first, Filter second, Choice choice
) noexcept nogil:
    """Append the padded source's rows that pass both filters, with the choice's bit in the tags."""
    cdef uint64_t* kept_rows = words_of(target, 0) + target.count
    cdef const uint64_t* rows = words_of(source, 0)
    cdef Py_ssize_t count = source.count, kept = 0, word, i
    cdef const uint64_t* tags
    cdef uint64_t* kept_tags
    cdef uint64_t own, tag, bit
    for word in range(1, source.n_words):
        tags, kept_tags = words_of(source, word), words_of(target, word) + target.count
        kept, bit = 0, choice.bit if word == choice.word else 0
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


cdef inline void mirror(
    States* target, const States* source, Py_ssize_t start, Choice choice
) noexcept nogil:
    """Append the source's states from `start` on, with the choice's column in the other set."""
    cdef Py_ssize_t count = source.count - start, word, i
    cdef const uint64_t* words
    cdef uint64_t* copies
    cdef uint64_t flip
    for word in range(source.n_words):
        words, copies = words_of(source, word) + start, words_of(target, word) + target.count
        flip = choice.bit | choice.bit << GROUP_SLOTS if word == choice.word else 0
        for i in range(count):
            copies[i] = words[i] ^ flip
    target.count += count


cdef inline bint push(Buffer* stack, Py_ssize_t height, States* states, Team* team) noexcept nogil:
    """Copy a list to the stack, above so many words."""
    cdef Py_ssize_t word, size = states.count * sizeof(uint64_t)
    if not reserve(stack, height * sizeof(uint64_t) + states.n_words * size, team):
        return False
    for word in range(states.n_words):
        memcpy(<uint64_t*> stack.data + height + word * states.count, words_of(states, word), size)
    return True


cdef inline void restore(
    const Buffer* stack, Py_ssize_t height, Py_ssize_t count, States* states
) noexcept nogil:
    """Undo `push`, into a list that was cleared for it."""
    cdef const uint64_t* stored = <uint64_t*> stack.data + height
    cdef Py_ssize_t word
    for word in range(states.n_words):
        memcpy(words_of(states, word), stored + word * count, count * sizeof(uint64_t))
    states.count = count
