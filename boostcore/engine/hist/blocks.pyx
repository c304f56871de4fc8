"""A table as bin codes, stored as hist/layout.pxd describes, with exclusive feature bundling.

Features share a column as long as at most 256 combinations of their bins really occur. That covers
one-hot groups, correlated features and any two or three small ones. One histogram update then
serves them all. Nothing is lost, so the model is the same with or without bundles.
"""

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy, memset

from boostcore.engine.base.matrix cimport Matrix
from boostcore.engine.grow.finder cimport Blocks, Finder
from boostcore.engine.grow.quantise cimport PreparedTree, SharedRoots
from boostcore.engine.hist.binning cimport bin_matrix
from boostcore.engine.hist.finder cimport make_histogram_finder
from boostcore.engine.hist.layout cimport (
    BYTE_CODES, CONSTANT, SPARSE, BinnedFeature, BinnedLayout, BundleDecoder, CodeColumn,
    SparseGroup,
)
from boostcore.engine.hist.roots cimport build_roots, suits_shared_roots
from boostcore.engine.runtime.pointers cimport address, as_bools, as_doubles, as_int32s, as_int64s
from boostcore.engine.runtime.threads cimport (
    BLOCK_ROWS, Team, count_tiles, keep_going, make_team, raise_failure, run_tasks,
)

import numpy as np

cnp.import_array()

cdef enum:
    MOST_CODES = 1 << 16
    DENSE_SHARE = 5  # a sparse feature stored in more than one row of this many gets a column
    GROUP_ROW_ENTRIES = 8  # the least that a sparse group should hold per row
    FEATURE_ENTRIES = 4  # a sparse feature takes as long to search as so many entries to add
    SHORT_ROW = 24  # the most entries that a short row of a sparse group has on average
    ROW_COLUMNS = 4  # with fewer byte columns, or fewer codes than the next, a copy by rows is idle
    CACHED_CODES = 1 << 20
    GROUP_BINS = 1 << 30  # a sparse group ends past this many sums, so positions fit in 32 bits
    COLUMN_PADDING = 192  # keeps the columns' rows in different cache sets, whatever their number
    POLL_ENTRIES = 1 << 16  # between two checks for Ctrl-C
    MEMBER_CODES = 64  # a feature with more codes is never bundled
    BUNDLE_ROWS = 1 << 14  # with fewer rows, unpacking the histograms costs more than bundles save
    LINE_BINS = 8  # narrow sums in a cache line
    ALIGNED_BINS = 32  # with this many, a stored feature starts a line, so no vector straddles two
    FEATURE_SCAN_BINS = 40  # setting up a feature's search takes as long as so many bins
    CATEGORY_SCAN_BINS = 16  # and so does each of the few categories that are sorted
    SORTED_CATEGORIES = 128
    UNSEEN = -1


# The pass that lists each sparse group's entries by row.
cdef struct TransposeJob:
    const BinnedLayout* layout
    Team* team


cdef class BinnedBlocks(Blocks):
    """The bin codes of a matrix.

    Parameters
    ----------
    source : Matrix, or iterable of Matrix
        The values, which are not needed afterwards. Consecutive batches of rows are read one at a
        time, and their sparse features are stored like dense ones.
    edges, edge_starts, has_missing : ndarray
        As ``find_edges`` returns them.
    category_counts : ndarray of int32
        Each feature's number of categories, or 0.
    threads : int
        How many to bin with, and to plan the groups of sparse features for.
    plain : bool, default=False
        Give every feature a column of its own, so that the layout follows from the edges alone.
        The machines of a cluster need that to add their histograms.
    n_rows : int, optional
        The number of rows in all batches together.
    zeros : callable, default=numpy.zeros
        Makes the array that holds the codes, from its size and type.
    is_rare : ndarray of bool, optional
        For the categories of all features in turn, whether one is never listed in a split under
        ``rare_categories="left_out"``, and does not count towards ``one_hot_below``.
    """

    cdef BinnedLayout layout
    cdef bint is_in_memory

    def __cinit__(
        self, source not None, edges, edge_starts, has_missing, category_counts, int threads,
        bint plain=False, n_rows=None, zeros=np.zeros, is_rare=None,
    ):
        cdef Team team = make_team(threads)
        cdef Matrix matrix = source.by_columns() if n_rows is None else None
        cdef Matrix sparse = matrix if n_rows is None and matrix.is_sparse and not plain else None
        self.n_rows = self.layout.n_rows = matrix.view.n_rows if n_rows is None else n_rows
        self.n_features = self.layout.n_features = len(category_counts)
        self.most_levels = category_counts.max()
        self.memory.append(edges)
        self.joins_clusters = plain
        self.is_in_memory = n_rows is None and not plain
        describe_features(self, sparse, edges, edge_starts, has_missing, category_counts)
        if is_rare is not None and is_rare.any():
            mark_rare_levels(self, is_rare, category_counts.sum())
        allocate_columns(self, zeros)
        if sparse is not None:
            self.memory.append(sparse.buffers[:2])
            self.layout.entry_starts = sparse.view.starts
            self.layout.entry_rows = sparse.view.indices
            self.layout.entry_bins = <uint16_t*> self.allocate(2 * len(sparse.source.data))
        fill(self, [matrix] if n_rows is None else source, &team)
        if not plain:
            bundle_columns(self)
        self.n_values = self.n_rows * self.n_columns
        if sparse is not None:
            group_sparse_features(self, &team)
        number_root_sums(&self.layout)

    @property
    def n_columns(self):
        """The number of code columns, after bundling."""
        cdef const CodeColumn* columns = self.layout.columns
        return sum([columns[i].first_member >= 0 for i in range(self.layout.n_columns)])

    cdef void prepare_for_few_rows(self, int threads) except *:
        cdef BinnedLayout copied = self.layout
        cdef CodeColumn* column
        cdef Team team = make_team(threads)
        cdef Py_ssize_t number
        if copied.row_codes != NULL or not self.is_in_memory:
            return
        copied.row_bytes = 0
        for number in range(copied.n_columns):
            column = copied.columns + number
            column.place_in_row = copied.row_bytes
            copied.row_bytes += column.first_member >= 0 and not column.two_byte
        if copied.row_bytes < ROW_COLUMNS or copied.row_bytes * self.n_rows < CACHED_CODES:
            return
        copied.row_codes = <uint8_t*> self.allocate(copied.row_bytes * self.n_rows, np.empty)
        with nogil:
            run_tasks(&team, copy_by_rows, &copied, count_tiles(self.n_rows, BLOCK_ROWS))
        raise_failure(&team)
        # Other fits may be reading the layout, so they see the copy only once it is whole.
        self.layout.row_bytes = copied.row_bytes
        self.layout.row_codes = copied.row_codes

    cdef bint shares_roots(self, Py_ssize_t count, int threads) noexcept nogil:
        return self.is_in_memory and suits_shared_roots(&self.layout, count, threads)

    cdef bint sum_roots(
        self, PreparedTree* trees, Py_ssize_t count, SharedRoots* memory
    ) noexcept nogil:
        return build_roots(&self.layout, trees, count, memory)

    cdef Finder make_finder(self, size_t histogram_bytes):
        return make_histogram_finder(self, &self.layout, histogram_bytes)


cdef int32_t estimate_scan(const BinnedLayout* layout, const CodeColumn* column) noexcept:
    cdef int32_t bins = column.n_codes, member = column.first_member
    while member >= 0:
        bins += FEATURE_SCAN_BINS
        if layout.features[member].categorical:
            bins += CATEGORY_SCAN_BINS * min(layout.features[member].n_bins, SORTED_CATEGORIES)
        member = layout.features[member].next_member
    return bins


cdef void number_root_sums(BinnedLayout* layout) noexcept:
    cdef Py_ssize_t number
    for number in range(layout.n_columns):
        layout.columns[number].first_code = layout.n_root_sums
        if layout.columns[number].first_member >= 0:
            layout.n_root_sums += layout.columns[number].n_codes
        layout.columns[number].scan_bins = estimate_scan(layout, layout.columns + number)
    for number in range(layout.n_groups):
        layout.groups[number].first_sum = layout.n_root_sums
        layout.n_root_sums += layout.groups[number].n_sums


cdef void copy_by_rows(void* context, Py_ssize_t block, int thread) noexcept nogil:
    cdef const BinnedLayout* layout = <const BinnedLayout*> context
    cdef Py_ssize_t number, row, start = block * BLOCK_ROWS, row_bytes = layout.row_bytes
    cdef const uint8_t* source
    cdef uint8_t* target
    for number in range(layout.n_columns):
        if layout.columns[number].first_member >= 0 and not layout.columns[number].two_byte:
            source = layout.columns[number].codes
            target = layout.row_codes + layout.columns[number].place_in_row
            for row in range(start, min(start + BLOCK_ROWS, layout.n_rows)):
                target[row * row_bytes] = source[row]


cdef void describe_features(
    BinnedBlocks blocks, Matrix matrix, edges, edge_starts, has_missing, category_counts
):
    """Decide how each feature is stored. `matrix` is None unless it is to stay sparse."""
    cdef BinnedLayout* layout = &blocks.layout
    cdef Py_ssize_t number, stored, count = layout.n_features
    cdef const int64_t* starts = as_int64s(edge_starts, count + 1)
    cdef const double* values = as_doubles(edges, starts[count])
    cdef const uint8_t* missing = as_bools(has_missing, count)
    cdef const int32_t* levels = as_int32s(category_counts, count)
    cdef bint sparse = matrix is not None
    cdef BinnedFeature* feature
    layout.features = <BinnedFeature*> blocks.allocate(count * sizeof(BinnedFeature))
    layout.stored_features = <int32_t*> blocks.allocate(count * sizeof(int32_t))
    for number in range(count):
        feature = layout.features + number
        feature.edges = values + starts[number]
        feature.categorical = levels[number] > 0
        feature.n_bins = levels[number] or starts[number + 1] - starts[number] + 1
        feature.common_levels = levels[number]
        feature.n_codes = feature.n_bins + missing[number]
        feature.next_member = -1
        if feature.n_bins >= MOST_CODES:
            raise ValueError(f"feature {number} has {MOST_CODES} bins or more")
        layout.most_bins = max(layout.most_bins, feature.n_bins)
        stored = layout.n_rows
        if sparse:
            stored = matrix.view.starts[number + 1] - matrix.view.starts[number]
        if feature.n_codes == 1 or (sparse and stored == 0):
            feature.column = CONSTANT
            continue
        feature.rank = layout.n_stored
        layout.stored_features[feature.rank] = number
        layout.n_stored += 1
        if stored * DENSE_SHARE < layout.n_rows and not feature.categorical:
            feature.column = SPARSE
        else:
            feature.column = layout.n_columns
            if feature.n_bins >= ALIGNED_BINS:
                layout.n_dense_bins = count_tiles(layout.n_dense_bins, LINE_BINS) * LINE_BINS
            feature.first_bin = layout.n_dense_bins
            layout.n_columns += 1
            layout.n_dense_bins += feature.n_bins


cdef void mark_rare_levels(BinnedBlocks blocks, is_rare, Py_ssize_t n_levels):
    cdef const uint8_t* marks = as_bools(is_rare, n_levels)
    cdef BinnedFeature* feature
    cdef Py_ssize_t number, level
    blocks.memory.append(is_rare)
    for number in range(blocks.layout.n_features):
        feature = blocks.layout.features + number
        if feature.categorical:
            feature.is_rare = marks
            for level in range(feature.n_bins):
                feature.common_levels -= marks[level]
            marks += feature.n_bins


cdef void allocate_columns(BinnedBlocks blocks, zeros):
    cdef BinnedLayout* layout = &blocks.layout
    cdef Py_ssize_t number, units = 0
    cdef Py_ssize_t stride = (layout.n_rows + 255) // 256 * 256 + COLUMN_PADDING
    cdef const BinnedFeature* feature
    cdef uint8_t* codes
    layout.columns = <CodeColumn*> blocks.allocate(layout.n_columns * sizeof(CodeColumn))
    for number in range(layout.n_features):
        feature = layout.features + number
        if feature.column >= 0:
            layout.columns[feature.column] = CodeColumn(
                NULL, feature.n_codes, number, 0, 0, 0, feature.n_codes > BYTE_CODES
            )
            units += 1 + layout.columns[feature.column].two_byte
    codes = <uint8_t*> blocks.allocate(units * stride, zeros)
    for number in range(layout.n_columns):
        layout.columns[number].codes = codes
        codes += stride * (1 + layout.columns[number].two_byte)


cdef void fill(BinnedBlocks blocks, batches, Team* team):
    """Bin each batch through a window: a layout whose columns begin at the batch's first row."""
    cdef BinnedLayout window = blocks.layout
    cdef Py_ssize_t number, first_row = 0
    cdef Matrix batch
    window.columns = <CodeColumn*> blocks.allocate(window.n_columns * sizeof(CodeColumn))
    for given in batches:
        batch = given.by_columns()
        window.n_rows = batch.view.n_rows
        if batch.view.n_features != window.n_features or first_row + window.n_rows > blocks.n_rows:
            raise ValueError("a batch does not fit the blocks")
        for number in range(window.n_columns):
            window.columns[number] = blocks.layout.columns[number]
            window.columns[number].codes += first_row * (1 + window.columns[number].two_byte)
        bin_matrix(&window, &batch.view, team)
        first_row += window.n_rows
    if first_row < blocks.n_rows:
        raise ValueError("the batches do not fill the blocks")


cdef int group_sparse_features(BinnedBlocks blocks, Team* team) except -1:
    """Cut the sparse features into groups of about equal size, and list their entries by row."""
    cdef BinnedLayout* layout = &blocks.layout
    cdef int32_t* members = <int32_t*> blocks.allocate(layout.n_features * 4)
    cdef Py_ssize_t i, number, count = 0, entries = 0, seen = 0, before = 0, groups
    cdef SparseGroup* group = NULL
    cdef BinnedFeature* feature
    for number in range(layout.n_features):
        if layout.features[number].column == SPARSE:
            members[count] = number
            count += 1
            entries += layout.entry_starts[number + 1] - layout.entry_starts[number]
    blocks.n_values += entries
    groups = (entries + FEATURE_ENTRIES * count) // (GROUP_ROW_ENTRIES * layout.n_rows)
    groups = max(1, min(team.threads, groups))
    layout.groups = <SparseGroup*> blocks.allocate(
        (groups + 2 * entries // GROUP_BINS + 1) * sizeof(SparseGroup)
    )
    for i in range(count):
        if group == NULL:
            group = layout.groups + layout.n_groups
            group.features = members + i
            layout.n_groups += 1
        feature = layout.features + members[i]
        feature.first_bin = group.n_sums
        group.n_features += 1
        group.n_sums += feature.n_codes - 1
        group.n_bins += feature.n_bins
        seen += layout.entry_starts[members[i] + 1] - layout.entry_starts[members[i]]
        full = seen * groups >= entries * layout.n_groups or group.n_sums > GROUP_BINS
        if full or i == count - 1:
            group.row_starts = <int64_t*> blocks.allocate((layout.n_rows + 2) * 8)
            # The sums of short rows read a cache line past a row's start.
            group.positions = <uint32_t*> blocks.allocate((seen - before + 16) * 4)
            group.has_short_rows = seen - before < SHORT_ROW * layout.n_rows
            before = seen
            group = NULL
    cdef TransposeJob job = TransposeJob(layout, team)
    with nogil:
        run_tasks(team, transpose_group, &job, layout.n_groups)
    return raise_failure(team)


cdef void transpose_group(void* context, Py_ssize_t index, int thread) noexcept nogil:
    """List, row by row, the histogram positions of a group's entries outside the default bins."""
    cdef const TransposeJob* job = <const TransposeJob*> context
    cdef const BinnedLayout* layout = job.layout
    cdef const SparseGroup* group = layout.groups + index
    # Shifted by one, each row's cursor ends up as the next row's start.
    cdef int64_t* cursors = group.row_starts + 1
    cdef uint32_t* positions = group.positions
    cdef const BinnedFeature* feature
    cdef Py_ssize_t i, entry, row, number, code
    for i in range(group.n_features):
        number = group.features[i]
        code = layout.features[number].default_bin
        for entry in range(layout.entry_starts[number], layout.entry_starts[number + 1]):
            cursors[layout.entry_rows[entry] + 1] += layout.entry_bins[entry] != code
            if entry % POLL_ENTRIES == 0 and not keep_going(job.team, thread):
                return
    for row in range(layout.n_rows):
        cursors[row + 1] += cursors[row]
    for i in range(group.n_features):
        number = group.features[i]
        feature = layout.features + number
        for entry in range(layout.entry_starts[number], layout.entry_starts[number + 1]):
            code = layout.entry_bins[entry]
            if code != feature.default_bin:
                row = layout.entry_rows[entry]
                positions[cursors[row]] = feature.first_bin + code - (code > feature.default_bin)
                cursors[row] += 1
            if entry % POLL_ENTRIES == 0 and not keep_going(job.team, thread):
                return


# The pairs of codes that occur in two columns. A pair's index is its code in the bundle.
cdef struct CodePairs:
    int count
    uint8_t first[BYTE_CODES]
    uint8_t second[BYTE_CODES]


cdef bint number_pairs(
    const uint8_t* first, const uint8_t* second, Py_ssize_t n_rows, uint8_t* joint, CodePairs* pairs
) noexcept nogil:
    """Number the pairs of codes as they appear, and tell whether a byte holds them all."""
    cdef int16_t numbers[MEMBER_CODES * BYTE_CODES]
    cdef Py_ssize_t row, pair
    memset(numbers, UNSEEN, sizeof(numbers))
    pairs.count = 0
    for row in range(n_rows):
        pair = second[row] * BYTE_CODES + first[row]
        if numbers[pair] == UNSEEN:
            if pairs.count == BYTE_CODES:
                return False
            numbers[pair] = pairs.count
            pairs.first[pairs.count] = first[row]
            pairs.second[pairs.count] = second[row]
            pairs.count += 1
        joint[row] = <uint8_t> numbers[pair]
    return True


cdef void choose_default(BinnedFeature* feature, BundleDecoder* decoder, int n_codes) noexcept:
    """Make the bin that most codes stand for the default, whose sums are found by subtraction."""
    cdef int uses[MEMBER_CODES]
    cdef int code
    memset(uses, 0, sizeof(uses))
    feature.default_bin = 0
    for code in range(n_codes):
        uses[decoder.bins[code]] += 1
        if uses[decoder.bins[code]] > uses[feature.default_bin]:
            feature.default_bin = decoder.bins[code]
    decoder.n_rare = 0
    for code in range(n_codes):
        if decoder.bins[code] != feature.default_bin:
            decoder.rare_codes[decoder.n_rare] = code
            decoder.n_rare += 1


cdef void add_to_bundle(
    BinnedLayout* layout, int32_t host, int32_t number, BundleDecoder* decoders,
    const CodePairs* pairs,
) noexcept:
    """Move a feature into column `host`. `decoders` points at its decoder, after the others'."""
    cdef CodeColumn* column = layout.columns + host
    cdef BinnedFeature* feature = layout.features + number
    cdef BundleDecoder* decoder = decoders
    cdef uint8_t old[BYTE_CODES]
    cdef int32_t code, member = column.first_member
    layout.columns[feature.column].first_member = -1
    feature.column = host
    feature.next_member = member
    feature.decoder = decoder
    memcpy(decoder.bins, pairs.second, pairs.count)
    choose_default(feature, decoder, pairs.count)
    column.first_member = number
    column.n_codes = pairs.count
    while member >= 0:
        feature = layout.features + member
        decoder -= 1
        memcpy(old, decoder.bins, BYTE_CODES)
        for code in range(pairs.count):
            decoder.bins[code] = old[pairs.first[code]] if feature.decoder else pairs.first[code]
        feature.decoder = decoder
        choose_default(feature, decoder, pairs.count)
        member = feature.next_member


cdef void bundle_columns(BinnedBlocks blocks):
    """Greedily add each small feature to the latest bundle, or start a new bundle with it."""
    cdef BinnedLayout* layout = &blocks.layout
    cdef Py_ssize_t number, place, n_rows = layout.n_rows
    if n_rows < BUNDLE_ROWS:
        return
    # The smallest first; the sort is stable, so the columns of a one-hot group stay together.
    small = sorted(
        [
            (layout.features[number].n_bins, number)
            for number in range(layout.n_features)
            if layout.features[number].column >= 0
            and layout.features[number].n_codes <= MEMBER_CODES
        ]
    )
    decoders = <BundleDecoder*> blocks.allocate(len(small) * sizeof(BundleDecoder))
    scratch = np.empty(n_rows, np.uint8)
    cdef uint8_t* joint = <uint8_t*> address(scratch, cnp.NPY_UINT8, n_rows)
    cdef int32_t column, host = -1
    cdef CodePairs pairs
    cdef bint fits
    for place, (_, number) in enumerate(small):
        column = layout.features[number].column
        with nogil:
            fits = host >= 0 and number_pairs(
                layout.columns[host].codes, layout.columns[column].codes, n_rows, joint, &pairs
            )
        if fits:
            memcpy(layout.columns[host].codes, joint, n_rows)
            add_to_bundle(layout, host, number, decoders + place, &pairs)
        else:
            host = column
        PyErr_CheckSignals()
