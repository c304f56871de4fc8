# The arithmetic of derived features, which prediction and SHAP values share. Each function takes
# many rows of one feature, so that its loop streams through contiguous values.

from libc.math cimport NAN, fabs
from libc.stdint cimport int32_t, int64_t

# These repeat `model/derived.py` and `common/limits.py`. The fourth operation is the bounded ratio.
cdef enum:
    SUM = 0
    PRODUCT = 1
    RATIO = 2
    KEY_COLUMNS = 3
    DIGIT_BITS = 16
    OTHER = (1 << DIGIT_BITS) - 1  # the digit of any value but a whole number below this
    MAX_TABLE_LEVELS = 1 << 24


# The arrays of a `Derived` in `model/derived.py`, which describes them, for use without the GIL.
cdef struct DerivedView:
    Py_ssize_t n_pairs
    Py_ssize_t n_tables
    Py_ssize_t width  # the number of features that each table yields
    const int32_t* pairs  # (pairs, 3): an operation and its two columns
    const double* factors
    const int32_t* columns  # (tables, KEY_COLUMNS), padded with -1
    const int64_t* starts  # where each table begins in `keys`
    const int64_t* keys
    const double* values  # (keys, width)
    const double* defaults  # the values of a key that a table lacks


# Some rows of the columns that one pair or table reads, and where its features are written.
cdef struct Operands:
    const double* columns[KEY_COLUMNS]
    Py_ssize_t n_columns
    Py_ssize_t count
    double* target
    Py_ssize_t stride  # in `target`, from one of a table's features to the next


cdef class DerivedFeatures:
    cdef DerivedView view
    cdef object arrays
    cdef Py_ssize_t n_columns


cdef inline int64_t digit_of(double value) noexcept nogil:
    return <int64_t> value if 0 <= value < <double> OTHER and <int64_t> value == value else OTHER


cdef inline int64_t single_key(double value) noexcept nogil:
    """Return the key in a table of one column, which may have more levels than a digit holds."""
    if 0 <= value < <double> MAX_TABLE_LEVELS and <int64_t> value == value:
        return <int64_t> value + (<int64_t> value >= OTHER)
    return OTHER


cdef inline const double* look_up(
    const DerivedView* derived, Py_ssize_t table, int64_t key
) noexcept nogil:
    """Return a key's values in a table, or the defaults, by a binary search without branches."""
    cdef Py_ssize_t half, low = derived.starts[table], count = derived.starts[table + 1] - low
    while count > 1:
        half = count >> 1
        low += half * (derived.keys[low + half] <= key)
        count -= half
    return derived.values + low * derived.width if derived.keys[low] == key else derived.defaults


cdef inline void derive_pair(
    const DerivedView* derived, Py_ssize_t pair, Operands rows
) noexcept nogil:
    cdef const double* first = rows.columns[0]
    cdef const double* second = rows.columns[1]
    cdef int operation = derived.pairs[3 * pair]
    cdef double size, factor = derived.factors[pair]
    cdef Py_ssize_t i
    for i in range(rows.count):
        if operation == SUM:
            rows.target[i] = first[i] + factor * second[i]
        elif operation == PRODUCT:
            rows.target[i] = first[i] * second[i]
        elif operation == RATIO:
            # The sign of a zero must not decide between the two infinities.
            rows.target[i] = first[i] / second[i] if second[i] != 0 else NAN
        else:
            size = fabs(second[i])
            rows.target[i] = first[i] / (factor if size < factor else size)


cdef inline void derive_table(
    const DerivedView* derived, Py_ssize_t table, Operands rows
) noexcept nogil:
    cdef const double* entry
    cdef Py_ssize_t i, place
    cdef int64_t key
    for i in range(rows.count):
        if rows.n_columns == 1:
            key = single_key(rows.columns[0][i])
        else:
            key = 0
            for place in range(rows.n_columns):
                key = key << DIGIT_BITS | digit_of(rows.columns[place][i])
        entry = look_up(derived, table, key)
        for place in range(derived.width):
            rows.target[place * rows.stride + i] = entry[place]
