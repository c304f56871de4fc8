# build: per SIMD level
"""Interventional SHAP values and interaction values of trees. `interventional.pxd` has the method.

A task takes up to 64 rows through each block of the background and each tree in order, so the sums
do not depend on the threads.
"""

cimport numpy as cnp
from libc.stdint cimport int32_t, uint64_t

from boostcore.engine.base.matrix cimport Matrix, MatrixView
from boostcore.engine.base.node cimport Node
from boostcore.engine.predict.derived_features cimport KEY_COLUMNS, DerivedFeatures, DerivedView
from boostcore.engine.predict.packed_nodes cimport PackedNodes, allocate
from boostcore.engine.runtime.buffers cimport release
from boostcore.engine.runtime.pointers cimport address, as_doubles
from boostcore.engine.runtime.threads cimport (
    Team, count_tiles, keep_going, make_team, raise_failure, run_tasks,
)
from boostcore.engine.shap.credit cimport BYTE_VALUES, MARGIN, Credits, tabulate_bytes
from boostcore.engine.shap.hybrids cimport (
    COLUMN, PAIR, TABLE, WORD_ROWS, FeatureSource, Hybrids, TestedFeature, count_mixed, mix_lane,
    read_rows,
)
from boostcore.engine.shap.interventional cimport HybridWalk, PendingNode, walk_tree
from boostcore.engine.shap.states cimport GROUP_SIZE

import numpy as np

cnp.import_array()

cdef enum:
    MAX_MIXED_BYTES = 8 << 20  # for one thread, unless a single row needs more
    WORK_PER_THREAD = 50000  # rows times nodes times blocks: enough to pay for waking a thread

BYTE_BITS = (np.arange(BYTE_VALUES)[:, None] >> np.arange(GROUP_SIZE) & 1).astype(np.float64)


# One call of `BackgroundExplainer.explain`.
cdef struct BackgroundJob:
    const MatrixView* matrix
    const MatrixView* background
    const double* weights  # of the background's rows, or NULL
    HybridWalk* walks  # by thread
    Py_ssize_t lanes  # the explained rows in a task
    Py_ssize_t row_size  # the number of results for one row
    double* results


cdef void halve_pairs(const HybridWalk* walk, double* results) noexcept nogil:
    """Give each column half of each of its pairs, and the rest of its value on the diagonal."""
    cdef Py_ssize_t n_outputs = walk.credits.n_outputs, line = walk.credits.n_columns * n_outputs
    cdef Py_ssize_t first, second, one, other, output
    cdef double* entries
    cdef double half
    for first in range(walk.hybrids.n_read):
        for second in range(first):
            one, other = walk.hybrids.sources[first].number, walk.hybrids.sources[second].number
            for output in range(n_outputs):
                entries = results + output
                half = entries[one * line + other * n_outputs] / 2
                half += entries[other * line + one * n_outputs] / 2
                entries[one * line + other * n_outputs] = half
                entries[other * line + one * n_outputs] = half
                entries[one * (line + n_outputs)] -= half
                entries[other * (line + n_outputs)] -= half


cdef void explain_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef const BackgroundJob* job = <const BackgroundJob*> context
    cdef HybridWalk* walk = job.walks + thread
    cdef Hybrids* hybrids = &walk.hybrids
    cdef Py_ssize_t start = task * job.lanes, block, first, lane, tree
    hybrids.n_lanes = walk.credits.n_lanes = min(job.lanes, job.matrix.n_rows - start)
    walk.credits.results = job.results + start * job.row_size
    read_rows(hybrids, job.matrix, start, hybrids.n_lanes, hybrids.explained)
    for block in range(count_tiles(job.background.n_rows, WORD_ROWS)):
        first = block * WORD_ROWS
        hybrids.n_background = min(<Py_ssize_t> WORD_ROWS, job.background.n_rows - first)
        read_rows(hybrids, job.background, first, hybrids.n_background, hybrids.background)
        if job.weights != NULL:
            tabulate_bytes(&walk.credits, job.weights + first, hybrids.n_background)
        for lane in range(hybrids.n_lanes):
            mix_lane(hybrids, lane)
        for tree in range(walk.packed.n_trees):
            if not walk_tree(walk, tree):
                return
    for lane in range(hybrids.n_lanes if walk.credits.pairs else 0):
        if keep_going(walk.team, thread):
            halve_pairs(walk, walk.credits.results + lane * job.row_size)


cdef double* tabulate_shapley_weights(Py_ssize_t most, list buffers) except NULL:
    """Tabulate W(p, q) = p! q! / (p + q + 1)! for p + q up to `most`."""
    cdef Py_ssize_t stride = MARGIN + most + 1, p, q
    cdef double* table = <double*> allocate(buffers, stride * stride, sizeof(double))
    cdef double* line
    for p in range(most + 1):
        line = table + (MARGIN + p) * stride + MARGIN
        line[0] = 1.0 / (p + 1)
        for q in range(1, most + 1 - p):
            line[q] = line[q - 1] * q / (p + q + 1)
    return table


cdef tuple source_of(const DerivedView* derived, Py_ssize_t n_columns, Py_ssize_t feature):
    """Return a feature's source as its origin, number and columns, and its place in the source."""
    cdef Py_ssize_t i, number = feature - n_columns
    if number < 0:
        return (COLUMN, feature, (feature,)), 0
    if number < derived.n_pairs:
        return (PAIR, number, (derived.pairs[3 * number + 1], derived.pairs[3 * number + 2])), 0
    table, place = divmod(number - derived.n_pairs, derived.width)
    keyed = [derived.columns[KEY_COLUMNS * <Py_ssize_t> table + i] for i in range(KEY_COLUMNS)]
    return (TABLE, table, tuple([column for column in keyed if column >= 0])), place


cdef class BackgroundExplainer:
    """Trees made ready to compare rows with a background. Any number of threads may share it.

    Parameters
    ----------
    trees, n_outputs, category_counts
        As for `Predictor`. The counts are those of the columns and then of any derived features.
    derived : DerivedFeatures or None
    owners : sequence of int
        The last columns were extracted from these.
    """

    cdef PackedNodes packed
    cdef DerivedFeatures derived
    cdef list buffers
    cdef HybridWalk template  # each thread starts from a copy
    cdef Py_ssize_t n_columns, n_vectors, n_mixed, max_players

    def __cinit__(
        self,
        trees not None,
        Py_ssize_t n_outputs,
        category_counts,
        DerivedFeatures derived,
        owners=(),
    ):
        self.packed = PackedNodes(trees, n_outputs, category_counts)
        self.derived, self.buffers = derived, []
        cdef HybridWalk* walk = &self.template
        cdef Credits* credits = &walk.credits
        cdef Py_ssize_t i, columns_per_split = 1
        credits.n_columns = len(category_counts)
        if derived is not None:
            walk.hybrids.derived, columns_per_split = &derived.view, KEY_COLUMNS
            credits.n_columns -= derived.view.n_pairs + derived.view.n_tables * derived.view.width
            if credits.n_columns != derived.n_columns:
                raise ValueError("the counts do not suit the derived features")
        self.n_columns = credits.n_columns
        credits.n_columns -= len(owners)
        if not all([0 <= owner < credits.n_columns for owner in owners]):
            raise ValueError("a column was extracted from an unknown one")
        walk.packed = &self.packed.view
        walk.nodes = <const Node*> address(trees.nodes, cnp.NPY_VOID, len(trees.nodes))
        for i in range(WORD_ROWS):
            walk.bits[i] = <uint64_t> 1 << i
        self.list_sources(dict(enumerate(owners, credits.n_columns)))
        self.max_players = min(walk.hybrids.n_read, walk.packed.max_depth * columns_per_split)
        credits.n_outputs, credits.leaf_width = n_outputs, walk.packed.leaf_width
        credits.shapley_weights = tabulate_shapley_weights(self.max_players, self.buffers)
        credits.weights_stride = MARGIN + self.max_players + 1
        credits.byte_bits = as_doubles(BYTE_BITS, BYTE_BITS.size)

    cdef int list_sources(self, dict owners) except -1:
        """Describe the columns, pairs and tables that the splits read."""
        cdef HybridWalk* walk = &self.template
        cdef const DerivedView* derived = walk.hybrids.derived
        cdef Py_ssize_t i
        tested = [
            source_of(derived, self.n_columns, walk.packed.features[i].index)
            for i in range(walk.packed.n_used)
        ]
        used = {column for (_, _, columns), _ in tested for column in columns}
        players = {owners.get(column, column) for column in used}
        read = {(COLUMN, column, (column,)) for column in used | players}
        numbers = {source: i for i, source in enumerate(sorted(read | {it for it, _ in tested}))}
        cdef FeatureSource* listed
        listed = <FeatureSource*> allocate(self.buffers, len(numbers), sizeof(FeatureSource))
        walk.hybrids.sources, walk.hybrids.n_sources = listed, len(numbers)
        for origin, number, columns in numbers:
            listed.origin, listed.number, listed.n_columns = origin, number, len(columns)
            listed.width = derived.width if origin == TABLE else 1
            for i, column in enumerate(columns):
                listed.columns[i] = numbers[COLUMN, column, (column,)]
            column = owners.get(columns[0], columns[0])
            listed.player = numbers[COLUMN, column, (column,)]
            listed.first_vector, listed.first_mixed = self.n_vectors, self.n_mixed
            self.n_vectors += listed.width
            self.n_mixed += listed.width * count_mixed(listed)
            listed += 1
        walk.features = <TestedFeature*> allocate(self.buffers, len(tested), sizeof(TestedFeature))
        for i, (source, place) in enumerate(tested):
            walk.features[i] = TestedFeature(&walk.hybrids.sources[numbers[source]], place)
        walk.hybrids.n_read = len(players)
        return 0

    cdef int prepare_walk(self, BackgroundJob* job, HybridWalk* walk, list buffers) except -1:
        cdef Py_ssize_t vector_bytes = WORD_ROWS * sizeof(double), n_players = self.max_players + 1
        cdef Credits* credits = &walk.credits
        walk.hybrids.explained = <double*> allocate(buffers, self.n_vectors, vector_bytes)
        walk.hybrids.background = <double*> allocate(buffers, self.n_vectors, vector_bytes)
        walk.hybrids.mixed = <double*> allocate(buffers, self.n_mixed * job.lanes, vector_bytes)
        walk.players = <int32_t*> allocate(buffers, walk.hybrids.n_read, sizeof(int32_t))
        walk.player_sources = <Py_ssize_t*> allocate(buffers, n_players, sizeof(Py_ssize_t))
        walk.pending = <PendingNode*> allocate(buffers, walk.packed.max_depth, sizeof(PendingNode))
        credits.player_columns = <Py_ssize_t*> allocate(buffers, n_players, sizeof(Py_ssize_t))
        credits.members = <Py_ssize_t*> allocate(buffers, n_players, sizeof(Py_ssize_t))
        cdef Py_ssize_t padded = count_tiles(n_players, GROUP_SIZE) * GROUP_SIZE
        credits.sums = <double*> allocate(buffers, padded * credits.leaf_width, vector_bytes)
        if job.weights != NULL:
            credits.byte_weights = <double*> allocate(buffers, BYTE_VALUES, WORD_ROWS)
        return 0

    def explain(
        self, Matrix matrix not None, Matrix background not None, shares, bint pairs, int threads
    ):
        """Return rows by columns by outputs, with the columns twice for `pairs`.

        `shares` holds the weights of the background's rows, which add up to 1, or is None.
        """
        cdef Py_ssize_t n_columns = self.template.credits.n_columns, thread
        cdef Py_ssize_t n_rows = matrix.view.n_rows, n_background = background.view.n_rows
        if not matrix.view.n_features == background.view.n_features == self.n_columns:
            raise ValueError(f"the trees need {self.n_columns} columns")
        if n_rows == 0 or n_background == 0:
            raise ValueError("SHAP values need a row to explain and a row to compare it with")
        matrix, background = matrix.by_columns(), background.by_columns()
        results = np.zeros((n_rows, *[n_columns] * (1 + pairs), self.template.credits.n_outputs))
        cdef BackgroundJob job
        job.matrix, job.background = &matrix.view, &background.view
        job.weights = as_doubles(shares, n_background)
        job.results = as_doubles(results, results.size)
        job.row_size = results.size // n_rows

        cdef double n_nodes = self.packed.view.roots[self.packed.view.n_trees]
        cdef double work = n_rows * n_nodes * count_tiles(n_background, WORD_ROWS)
        cdef Team team = make_team(<int> min(threads, n_rows, 1 + work / WORK_PER_THREAD))
        cdef Py_ssize_t lane_bytes = max(self.n_mixed, 1) * WORD_ROWS * sizeof(double)
        job.lanes = max(min(<Py_ssize_t> WORD_ROWS, MAX_MIXED_BYTES // lane_bytes), 1)
        # Every thread gets the same number of tasks, and all tasks are of about one size.
        cdef Py_ssize_t tasks_each = count_tiles(n_rows, job.lanes * team.threads)
        job.lanes = count_tiles(n_rows, tasks_each * team.threads)
        cdef list buffers = []
        cdef HybridWalk* walk
        job.walks = <HybridWalk*> allocate(buffers, team.threads, sizeof(HybridWalk))
        for thread in range(team.threads):
            walk = job.walks + thread
            walk[0] = self.template
            walk.team, walk.thread, walk.credits.pairs = &team, thread, pairs
            walk.credits.share = 1.0 / n_background if shares is None else 1.0
            self.prepare_walk(&job, walk, buffers)
        with nogil:
            run_tasks(&team, explain_task, &job, count_tiles(n_rows, job.lanes))
        for thread in range(team.threads):
            walk = job.walks + thread
            release(&walk.stack)
            release(&walk.states.buffer)
            release(&walk.left.buffer)
            release(&walk.right.buffer)
            release(&walk.filters.buffer)
        raise_failure(&team)
        return results
