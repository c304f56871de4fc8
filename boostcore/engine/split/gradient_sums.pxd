# Gradient sums: the gradients and hessians of some rows, added up in fixed point in 64-bit words.
# Integer sums do not depend on their order, so a model has the same bits on any number of threads.
#
#   narrow, 1 word:   gradient << 32 | hessian
#   wide, 2 or more:  hessian, then one gradient per output, then the row count if it is needed
#   packed, 2 words:  as wide, but the lowest bits of the hessian count the rows
#
# Where the outputs are classes, a single row is kept as two words, its hessian and its class. Its
# gradient is minus the hessian for that class, and zero for the others.
#
# Sums add and subtract word by word. Scales are chosen so that no sum overflows, and a positive
# hessian is at least 1, so a hessian of 0 means that no row is there.

from libc.stdint cimport int32_t, int64_t

from boostcore.engine.runtime.intrinsics cimport add_words


# The layout and the scale of one tree's gradient sums.
cdef struct SumsFormat:
    Py_ssize_t words
    Py_ssize_t width  # the number of gradients
    bint counted  # whether the last word counts the rows
    int gradient_exponent  # a gradient is stored times 2 ** gradient_exponent
    int hessian_exponent
    bint labelled  # rows are kept as (hessian, class)
    int64_t count_mask  # the bits of a packed hessian that count the rows, or 0


# Kernels take a null pointer to one of these as a template argument, so that the number of words is
# a constant in their loops. The size of each of the first three is that number. `ManyWords` reads
# it from the format, and so does `Labelled`, whose rows are (hessian, class).
cdef struct OneWord:
    char size[1]
cdef struct TwoWords:
    char size[2]
cdef struct ThreeWords:
    char size[3]
cdef struct ManyWords:
    char size[4]
cdef struct Labelled:
    char size[5]

ctypedef fused SumsSize:
    OneWord
    TwoWords
    ThreeWords
    ManyWords
    Labelled


cdef inline Py_ssize_t words_of(SumsSize* size, Py_ssize_t words) noexcept nogil:
    return words if sizeof(SumsSize) >= sizeof(ManyWords) else <Py_ssize_t> sizeof(SumsSize)


cdef inline Py_ssize_t row_words(const SumsFormat* format) noexcept nogil:
    return 2 if format.labelled else format.words


cdef inline int64_t hessian_of(const int64_t* sums, Py_ssize_t words) noexcept nogil:
    return <int32_t> sums[0] if words == 1 else sums[0]


cdef inline int64_t gradient_of(
    const int64_t* sums, Py_ssize_t words, Py_ssize_t output
) noexcept nogil:
    return sums[0] >> 32 if words == 1 else sums[1 + output]


cdef inline bint has_counts(const SumsFormat* format) noexcept nogil:
    return format.counted or format.count_mask != 0


cdef inline int64_t count_of(const int64_t* sums, const SumsFormat* format) noexcept nogil:
    return sums[format.words - 1] if format.counted else sums[0] & format.count_mask


cdef inline void clear_sums(int64_t* sums, Py_ssize_t words) noexcept nogil:
    cdef Py_ssize_t word
    for word in range(words):
        sums[word] = 0


cdef inline void copy_sums(int64_t* target, const int64_t* sums, Py_ssize_t words) noexcept nogil:
    cdef Py_ssize_t word
    for word in range(words):
        target[word] = sums[word]


cdef inline void add_sums(
    int64_t* target, const int64_t* first, const int64_t* second, Py_ssize_t words
) noexcept nogil:
    add_words(target, first, second, words)


cdef inline void subtract_sums(
    int64_t* target, const int64_t* first, const int64_t* second, Py_ssize_t words
) noexcept nogil:
    cdef Py_ssize_t word
    for word in range(words):
        target[word] = first[word] - second[word]


cdef inline void add_row(
    SumsSize* size, int64_t* target, const int64_t* row_sums, size_t row, SumsFormat format
) noexcept nogil:
    cdef Py_ssize_t words = words_of(size, format.words)
    cdef int64_t hessian
    if SumsSize is Labelled:
        hessian = row_sums[2 * row]
        target[1 + row_sums[2 * row + 1]] -= hessian
        target[0] += hessian
        if format.counted:
            target[words - 1] += hessian > 0
    else:
        add_sums(target, target, row_sums + row * words, words)
