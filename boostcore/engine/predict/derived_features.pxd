# The arithmetic of derived features, which prediction and SHAP values share.

from libc.math cimport NAN, fabs
from libc.stdint cimport int32_t, int64_t

cdef enum:
    SUM = 0
    PRODUCT = 1
    RATIO = 2
    KEY_COLUMNS = 3
    DIGIT_BITS = 16
    OTHER = (1 << DIGIT_BITS) - 1  # the digit of anything but a smaller whole number
    MAX_TABLE_LEVELS = 1 << 24


cdef struct Recipes:
    Py_ssize_t n_pairs
    Py_ssize_t n_tables
    Py_ssize_t width
    const int32_t* pairs
    const double* factors
    const int32_t* columns
    const int64_t* starts
    const int64_t* keys
    const double* values
    const double* defaults


cdef class DerivedFeatures:
    cdef Recipes recipes
    cdef object arrays
    cdef Py_ssize_t n_columns


cdef inline int64_t digit_of(double value) noexcept nogil:
    return <int64_t> value if 0 <= value < <double> OTHER and <int64_t> value == value else OTHER


cdef inline int64_t single_key(double value) noexcept nogil:
    """The key of a table of one column, which may have more levels than a digit can tell apart."""
    if 0 <= value < <double> MAX_TABLE_LEVELS and <int64_t> value == value:
        return <int64_t> value + (<int64_t> value >= OTHER)
    return OTHER


cdef inline const double* look_up(
    const Recipes* recipes, Py_ssize_t table, int64_t key
) noexcept nogil:
    cdef Py_ssize_t half, low = recipes.starts[table], count = recipes.starts[table + 1] - low
    while count > 1:
        half = count >> 1
        low += half * (recipes.keys[low + half] <= key)
        count -= half
    return recipes.values + low * recipes.width if recipes.keys[low] == key else recipes.defaults


cdef inline void derive_pair(
    const Recipes* recipes,
    Py_ssize_t pair,
    const double* first,
    const double* second,
    Py_ssize_t count,
    double* target,
) noexcept nogil:
    cdef int operation = recipes.pairs[3 * pair]
    cdef double size, factor = recipes.factors[pair]
    cdef Py_ssize_t i
    for i in range(count):
        if operation == SUM:
            target[i] = first[i] + factor * second[i]
        elif operation == PRODUCT:
            target[i] = first[i] * second[i]
        elif operation == RATIO:
            # The sign of a zero must not decide between the two infinities.
            target[i] = first[i] / second[i] if second[i] != 0 else NAN
        else:
            size = fabs(second[i])
            target[i] = first[i] / (factor if size < factor else size)


cdef inline void derive_table(
    const Recipes* recipes,
    Py_ssize_t table,
    const double** columns,
    Py_ssize_t n_columns,
    Py_ssize_t count,
    double* target,
    Py_ssize_t stride,
) noexcept nogil:
    """Look up `count` rows of the table's columns. Its features are written `stride` apart."""
    cdef const double* entry
    cdef Py_ssize_t i, place
    cdef int64_t key
    for i in range(count):
        if n_columns == 1:
            key = single_key(columns[0][i])
        else:
            key = 0
            for place in range(n_columns):
                key = key << DIGIT_BITS | digit_of(columns[place][i])
        entry = look_up(recipes, table, key)
        for place in range(recipes.width):
            target[place * stride + i] = entry[place]
