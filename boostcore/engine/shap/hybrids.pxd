# The features of hybrid rows, which take some columns from an explained row and the others from a
# background row.
#
# A task holds up to 64 explained rows, called lanes, and a block of up to 64 background rows. A
# feature of k columns has 2^k hybrids, numbered by a bit for each column that comes from the
# explained row. Hybrid 0 is the background's own value and the last is the lane's own. The others
# are mixed, and have a value for each lane and background row.
#
# Values are kept in runs of 64, so that a split turns a run into one word with a bit for each row.

from libc.stdint cimport uint64_t

from boostcore.engine.base.matrix cimport MatrixView, value_at
from boostcore.engine.base.node cimport Node
from boostcore.engine.predict.derived_features cimport (
    KEY_COLUMNS,
    Recipes,
    derive_pair,
    derive_table,
)
from boostcore.engine.predict.packed_nodes cimport Step, StepTable, category_key
from boostcore.engine.predict.walk cimport goes_right

cdef enum:
    RUN = 64
    MOST_HYBRIDS = 1 << KEY_COLUMNS


cdef enum Origin:
    COLUMN = 0
    PAIR = 1
    TABLE = 2


# A column, a pair or a table that the trees read. Columns are listed before the others.
cdef struct Unit:
    Origin origin
    Py_ssize_t number  # among those of its origin
    Py_ssize_t width  # its number of features
    Py_ssize_t n_columns
    Py_ssize_t columns[KEY_COLUMNS]  # as numbers of units, which are also their runs
    Py_ssize_t first_run
    Py_ssize_t first_mixed_run  # if there were one lane


# A feature that some split tests.
cdef struct Feature:
    const Unit* unit
    Py_ssize_t place  # among the unit's features


cdef struct Hybrids:
    const Recipes* recipes
    const Unit* units
    Py_ssize_t n_units
    Py_ssize_t n_lanes
    Py_ssize_t n_background
    double* explained  # runs by feature
    double* background  # runs by feature
    double* mixed  # runs by feature, lane and mixed hybrid


cdef inline Py_ssize_t count_mixed(const Unit* unit) noexcept nogil:
    return (1 << unit.n_columns) - 2


cdef inline double* mixed_runs(
    const Hybrids* hybrids, const Unit* unit, Py_ssize_t place, Py_ssize_t lane
) noexcept nogil:
    """The values of a feature's hybrids from 1 on."""
    cdef Py_ssize_t count = count_mixed(unit)
    return hybrids.mixed + RUN * (
        (unit.first_mixed_run + place * count) * hybrids.n_lanes + lane * count
    )


cdef inline void derive(
    const Recipes* recipes,
    const Unit* unit,
    const double** columns,
    Py_ssize_t count,
    double* target,
    Py_ssize_t stride,
) noexcept nogil:
    if unit.origin == PAIR:
        derive_pair(recipes, unit.number, columns[0], columns[1], count, target)
    else:
        derive_table(recipes, unit.number, columns, unit.n_columns, count, target, stride)


cdef inline void read_rows(
    const Hybrids* hybrids,
    const MatrixView* matrix,
    Py_ssize_t start,
    Py_ssize_t count,
    double* runs,
) noexcept nogil:
    """Write the features of consecutive rows."""
    cdef const double* columns[KEY_COLUMNS]
    cdef const Unit* unit
    cdef Py_ssize_t number, i
    for number in range(hybrids.n_units):
        unit = hybrids.units + number
        if unit.origin == COLUMN:
            for i in range(count):
                runs[unit.first_run * RUN + i] = value_at(matrix, start + i, unit.number)
            continue
        for i in range(unit.n_columns):
            columns[i] = runs + unit.columns[i] * RUN
        derive(hybrids.recipes, unit, columns, count, runs + unit.first_run * RUN, RUN)


cdef inline void mix_lane(const Hybrids* hybrids, Py_ssize_t lane) noexcept nogil:
    """Write the mixed hybrids of one explained row with the background's block."""
    cdef double repeated[KEY_COLUMNS][RUN]
    cdef const double* columns[KEY_COLUMNS]
    cdef const Unit* unit
    cdef Py_ssize_t number, hybrid, place, i
    for number in range(hybrids.n_units):
        unit = hybrids.units + number
        if unit.n_columns == 1:
            continue
        for place in range(unit.n_columns):
            for i in range(RUN):
                repeated[place][i] = hybrids.explained[unit.columns[place] * RUN + lane]
        for hybrid in range(1, 1 + count_mixed(unit)):
            for place in range(unit.n_columns):
                columns[place] = hybrids.background + unit.columns[place] * RUN
                if hybrid >> place & 1:
                    columns[place] = repeated[place]
            derive(
                hybrids.recipes,
                unit,
                columns,
                hybrids.n_background,
                mixed_runs(hybrids, unit, 0, lane) + (hybrid - 1) * RUN,
                count_mixed(unit) * hybrids.n_lanes * RUN,
            )


cdef inline uint64_t numbers_going_left(
    const Node* split, const double* run, const uint64_t* bits
) noexcept nogil:
    """A bit for each value of a run. Reading the bits from a table lets the loops be vectorised."""
    cdef double threshold = split.threshold
    cdef uint64_t found = 0
    cdef Py_ssize_t i
    # NaN fails either comparison.
    if split.missing_goes_left:
        for i in range(RUN):
            found |= bits[i] & -<uint64_t> (run[i] > threshold)
        return ~found
    for i in range(RUN):
        found |= bits[i] & -<uint64_t> (run[i] <= threshold)
    return found


cdef inline uint64_t codes_going_left(
    const StepTable* steps, const Step* split, const double* run, Py_ssize_t count
) noexcept nogil:
    cdef uint64_t found = 0
    cdef Py_ssize_t i
    for i in range(count):
        found |= <uint64_t> goes_right(steps, split, category_key(run[i])) << i
    return ~found
