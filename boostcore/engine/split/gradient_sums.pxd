# A cell holds fixed-point sums over some rows, in 64-bit words. Integer sums do not depend on their
# order, which is why a model has the same bits on any number of threads.
#
#   narrow, 1 word:   gradient << 32 | hessian
#   wide, 2 or more:  hessian, then one gradient per output, then the row count if it is needed
#
# Where the outputs are classes, a single row's cell is kept as two words, its hessian and its
# class: its gradient is minus the hessian there and zero elsewhere.
#
# Cells add and subtract word by word. Scales are chosen so that no sum overflows, and a positive
# hessian is at least 1, so a hessian of 0 means that no row is there.

from libc.stdint cimport int32_t, int64_t

from boostcore.engine.runtime.intrinsics cimport add_words


cdef struct CellFormat:
    Py_ssize_t words
    Py_ssize_t width  # gradients in a cell
    bint counted
    int gradient_exponent  # a gradient is stored times 2 ** gradient_exponent
    int hessian_exponent
    bint labelled  # rows are kept as (hessian, class)


# Kernels take one of these as a template argument, so that the cell's size is a constant.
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

ctypedef fused CellSize:
    OneWord
    TwoWords
    ThreeWords
    ManyWords
    Labelled


cdef inline Py_ssize_t words_of(CellSize* size, Py_ssize_t words) noexcept nogil:
    return words if sizeof(CellSize) >= sizeof(ManyWords) else <Py_ssize_t> sizeof(CellSize)


cdef inline Py_ssize_t row_words(const CellFormat* format) noexcept nogil:
    return 2 if format.labelled else format.words


cdef inline int64_t hessian_of(const int64_t* cell, Py_ssize_t words) noexcept nogil:
    return <int32_t> cell[0] if words == 1 else cell[0]


cdef inline int64_t gradient_of(
    const int64_t* cell, Py_ssize_t words, Py_ssize_t output
) noexcept nogil:
    return cell[0] >> 32 if words == 1 else cell[1 + output]


cdef inline void clear_cell(int64_t* cell, Py_ssize_t words) noexcept nogil:
    cdef Py_ssize_t word
    for word in range(words):
        cell[word] = 0


cdef inline void copy_cell(int64_t* target, const int64_t* cell, Py_ssize_t words) noexcept nogil:
    cdef Py_ssize_t word
    for word in range(words):
        target[word] = cell[word]


cdef inline void add_cells(
    int64_t* target, const int64_t* first, const int64_t* second, Py_ssize_t words
) noexcept nogil:
    add_words(target, first, second, words)


cdef inline void subtract_cells(
    int64_t* target, const int64_t* first, const int64_t* second, Py_ssize_t words
) noexcept nogil:
    cdef Py_ssize_t word
    for word in range(words):
        target[word] = first[word] - second[word]


cdef inline void add_row(
    CellSize* size, int64_t* target, const int64_t* row_cells, size_t row, CellFormat format
) noexcept nogil:
    cdef Py_ssize_t words = words_of(size, format.words)
    cdef int64_t hessian
    if CellSize is Labelled:
        hessian = row_cells[2 * row]
        target[1 + row_cells[2 * row + 1]] -= hessian
        target[0] += hessian
        if format.counted:
            target[words - 1] += hessian > 0
    else:
        add_cells(target, target, row_cells + row * words, words)
