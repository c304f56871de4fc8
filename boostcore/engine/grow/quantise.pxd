from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from boostcore.engine.grow.slots cimport Slots
from boostcore.engine.runtime.buffers cimport Arena, ThreadBuffers
from boostcore.engine.split.gradient_sums cimport SumsFormat


cdef enum:
    NARROW_ROWS = 1 << 14  # fewer rows gain little from narrow sums, and tie more often


# The format of the last tree for some output.
cdef struct FormatGuess:
    SumsFormat format
    bint is_steady  # it was narrow, and the same as the one before


# The floating-point gradients and hessians that a learner gives for one tree.
cdef struct RowGradients:
    const double* gradients  # (width, rows), or NULL where `labels` stands for them
    const int32_t* labels  # an output's gradient is -hessian in the rows of its class, else 0
    const double* hessians  # NULL stands for 1 in every row
    const uint8_t* active  # rows marked 0 are left out of the sums; NULL if all rows are in
    bint routes_inactive  # whether inactive rows need their leaves too
    FormatGuess* guess  # read and updated
    void* pending  # the `PendingGradients` that stand for the unfilled arrays, or NULL
    Py_ssize_t output  # the tree's, among theirs


# The sizes of some gradients or hessians, from which their scale is chosen.
cdef struct Magnitudes:
    double total
    int64_t largest  # as a double's bits, which sort like the magnitudes themselves
    int64_t exponents  # the sum of the biased exponents, which gives the geometric mean
    int64_t nonzero
    uint64_t guessed  # with the hessians: the narrow sums of the rows, in the guessed format


# One tree's gradients and hessians in fixed point.
cdef struct QuantisedGradients:
    Arena* arena
    RowGradients values
    Py_ssize_t n_rows
    SumsFormat format  # of `row_sums` and `total`
    SumsFormat precise  # the wide format for the same rows
    bint guesses  # the rows are written in a guessed format while they are measured
    bint is_measured  # the builder has called `measure_block` on every block
    int64_t* row_sums  # each row's own gradient sums
    int64_t* total
    Magnitudes* measures  # a pair per block of rows: of the hessians, and of the gradients
    ThreadBuffers sums
    Py_ssize_t parts
    const Slots* slots  # NULL until the sums by slot are begun


# A tree whose gradients are quantised before any tree of its round grows, to share some passes.
cdef struct PreparedTree:
    Arena arena
    QuantisedGradients quantised
    int64_t* root_sums  # as hist/roots.pyx describes
    bint has_root_sums


# The working memory of that pass.
cdef struct SharedRoots:
    Arena arena
    void* tasks
    ThreadBuffers scratch


cdef bint begin_measures(QuantisedGradients* quantised, Py_ssize_t width) noexcept nogil
cdef void measure_block(
    QuantisedGradients* quantised, Py_ssize_t start, Py_ssize_t count
) noexcept nogil
cdef bint quantise(
    QuantisedGradients* quantised, Py_ssize_t width, bint counted, bint may_narrow, bint may_pack
) noexcept nogil
cdef bint has_uneven_hessians(const QuantisedGradients* quantised) noexcept nogil
cdef bint begin_slot_sums(QuantisedGradients* quantised, const Slots* slots) noexcept nogil
cdef void sum_part(void* context, Py_ssize_t part, int thread) noexcept nogil
cdef const int64_t* sum_by_slot(QuantisedGradients* quantised, const Slots* slots) noexcept nogil


cdef inline bint is_coarse(const SumsFormat* format) noexcept nogil:
    """Tell whether leaf values need `sum_by_slot`, since the sums are narrow or packed."""
    return format.words == 1 or format.count_mask != 0
