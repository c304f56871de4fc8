# build: per SIMD level
"""A priority sample for each thin feature, whose rare values the shared sample of rows would miss.

A cell's priority is its row's importance over its row's fraction (see edge_sample.pyx). A feature
keeps the cells whose priority reaches a floor: the least power of two that leaves no more cells
than there is room for. That does not depend on the order in which cells arrive, so the samples of a
table's parts merge into the sample of the whole. Most thin features keep every rare cell.
"""

cimport numpy as cnp
from libc.math cimport INFINITY, frexp, ldexp, rint
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport calloc, free, realloc
from libc.string cimport memcpy, memset

from boostcore.engine.base.matrix cimport (
    Matrix, MatrixView, dense_column, is_sparse, read_value, read_values,
)
from boostcore.engine.base.radix_sort cimport Keyed, key_of, sort_by_key, thread_items
from boostcore.engine.edges.cuts cimport (
    CHUNK_FEATURES, COMMON_VALUES, TILE_ROWS, WEIGHT_BITS, CutRule, merge_equal, place_edges,
    quantile_bins,
)
from boostcore.engine.edges.edge_sample cimport fraction_of
from boostcore.engine.runtime.buffers cimport ThreadBuffers, release, reserve_per_thread
from boostcore.engine.runtime.pointers cimport as_doubles, as_int32s, as_int64s
from boostcore.engine.runtime.threads cimport (
    Team, count_tiles, keep_going, make_team, raise_failure, run_tasks,
)

from collections import namedtuple

from boostcore.engine.grow.settings import places_midway

cnp.import_array()

KEPT_CELLS = 1 << 13  # the room in one feature's sample, unless its bins ask for more
KEPT_CELLS_PER_BIN = 32

# The numbers of the thin features, with a row for each in two tables: of its common values, and of
# their weights in units of importance. The first value is zero, and zeros pad the rows.
Thin = namedtuple("Thin", "features common_values common_weights", module=__name__)


# One cell of a thin feature that is in its sample.
cdef struct SampledCell:
    double value
    float importance
    float priority


# One feature's sample: the cells whose priority is at least `floor`.
cdef struct Reservoir:
    SampledCell* cells
    Py_ssize_t count
    Py_ssize_t room
    double floor


# The state of a `ThinSample`, which its tasks read.
cdef struct ThinJob:
    Team* team
    Py_ssize_t n_features
    const int64_t* features
    const double* common_values
    const double* common_weights
    Reservoir* reservoirs
    Py_ssize_t capacity
    double heaviest  # this and `top` are the `Plan`'s
    double top
    # While a part is added:
    const MatrixView* matrix
    const double* weights
    int64_t first_row
    Py_ssize_t chunk_features
    # While edges are placed:
    CutRule cut_rule
    Py_ssize_t max_bin
    ThreadBuffers items
    double* edges
    const int64_t* starts
    int32_t* counts


cdef void drop_below_floor(Reservoir* reservoir) noexcept nogil:
    cdef Py_ssize_t i, count = 0
    cdef SampledCell cell
    for i in range(reservoir.count):
        cell = reservoir.cells[i]
        reservoir.cells[count] = cell
        count += cell.priority >= reservoir.floor
    reservoir.count = count


cdef void raise_floor(Reservoir* reservoir) noexcept nogil:
    cdef float least = INFINITY
    cdef Py_ssize_t i
    cdef int exponent = 0
    for i in range(reservoir.count):
        least = min(least, reservoir.cells[i].priority)
    frexp(least, &exponent)
    reservoir.floor = ldexp(1.0, exponent)
    drop_below_floor(reservoir)


cdef inline void keep(Reservoir* reservoir, SampledCell cell, Py_ssize_t capacity) noexcept nogil:
    reservoir.cells[reservoir.count] = cell
    reservoir.count += cell.priority >= reservoir.floor
    if reservoir.count > capacity:
        raise_floor(reservoir)


cdef inline void offer(
    const ThinJob* job, Py_ssize_t number, Py_ssize_t row, double value
) noexcept nogil:
    """Keep a cell that is not zero or missing, if it is rare and its priority suffices."""
    cdef const double* common = job.common_values + number * COMMON_VALUES
    cdef double importance = job.top
    cdef Py_ssize_t i = 1
    while i < COMMON_VALUES and common[i] != 0:
        if value == common[i]:
            return
        i += 1
    if job.weights != NULL:
        if job.weights[row] == 0:
            return
        # With this bound, every importance and priority is in the range of a float32.
        importance = max(job.weights[row] / job.heaviest * job.top, 2.0**-100)
    cdef double priority = importance / fraction_of(job.first_row + row)
    cdef SampledCell cell = SampledCell(value, <float> importance, <float> priority)
    keep(job.reservoirs + number, cell, job.capacity)


cdef void add_chunk(void* context, Py_ssize_t chunk, int thread) noexcept nogil:
    cdef const ThinJob* job = <const ThinJob*> context
    cdef const MatrixView* matrix = job.matrix
    cdef Py_ssize_t i, number, feature, count, start = 0, first = chunk * job.chunk_features
    cdef Py_ssize_t last = min(first + job.chunk_features, job.n_features)
    cdef double tile[TILE_ROWS]
    cdef double value
    if is_sparse(matrix):
        for number in range(first, last):
            feature = job.features[number]
            for i in range(matrix.starts[feature], matrix.starts[feature + 1]):
                value = read_value(matrix.values, i, matrix.missing)
                if value < 0 or value > 0:
                    offer(job, number, matrix.indices[i], value)
        return
    while start < matrix.n_rows:
        count = min(TILE_ROWS, matrix.n_rows - start)
        for number in range(first, last):
            feature = job.features[number]
            read_values(dense_column(matrix, feature), start, count, matrix.missing, tile)
            for i in range(count):
                if tile[i] < 0 or tile[i] > 0:
                    offer(job, number, start + i, tile[i])
        start += TILE_ROWS
        if start % (TILE_ROWS * TILE_ROWS) == 0 and not keep_going(job.team, thread):
            return


cdef inline Keyed weighed(double value, double weight, double scale) noexcept nogil:
    return Keyed(key_of(value), max(<int64_t> rint(weight * scale), 1))


cdef void cut_feature(void* context, Py_ssize_t number, int thread) noexcept nogil:
    cdef const ThinJob* job = <const ThinJob*> context
    cdef const Reservoir* reservoir = job.reservoirs + number
    cdef const SampledCell* cells = reservoir.cells
    cdef const double* values = job.common_values + number * COMMON_VALUES
    cdef const double* weights = job.common_weights + number * COMMON_VALUES
    cdef Py_ssize_t i, count = reservoir.count, room = job.capacity + COMMON_VALUES
    cdef Py_ssize_t feature = job.features[number]
    cdef Keyed* items = thread_items(&job.items, thread)
    cdef Py_ssize_t* cuts = <Py_ssize_t*> (items + 2 * room)
    cdef double scale, most = reservoir.floor
    cdef int exponent = 0
    for i in range(count):
        most = max(most, cells[i].importance)
    for i in range(COMMON_VALUES):
        most = max(most, weights[i])
    frexp(most, &exponent)
    scale = ldexp(1.0, WEIGHT_BITS - exponent)
    for i in range(count):
        items[i] = weighed(cells[i].value, max(cells[i].importance, reservoir.floor), scale)
    for i in range(COMMON_VALUES):
        items[count] = weighed(values[i], weights[i], scale)
        count += weights[i] > 0
    items = sort_by_key(items, items + room, count)
    job.counts[feature] = place_edges(
        &job.cut_rule, items, merge_equal(items, count), quantile_bins(job.max_bin), cuts,
        job.edges + job.starts[feature],
    )


cdef class ThinSample:
    """The rare cells of some thin features.

    Parameters
    ----------
    thin : Thin
    plan : Plan
        The plan of the shared sample of rows.
    max_bin : int
    """

    cdef ThinJob job
    cdef object thin

    def __cinit__(self, thin, plan, Py_ssize_t max_bin):
        cdef ThinJob* job = &self.job
        cdef Py_ssize_t count = len(thin.features), size = count * COMMON_VALUES
        memset(job, 0, sizeof(ThinJob))
        self.thin = thin
        job.features = as_int64s(thin.features, count)
        job.common_values = as_doubles(thin.common_values, size)
        job.common_weights = as_doubles(thin.common_weights, size)
        job.capacity = max(KEPT_CELLS, KEPT_CELLS_PER_BIN * max_bin)
        job.max_bin = max_bin
        job.heaviest, job.top = plan.heaviest, plan.top
        job.cut_rule.follows_jumps = not plan.is_even
        job.reservoirs = <Reservoir*> calloc(count + 1, sizeof(Reservoir))
        if job.reservoirs == NULL:
            raise MemoryError()
        job.n_features = count

    def __dealloc__(self):
        cdef Py_ssize_t number
        for number in range(self.job.n_features):
            free(self.job.reservoirs[number].cells)
        free(self.job.reservoirs)

    cdef void make_room(self, Py_ssize_t number, Py_ssize_t n_more):
        cdef Reservoir* reservoir = self.job.reservoirs + number
        cdef Py_ssize_t room = min(reservoir.count + n_more, self.job.capacity) + 1
        cdef void* cells
        if room > reservoir.room:
            cells = realloc(reservoir.cells, room * sizeof(SampledCell))
            if cells == NULL:
                raise MemoryError()
            reservoir.cells, reservoir.room = <SampledCell*> cells, room

    def add(self, Matrix matrix not None, weights, int64_t first_row, int threads):
        """Sample consecutive rows of the table, which begin at row number `first_row`."""
        cdef ThinJob* job = &self.job
        cdef Team team = make_team(threads)
        cdef Py_ssize_t number, feature, n_cells = matrix.view.n_rows
        matrix = matrix.by_columns()
        job.team, job.matrix, job.first_row = &team, &matrix.view, first_row
        job.weights = as_doubles(weights, matrix.view.n_rows)
        job.chunk_features = min(CHUNK_FEATURES, job.n_features // team.threads + 1)
        for number in range(job.n_features):
            feature = job.features[number]
            if feature >= matrix.view.n_features:
                raise ValueError("a part lacks a thin feature")
            if is_sparse(job.matrix):
                n_cells = job.matrix.starts[feature + 1] - job.matrix.starts[feature]
            self.make_room(number, n_cells)
        with nogil:
            run_tasks(&team, add_chunk, job, count_tiles(job.n_features, job.chunk_features))
        raise_failure(&team)

    def export(self):
        """Return each feature's floor and the bytes of its cells, for another's `absorb`."""
        cdef const Reservoir* each = self.job.reservoirs
        return [
            (each[i].floor, (<char*> each[i].cells)[: each[i].count * sizeof(SampledCell)])
            for i in range(self.job.n_features)
        ]

    def absorb(self, exported):
        """Merge in what `export` returned for other rows of the table."""
        cdef Py_ssize_t i, number, count
        cdef Reservoir* reservoir
        cdef bytes cells
        cdef SampledCell cell
        for number in range(self.job.n_features):
            reservoir = self.job.reservoirs + number
            floor, cells = exported[number]
            count = len(cells) // sizeof(SampledCell)
            self.make_room(number, count)
            reservoir.floor = max(reservoir.floor, floor)
            drop_below_floor(reservoir)
            for i in range(count):
                memcpy(&cell, <const char*> cells + i * sizeof(SampledCell), sizeof(SampledCell))
                keep(reservoir, cell, self.job.capacity)

    def cut(self, draft, placement, int threads):
        """Write these features' edges into the `Draft` that named them."""
        cdef ThinJob* job = &self.job
        cdef Team team = make_team(max(1, min(threads, job.n_features)))
        cdef Py_ssize_t n_features = len(draft.counts)
        cdef size_t size = (2 * (job.capacity + COMMON_VALUES) + job.max_bin) * sizeof(Keyed)
        job.cut_rule.places_midway = places_midway(placement)
        job.edges = as_doubles(draft.edges, draft.starts[n_features])
        job.starts = as_int64s(draft.starts, n_features + 1)
        job.counts = as_int32s(draft.counts, n_features)
        with nogil:
            if reserve_per_thread(&job.items, size, &team):
                run_tasks(&team, cut_feature, job, job.n_features)
            release(&job.items.buffer)
        raise_failure(&team)
