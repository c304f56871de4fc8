# The features of hybrid rows, which take some columns from an explained row and the others from a
# background row.
#
# A task holds up to 64 explained rows, one in each lane, and a block of up to 64 background rows. A
# feature of k columns has 2^k hybrids, numbered by a bit for each column that comes from the
# explained row. Hybrid 0 is the background row's own value and the last is the explained row's. The
# others are mixed, and have a value for each lane and background row.
#
# Values are kept in vectors of 64, so that a split turns a vector into a word with a bit per row.

from libc.stdint cimport uint64_t

from boostcore.engine.base.matrix cimport MatrixView, value_at
from boostcore.engine.base.node cimport Node
from boostcore.engine.predict.derived_features cimport (
    KEY_COLUMNS, DerivedView, Operands, derive_pair, derive_table,
)
from boostcore.engine.predict.packed_nodes cimport PackedNode, PackedView, category_key
from boostcore.engine.predict.walk cimport goes_right

cdef enum:
    WORD_ROWS = 64  # the rows that one word has a bit for
    MAX_HYBRIDS = 1 << KEY_COLUMNS


# The kinds of `FeatureSource`.
cdef enum Origin:
    COLUMN = 0
    PAIR = 1
    TABLE = 2


# What a tested feature comes from: a column of the data, or a pair or a table of the derived
# features. The columns are listed first, so a column's place in the list is also its vector.
cdef struct FeatureSource:
    Origin origin
    Py_ssize_t number  # among those of its origin
    Py_ssize_t width  # its number of features
    Py_ssize_t n_columns
    Py_ssize_t columns[KEY_COLUMNS]  # their places in the list of sources
    Py_ssize_t player  # of a column: the place of the one that it was extracted from, or its own
    Py_ssize_t first_vector  # in `Hybrids.explained` and `Hybrids.background`
    Py_ssize_t first_mixed  # its first vector in `Hybrids.mixed`, if there were one lane


# A feature that some split tests.
cdef struct TestedFeature:
    const FeatureSource* source
    Py_ssize_t place  # among the source's features


# The values of all tested features, for one task's explained rows and one block of the background.
cdef struct Hybrids:
    const DerivedView* derived
    const FeatureSource* sources
    Py_ssize_t n_sources
    Py_ssize_t n_read  # how many of the sources are columns of the user's table
    Py_ssize_t n_lanes
    Py_ssize_t n_background
    double* explained  # a vector per feature
    double* background  # a vector per feature
    double* mixed  # a vector per feature, lane and mixed hybrid


cdef inline Py_ssize_t count_mixed(const FeatureSource* source) noexcept nogil:
    return (1 << source.n_columns) - 2


cdef inline double* mixed_vectors(
    const Hybrids* hybrids, const FeatureSource* source, Py_ssize_t place, Py_ssize_t lane
) noexcept nogil:
    """Return the values of a feature's hybrids from 1 on."""
    cdef Py_ssize_t count = count_mixed(source)
    return hybrids.mixed + WORD_ROWS * (
        (source.first_mixed + place * count) * hybrids.n_lanes + lane * count
    )


cdef inline void derive(
    const DerivedView* derived, const FeatureSource* source, Operands rows
) noexcept nogil:
    rows.n_columns = source.n_columns
    if source.origin == PAIR:
        derive_pair(derived, source.number, rows)
    else:
        derive_table(derived, source.number, rows)


cdef inline void read_rows(
    const Hybrids* hybrids,
    const MatrixView* matrix,
    Py_ssize_t start,
    Py_ssize_t count,
    double* vectors,
) noexcept nogil:
    """Write the features of consecutive rows."""
    cdef Operands rows
    cdef const FeatureSource* source
    cdef Py_ssize_t number, i
    rows.count, rows.stride = count, WORD_ROWS
    for number in range(hybrids.n_sources):
        source = hybrids.sources + number
        rows.target = vectors + source.first_vector * WORD_ROWS
        if source.origin == COLUMN:
            for i in range(count):
                rows.target[i] = value_at(matrix, start + i, source.number)
            continue
        for i in range(source.n_columns):
            rows.columns[i] = vectors + source.columns[i] * WORD_ROWS
        derive(hybrids.derived, source, rows)


cdef inline void mix_lane(const Hybrids* hybrids, Py_ssize_t lane) noexcept nogil:
    """Write the mixed hybrids of one explained row with the background's block."""
    cdef double repeated[KEY_COLUMNS][WORD_ROWS]
    cdef Operands rows
    cdef const FeatureSource* source
    cdef Py_ssize_t number, hybrid, place, i
    for number in range(hybrids.n_sources):
        source = hybrids.sources + number
        if source.n_columns == 1:
            continue
        for place in range(source.n_columns):
            for i in range(WORD_ROWS):
                repeated[place][i] = hybrids.explained[source.columns[place] * WORD_ROWS + lane]
        for hybrid in range(1, 1 + count_mixed(source)):
            for place in range(source.n_columns):
                rows.columns[place] = hybrids.background + source.columns[place] * WORD_ROWS
                if hybrid >> place & 1:
                    rows.columns[place] = repeated[place]
            rows.count = hybrids.n_background
            rows.target = mixed_vectors(hybrids, source, 0, lane) + (hybrid - 1) * WORD_ROWS
            rows.stride = count_mixed(source) * hybrids.n_lanes * WORD_ROWS
            derive(hybrids.derived, source, rows)


cdef inline uint64_t numbers_going_left(
    const Node* split, const double* vector, const uint64_t* bits
) noexcept nogil:
    """Return a bit for each value. Reading the bits from a table lets the loops be vectorised."""
    cdef double threshold = split.threshold
    cdef uint64_t found = 0
    cdef Py_ssize_t i
    # NaN fails both comparisons, so the choice of comparison decides where it goes.
    if split.missing_goes_left:
        for i in range(WORD_ROWS):
            found |= bits[i] & -<uint64_t> (vector[i] > threshold)
        return ~found
    for i in range(WORD_ROWS):
        found |= bits[i] & -<uint64_t> (vector[i] <= threshold)
    return found


cdef inline uint64_t codes_going_left(
    const PackedView* packed, const PackedNode* split, const double* vector, Py_ssize_t count
) noexcept nogil:
    cdef uint64_t found = 0
    cdef Py_ssize_t i
    for i in range(count):
        found |= <uint64_t> goes_right(packed, split, category_key(vector[i])) << i
    return ~found
