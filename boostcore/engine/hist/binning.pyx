# build: per SIMD level
"""Binning: each feature value becomes the code of its bin.

A dense table is read in tiles of rows, so a row-major input is fetched from memory once. Values
find their bins eight at a time by a binary search without branches, whose loads overlap. With
AVX-512 the edges of a byte feature fit in registers, and sixteen values are searched at once.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t, uint16_t

from boostcore.engine.base.matrix cimport absent_value, dense_column, is_sparse, read_values
from boostcore.engine.hist.layout cimport BYTE_CODES, SPARSE, BinnedFeature, CodeColumn
from boostcore.engine.runtime.threads cimport count_tiles, raise_failure, run_tasks

cdef extern from "bins.h" nogil:
    enum: HAS_VECTOR_SEARCH
    bint search_sixteen(const float* tree, int levels, const double* values, uint16_t* bins)

cdef enum:
    LANES = 8  # the binary searches that are interleaved
    TILE_ROWS = 256
    TASK_ROWS = 1 << 13
    TASK_FEATURES = 32


# The binning of one matrix. A task takes `TASK_FEATURES` features and, if dense, `TASK_ROWS` rows.
cdef struct BinningJob:
    BinnedLayout* layout
    const MatrixView* matrix
    Py_ssize_t feature_chunks


# A feature's edges as an implicit binary search tree, in the order that bins.h describes.
cdef struct SearchTree:
    float edges[BYTE_CODES]
    int levels  # 0 where the feature has no tree


cdef void build_search_tree(SearchTree* tree, const BinnedFeature* feature) noexcept nogil:
    cdef Py_ssize_t level, node, edge
    tree.levels = 0
    if not HAS_VECTOR_SEARCH or feature.categorical or feature.n_bins > BYTE_CODES:
        return
    while 1 << tree.levels < feature.n_bins:
        tree.levels += 1
    for level in range(tree.levels):
        for node in range(1 << level):
            edge = ((2 * node + 1) << (tree.levels - level - 1)) - 1
            tree.edges[(1 << level) + node] = (
                <float> feature.edges[edge] if edge < feature.n_bins - 1 else INFINITY
            )


cdef inline void search_lanes(
    const BinnedFeature* feature, const double* values, uint16_t* bins
) noexcept nogil:
    cdef const double* edges = feature.edges
    cdef size_t low[LANES]
    cdef Py_ssize_t lane, half, size = feature.n_bins
    for lane in range(LANES):
        low[lane] = 0
    while size > 1:
        half = size >> 1
        for lane in range(LANES):
            low[lane] += half & -<Py_ssize_t> (values[lane] > edges[low[lane] + half - 1])
        size -= half
    for lane in range(LANES):
        bins[lane] = low[lane]


cdef void find_bins(
    const BinnedFeature* feature, const SearchTree* tree, const double* values, Py_ssize_t count,
    uint16_t* bins,
) noexcept nogil:
    """Write each value's code. Both arrays need room for `count` rounded up to a multiple of 16."""
    cdef Py_ssize_t i, group, n_bins = feature.n_bins
    # Only a row of weight zero can be missing where no code was set aside for that.
    cdef uint16_t missing = feature.n_codes - 1
    if feature.categorical:
        for i in range(count):
            bins[i] = <int32_t> (values[i] if 0 <= values[i] < n_bins else missing)
        return
    for group in range(count_tiles(count, 2 * LANES)):
        i = group * 2 * LANES
        if not (tree.levels and search_sixteen(tree.edges, tree.levels, values + i, bins + i)):
            search_lanes(feature, values + i, bins + i)
            search_lanes(feature, values + i + LANES, bins + i + LANES)
    for i in range(count):
        bins[i] = bins[i] if values[i] == values[i] else missing


cdef void bin_dense_tiles(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef const BinningJob* job = <const BinningJob*> context
    cdef const BinnedLayout* layout = job.layout
    cdef Py_ssize_t first_row = task // job.feature_chunks * TASK_ROWS
    cdef Py_ssize_t first_feature = task % job.feature_chunks * TASK_FEATURES
    cdef Py_ssize_t i, tile, start, count, number
    cdef double values[TILE_ROWS]
    cdef uint16_t bins[TILE_ROWS]
    cdef const BinnedFeature* feature
    cdef uint8_t* codes
    cdef SearchTree trees[TASK_FEATURES]
    cdef Py_ssize_t last_feature = min(first_feature + TASK_FEATURES, layout.n_features)
    for number in range(first_feature, last_feature):
        build_search_tree(trees + number - first_feature, layout.features + number)
    for i in range(TILE_ROWS):
        values[i] = 0.0
    for tile in range(count_tiles(min(TASK_ROWS, layout.n_rows - first_row), TILE_ROWS)):
        start = first_row + tile * TILE_ROWS
        count = min(TILE_ROWS, layout.n_rows - start)
        for number in range(first_feature, last_feature):
            feature = layout.features + number
            if feature.column < 0:
                continue
            read_values(dense_column(job.matrix, number), start, count, job.matrix.missing, values)
            find_bins(feature, trees + number - first_feature, values, count, bins)
            codes = layout.columns[feature.column].codes
            if layout.columns[feature.column].two_byte:
                for i in range(count):
                    (<uint16_t*> codes)[start + i] = bins[i]
            else:
                for i in range(count):
                    codes[start + i] = <uint8_t> bins[i]


cdef inline void set_code(const CodeColumn* column, Py_ssize_t row, uint16_t code) noexcept nogil:
    if column.two_byte:
        (<uint16_t*> column.codes)[row] = code
    else:
        column.codes[row] = <uint8_t> code


cdef void bin_sparse_features(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef const BinningJob* job = <const BinningJob*> context
    cdef const MatrixView* matrix = job.matrix
    cdef BinnedLayout* layout = job.layout
    cdef Py_ssize_t i, tile, start, count, number, stored, first = task * TASK_FEATURES
    cdef double values[TILE_ROWS]
    cdef uint16_t bins[TILE_ROWS]
    cdef BinnedFeature* feature
    cdef SearchTree tree
    for i in range(TILE_ROWS):
        values[i] = 0.0
    for number in range(first, min(first + TASK_FEATURES, layout.n_features)):
        feature = layout.features + number
        values[0] = absent_value(matrix)
        build_search_tree(&tree, feature)
        find_bins(feature, &tree, values, 1, bins)
        feature.default_bin = bins[0]
        if feature.column >= 0:
            for i in range(layout.n_rows):
                set_code(layout.columns + feature.column, i, bins[0])
        stored = matrix.starts[number + 1] - matrix.starts[number]
        for tile in range(count_tiles(stored, TILE_ROWS)):
            start = matrix.starts[number] + tile * TILE_ROWS
            count = min(TILE_ROWS, matrix.starts[number + 1] - start)
            read_values(matrix.values, start, count, matrix.missing, values)
            find_bins(feature, &tree, values, count, bins)
            if feature.column == SPARSE:
                for i in range(count):
                    layout.entry_bins[start + i] = bins[i]
            elif feature.column >= 0:
                for i in range(count):
                    set_code(layout.columns + feature.column, matrix.indices[start + i], bins[i])


cdef int bin_matrix(BinnedLayout* layout, const MatrixView* matrix, Team* team) except -1:
    """Fill the layout's columns and sparse entries from a dense or column-wise sparse matrix."""
    cdef BinningJob job = BinningJob(layout, matrix, (layout.n_features - 1) // TASK_FEATURES + 1)
    cdef Py_ssize_t row_chunks = (layout.n_rows - 1) // TASK_ROWS + 1
    with nogil:
        if is_sparse(matrix):
            run_tasks(team, bin_sparse_features, &job, job.feature_chunks)
        else:
            run_tasks(team, bin_dense_tiles, &job, job.feature_chunks * row_chunks)
    return raise_failure(team)
