# build: per SIMD level
"""Interventional SHAP values and interaction values of trees. `walk.pxd` has the method.

A task takes up to 64 rows through each block of the background and each tree in order, so the sums
do not depend on the threads.
"""

cimport numpy as cnp
from libc.stdint cimport int32_t, uint64_t

from boostcore.engine.base.matrix cimport Matrix, MatrixView
from boostcore.engine.base.node cimport Node
from boostcore.engine.predict.derived_features cimport KEY_COLUMNS, DerivedFeatures, Recipes
from boostcore.engine.predict.packed_nodes cimport StepTable, Steps, allocate
from boostcore.engine.runtime.buffers cimport release
from boostcore.engine.runtime.pointers cimport address
from boostcore.engine.runtime.threads cimport (
    Team,
    count_tiles,
    keep_going,
    make_team,
    raise_failure,
    run_tasks,
)
from boostcore.engine.shap.credit cimport BYTE_VALUES, MARGIN, Credits, weigh_bytes
from boostcore.engine.shap.hybrids cimport (
    COLUMN,
    PAIR,
    RUN,
    TABLE,
    Feature,
    Hybrids,
    Unit,
    count_mixed,
    mix_lane,
    read_rows,
)
from boostcore.engine.shap.states cimport GROUP_SLOTS
from boostcore.engine.shap.walk cimport Pending, Walk, walk_tree

import numpy as np

cnp.import_array()

cdef enum:
    MOST_MIXED_BYTES = 8 << 20  # for one thread, unless a single row needs more
    WORK_PER_THREAD = 50000  # rows times nodes times blocks: enough to pay for waking a thread

BYTE_BITS = (np.arange(BYTE_VALUES)[:, None] >> np.arange(GROUP_SLOTS) & 1).astype(np.float64)


cdef struct Job:
    const MatrixView* matrix
    const MatrixView* background
    const double* weights  # of the background's rows, or NULL
    Walk* walks  # by thread
    Py_ssize_t lanes
    Py_ssize_t n_read  # columns, which are the first units
    Py_ssize_t row_size  # of the results
    double* results


cdef void halve_pairs(const Job* job, const Walk* walk, double* results) noexcept nogil:
    """Give each column half of each of its pairs, and the rest of its value on the diagonal."""
    cdef Py_ssize_t n_outputs = walk.credits.n_outputs, line = walk.credits.n_columns * n_outputs
    cdef Py_ssize_t first, second, one, other, output
    cdef double* entries
    cdef double half
    for first in range(job.n_read):
        for second in range(first):
            one, other = walk.hybrids.units[first].number, walk.hybrids.units[second].number
            for output in range(n_outputs):
                entries = results + output
                half = entries[one * line + other * n_outputs] / 2
                half += entries[other * line + one * n_outputs] / 2
                entries[one * line + other * n_outputs] = half
                entries[other * line + one * n_outputs] = half
                entries[one * (line + n_outputs)] -= half
                entries[other * (line + n_outputs)] -= half


cdef void explain_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef const Job* job = <const Job*> context
    cdef Walk* walk = job.walks + thread
    cdef Hybrids* hybrids = &walk.hybrids
    cdef Py_ssize_t start = task * job.lanes, block, lane, tree
    hybrids.n_lanes = walk.credits.n_lanes = min(job.lanes, job.matrix.n_rows - start)
    walk.credits.results = job.results + start * job.row_size
    read_rows(hybrids, job.matrix, start, hybrids.n_lanes, hybrids.explained)
    for block in range(count_tiles(job.background.n_rows, RUN)):
        hybrids.n_background = min(<Py_ssize_t> RUN, job.background.n_rows - block * RUN)
        read_rows(hybrids, job.background, block * RUN, hybrids.n_background, hybrids.background)
        if job.weights != NULL:
            weigh_bytes(&walk.credits, job.weights + block * RUN, hybrids.n_background)
        for lane in range(hybrids.n_lanes):
            mix_lane(hybrids, lane)
        for tree in range(walk.steps.n_trees):
            if not walk_tree(walk, tree):
                return
    for lane in range(hybrids.n_lanes if walk.credits.pairs else 0):
        if keep_going(walk.team, thread):
            halve_pairs(job, walk, walk.credits.results + lane * job.row_size)


cdef double* table_shapley_weights(Py_ssize_t most, list buffers) except NULL:
    """Table W(p, q) = p! q! / (p + q + 1)! for p + q up to `most`."""
    cdef Py_ssize_t stride = MARGIN + most + 1, p, q
    cdef double* table = <double*> allocate(buffers, stride * stride, sizeof(double))
    cdef double* line
    for p in range(most + 1):
        line = table + (MARGIN + p) * stride + MARGIN
        line[0] = 1.0 / (p + 1)
        for q in range(1, most + 1 - p):
            line[q] = line[q - 1] * q / (p + q + 1)
    return table


cdef tuple recipe_of(const Recipes* recipes, Py_ssize_t n_columns, Py_ssize_t feature):
    """Return a feature's unit as its origin, number and columns, and its place in that unit."""
    cdef Py_ssize_t i, number = feature - n_columns
    if number < 0:
        return (COLUMN, feature, (feature,)), 0
    if number < recipes.n_pairs:
        return (PAIR, number, (recipes.pairs[3 * number + 1], recipes.pairs[3 * number + 2])), 0
    table, place = divmod(number - recipes.n_pairs, recipes.width)
    keyed = [recipes.columns[KEY_COLUMNS * <Py_ssize_t> table + i] for i in range(KEY_COLUMNS)]
    return (TABLE, table, tuple([column for column in keyed if column >= 0])), place


cdef class BackgroundExplainer:
    """Trees made ready to compare rows with a background. Any number of threads may share it.

    Parameters
    ----------
    trees, n_outputs, category_counts
        As for `Predictor`. The counts are those of the columns and then of any derived features.
    deriver : DerivedFeatures or None
    """

    cdef Steps steps
    cdef DerivedFeatures deriver
    cdef list buffers
    cdef Walk template
    cdef Py_ssize_t n_read, n_runs, n_mixed_runs, most_depth, most_slots

    def __cinit__(
        self, trees not None, Py_ssize_t n_outputs, category_counts not None, DerivedFeatures deriver
    ):
        self.steps, self.deriver, self.buffers = Steps(trees, category_counts), deriver, []
        cdef const StepTable* steps = &self.steps.table
        cdef Walk* walk = &self.template
        cdef Credits* credits = &walk.credits
        cdef const Recipes* recipes
        cdef Py_ssize_t i
        for i in range(steps.n_trees):
            if not 0 <= steps.outputs[i] <= n_outputs - steps.leaf_width:
                raise ValueError(f"tree {i} does not fit in {n_outputs} outputs")
            self.most_depth = max(self.most_depth, steps.depths[i])
        credits.n_columns = len(category_counts)
        if deriver is not None:
            recipes = walk.hybrids.recipes = &deriver.recipes
            credits.n_columns -= recipes.n_pairs + recipes.n_tables * recipes.width
            if credits.n_columns != deriver.n_columns:
                raise ValueError("the counts do not suit the derived features")
        walk.steps = steps
        walk.nodes = <const Node*> address(trees.nodes, cnp.NPY_VOID, len(trees.nodes))
        for i in range(RUN):
            walk.bits[i] = <uint64_t> 1 << i
        self.list_units()
        self.most_slots = min(
            self.n_read, self.most_depth * (1 if deriver is None else <int> KEY_COLUMNS)
        )
        credits.n_outputs, credits.leaf_width = n_outputs, steps.leaf_width
        credits.shapley_weights = table_shapley_weights(self.most_slots, self.buffers)
        credits.weights_stride = MARGIN + self.most_slots + 1
        credits.byte_bits = <const double*> address(BYTE_BITS, cnp.NPY_FLOAT64, BYTE_BITS.size)

    cdef int list_units(self) except -1:
        """Describe the columns, pairs and tables that the splits read."""
        cdef Walk* walk = &self.template
        cdef const Recipes* recipes = walk.hybrids.recipes
        cdef Py_ssize_t i
        tested = [
            recipe_of(recipes, walk.credits.n_columns, walk.steps.sources[i].feature)
            for i in range(walk.steps.n_sources)
        ]
        read = {(COLUMN, column, (column,)) for (_, _, columns), _ in tested for column in columns}
        numbers = {unit: i for i, unit in enumerate(sorted(read | {it for it, _ in tested}))}
        cdef Unit* units = <Unit*> allocate(self.buffers, len(numbers), sizeof(Unit))
        cdef Unit* listed = units
        for origin, number, columns in numbers:
            listed.origin, listed.number, listed.n_columns = origin, number, len(columns)
            listed.width = recipes.width if origin == TABLE else 1
            for i, column in enumerate(columns):
                listed.columns[i] = numbers[COLUMN, column, (column,)]
            listed.first_run, listed.first_mixed_run = self.n_runs, self.n_mixed_runs
            self.n_runs += listed.width
            self.n_mixed_runs += listed.width * count_mixed(listed)
            listed += 1
        cdef Feature* features = <Feature*> allocate(self.buffers, len(tested), sizeof(Feature))
        for i, (unit, place) in enumerate(tested):
            features[i] = Feature(units + <Py_ssize_t> numbers[unit], place)
        walk.features, walk.hybrids.units, walk.hybrids.n_units = features, units, len(numbers)
        self.n_read = len(read)
        return 0

    cdef int prepare_walk(self, const Job* job, Walk* walk, list buffers) except -1:
        cdef Py_ssize_t run_bytes = RUN * sizeof(double), n_slots = self.most_slots + 1
        cdef Credits* credits = &walk.credits
        walk.hybrids.explained = <double*> allocate(buffers, self.n_runs, run_bytes)
        walk.hybrids.background = <double*> allocate(buffers, self.n_runs, run_bytes)
        walk.hybrids.mixed = <double*> allocate(buffers, self.n_mixed_runs * job.lanes, run_bytes)
        walk.slots = <int32_t*> allocate(buffers, self.n_read, sizeof(int32_t))
        walk.slot_units = <Py_ssize_t*> allocate(buffers, n_slots, sizeof(Py_ssize_t))
        walk.pending = <Pending*> allocate(buffers, self.most_depth, sizeof(Pending))
        credits.slot_columns = <Py_ssize_t*> allocate(buffers, n_slots, sizeof(Py_ssize_t))
        credits.members = <Py_ssize_t*> allocate(buffers, n_slots, sizeof(Py_ssize_t))
        credits.sums = <double*> allocate(
            buffers, count_tiles(n_slots, GROUP_SLOTS) * GROUP_SLOTS * credits.leaf_width, run_bytes
        )
        if job.weights != NULL:
            credits.byte_weights = <double*> allocate(buffers, BYTE_VALUES, RUN)
        return 0

    def explain(
        self, Matrix matrix not None, Matrix background not None, shares, bint pairs, int threads
    ):
        """Return rows by columns by outputs, with the columns twice for `pairs`.

        `shares` holds the weights of the background's rows, which add up to 1, or is None.
        """
        cdef Py_ssize_t n_columns = self.template.credits.n_columns, thread
        cdef Py_ssize_t n_rows = matrix.view.n_rows, n_background = background.view.n_rows
        if matrix.view.n_features != n_columns or background.view.n_features != n_columns:
            raise ValueError(f"the trees need {n_columns} columns")
        if n_rows == 0 or n_background == 0:
            raise ValueError("SHAP values need a row to explain and a row to compare it with")
        matrix, background = matrix.by_columns(), background.by_columns()
        results = np.zeros((n_rows, *[n_columns] * (1 + pairs), self.template.credits.n_outputs))
        cdef Job job
        job.matrix, job.background, job.n_read = &matrix.view, &background.view, self.n_read
        job.weights = <const double*> address(shares, cnp.NPY_FLOAT64, n_background)
        job.results = <double*> address(results, cnp.NPY_FLOAT64, results.size)
        job.row_size = results.size // n_rows

        cdef const StepTable* steps = self.template.steps
        cdef double work = (
            <double> n_rows * steps.roots[steps.n_trees] * count_tiles(n_background, RUN)
        )
        cdef Team team = make_team(<int> min(threads, n_rows, 1 + work / WORK_PER_THREAD))
        cdef Py_ssize_t lane_bytes = max(self.n_mixed_runs, 1) * RUN * sizeof(double)
        job.lanes = max(min(<Py_ssize_t> RUN, MOST_MIXED_BYTES // lane_bytes), 1)
        # Every thread gets as many tasks, and all of about one size.
        cdef Py_ssize_t tasks_each = count_tiles(n_rows, job.lanes * team.threads)
        job.lanes = count_tiles(n_rows, tasks_each * team.threads)
        cdef list buffers = []
        cdef Walk* walk
        job.walks = <Walk*> allocate(buffers, team.threads, sizeof(Walk))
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
