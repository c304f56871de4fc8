"""The entry point of tree growth: per-row gradients and hessians in, finished trees out."""

cimport numpy as cnp
from cpython.ref cimport PyObject
from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy

from boostcore.engine.base.node cimport Node
from boostcore.engine.base.sampling cimport mix
from boostcore.engine.grow.finalise cimport (
    FinaliseSettings, FinishedTree, RowUpdate, finalise_tree, plan_update, update_range,
    update_rows,
)
from boostcore.engine.grow.finder cimport Blocks
from boostcore.engine.grow.grower cimport Grower
from boostcore.engine.grow.pending cimport PendingGradients
from boostcore.engine.grow.quantise cimport (
    NARROW_ROWS, FormatGuess, PreparedTree, QuantisedGradients, RowGradients, SharedRoots,
    begin_measures, measure_block,
)
from boostcore.engine.runtime.buffers cimport Arena, release_arena, reserve_array
from boostcore.engine.runtime.pointers cimport as_bools, as_doubles, as_int32s, as_int64s
from boostcore.engine.runtime.threads cimport (
    BLOCK_ROWS, Range, Team, count_parts, keep_going, make_subteam, make_team, raise_failure,
    run_tasks,
)

import numpy as np

from boostcore.engine.base.trees import NODE_DTYPE, Trees

cnp.import_array()

cdef enum:
    VALUES_PER_THREAD = 1 << 14  # values read in a pass over all rows that justify one more thread
    SPEED_UP_VALUES = 1 << 16  # the values that it takes to gain the whole speed of another thread
    STAGED_VALUES = 24  # in a row; a finder may stage such rows, so gradients should take no memory
    LEAST_FILL_ROWS = 64
    EVEN_BLOCKS = 4  # with fewer blocks of rows for each thread, whole ones divide badly
    PAIR_VALUES = 1 << 12  # a second thread pays sooner, as small tables have bins to scan too


# The trees of one call to `TreeBuilder.grow`, with the arrays that they read and write.
cdef struct GrowJob:
    Team* team
    PyObject** growers  # one `Grower` per thread
    FinishedTree* finished
    PreparedTree* prepared  # NULL unless the trees are quantised before any of them grows
    void* pending  # the `PendingGradients` that fill `values`, or NULL
    Py_ssize_t n_measured  # the trees that are measured in the same pass: all or none
    Py_ssize_t parts  # of that pass
    bint defers_update  # whether the tree leaves its rows' scores to that pass of the next round
    bint has_update
    RowUpdate update
    FinaliseSettings settings
    RowGradients values  # of the first tree
    Py_ssize_t gradient_stride  # from one tree to the next; 0 where all share an array
    Py_ssize_t hessian_stride
    Py_ssize_t active_stride
    Py_ssize_t n_rows
    Py_ssize_t width
    double* scores
    int32_t* leaves
    uint64_t key
    Py_ssize_t first_tree


cdef RowGradients values_of(const GrowJob* job, Py_ssize_t tree) noexcept nogil:
    cdef RowGradients values = job.values
    values.guess += tree
    values.output = tree
    if values.gradients != NULL:
        values.gradients += tree * job.gradient_stride
    if values.hessians != NULL:
        values.hessians += tree * job.hessian_stride
    if values.active != NULL:
        values.active += tree * job.active_stride
    return values


cdef void open_prepared(const GrowJob* job, Py_ssize_t tree) noexcept nogil:
    cdef PreparedTree* prepared = job.prepared + tree
    prepared.has_root_sums = False
    prepared.arena.team = job.team
    prepared.quantised.arena = &prepared.arena
    prepared.quantised.n_rows = job.n_rows
    prepared.quantised.values = values_of(job, tree)
    prepared.quantised.is_measured = job.n_measured > 0
    if job.n_measured:
        begin_measures(&prepared.quantised, job.width)


cdef void fill_part(void* context, Py_ssize_t part, int thread) noexcept nogil:
    """Compute the pending gradients of some rows, and measure them if the parts allow that."""
    cdef const GrowJob* job = <const GrowJob*> context
    cdef Py_ssize_t tree, count, unit = BLOCK_ROWS if job.n_measured else LEAST_FILL_ROWS
    cdef Py_ssize_t units = (job.n_rows + unit - 1) // unit
    cdef Py_ssize_t start = units * part // job.parts * unit
    cdef Py_ssize_t stop = min(units * (part + 1) // job.parts * unit, job.n_rows)
    while start < stop:
        count = min(<Py_ssize_t> BLOCK_ROWS, stop - start)
        if job.has_update:
            update_range(&job.update, Range(start, start + count))
        if job.values.pending == NULL:
            (<PendingGradients> job.pending).fill(start, count)
        else:
            (<PendingGradients> job.pending).prepare(start, count)
        for tree in range(job.n_measured):
            measure_block(&job.prepared[tree].quantised, start, count)
        start += count


cdef void quantise_tree(const GrowJob* job, Py_ssize_t tree, Team* team) noexcept nogil:
    job.prepared[tree].arena.team = team
    (<Grower> job.growers[0]).prepare(&job.prepared[tree].quantised, values_of(job, tree))


cdef void quantise_on_one_thread(void* context, Py_ssize_t tree, int thread) noexcept nogil:
    cdef const GrowJob* job = <const GrowJob*> context
    cdef Team team = make_subteam(job.team, thread)
    quantise_tree(job, tree, &team)


cdef void swap_gradients(Grower grower, PreparedTree* prepared) noexcept nogil:
    """Lend a tree's quantised gradients to a grower, or take them back."""
    cdef QuantisedGradients own = grower.growth.quantised
    grower.growth.quantised = prepared.quantised
    prepared.quantised = own
    grower.growth.is_quantised = not grower.growth.is_quantised
    grower.growth.root_sums = NULL
    if grower.growth.is_quantised and prepared.has_root_sums:
        grower.growth.root_sums = prepared.root_sums


cdef void grow_tree(GrowJob* job, Py_ssize_t tree, Grower grower, Team* team) noexcept nogil:
    if job.prepared != NULL:
        job.prepared[tree].arena.team = team
        swap_gradients(grower, job.prepared + tree)
        grower.growth.quantised.parts = count_parts(team, job.n_rows)
    cdef RowUpdate update
    if (
        grower.grow(values_of(job, tree), mix(job.key, job.first_tree + tree), team)
        and finalise_tree(grower, &job.settings, job.finished + tree)
        and (job.scores != NULL or job.leaves != NULL)
        and plan_update(&update, grower, job.finished + tree)
    ):
        update.scores = NULL if job.scores == NULL else job.scores + tree * job.width * job.n_rows
        update.leaves = NULL if job.leaves == NULL else job.leaves + tree * job.n_rows
        if job.defers_update:
            job.update, job.has_update = update, True
        else:
            update_rows(&update, team)
    if job.prepared != NULL:
        swap_gradients(grower, job.prepared + tree)


cdef void grow_on_one_thread(void* context, Py_ssize_t tree, int thread) noexcept nogil:
    cdef GrowJob* job = <GrowJob*> context
    cdef Team team = make_subteam(job.team, thread)
    grow_tree(job, tree, <Grower> job.growers[thread], &team)


cdef Py_ssize_t stride_of(array, Py_ssize_t size):
    return 0 if array is None or array.size == size else size


cdef class TreeBuilder:
    """Grows trees on one table, for one caller at a time.

    Several trees that do not depend on each other, such as a round's trees for several classes, are
    grown side by side, one to a thread. Any that are left over get all the threads in turn.

    Parameters
    ----------
    blocks : Blocks
        The table.
    settings : TreeSettings
        How to grow.
    threads : int
        The most threads that may be used.
    cluster : Cluster, optional
        The machines that hold the table's other rows. All must make the same calls, and all get
        the trees that one machine with every row would.
    """

    cdef Blocks blocks
    cdef object settings
    cdef object cluster
    cdef int threads
    cdef list growers
    cdef Arena arena
    cdef FinishedTree* finished
    cdef Py_ssize_t n_finished
    cdef FormatGuess* guesses  # one for each tree of a call
    cdef PreparedTree* prepared
    cdef Py_ssize_t n_prepared
    cdef SharedRoots shared_roots

    def __cinit__(self, Blocks blocks not None, settings, int threads, cluster=None):
        if cluster is not None and (settings.splits_at_zero_gain or not blocks.joins_clusters):
            raise ValueError("a cluster needs plain binned blocks and splits that gain")
        if cluster is not None and (settings.estimates_rows or settings.records_rows):
            raise ValueError("a cluster does not count the rows of nodes")
        self.cluster = cluster
        self.blocks = blocks
        self.settings = settings
        self.threads = make_team(threads).threads
        self.growers = []
        if settings.best_first and settings.max_leaves:
            blocks.prepare_for_few_rows(self.threads)

    def __dealloc__(self):
        cdef Py_ssize_t tree
        for tree in range(self.n_finished):
            release_arena(&self.finished[tree].arena)
        for tree in range(self.n_prepared):
            release_arena(&self.prepared[tree].arena)
        release_arena(&self.shared_roots.arena)
        release_arena(&self.arena)

    def grow(
        self,
        gradients,
        hessians,
        *,
        Py_ssize_t count=1,
        uint64_t key=0,
        Py_ssize_t first_tree=0,
        labels=None,
        active=None,
        scores=None,
        leaves=None,
        learning_rate=None,
        bint routes_inactive=True,
        PendingGradients pending=None,
        Py_ssize_t rounds=1,
    ):
        """Grow `count` trees.

        Parameters
        ----------
        gradients : ndarray of float64, shape (count, leaf width, rows), or None
            None where ``labels`` is given.
        hessians : ndarray of float64, shape (count, rows) or (rows,), or None
            None stands for 1 in every row.
        key, first_tree : int
            Tree i's draws depend on the key and on ``first_tree + i``.
        labels : ndarray of int32, shape (rows,), optional
            Each row's class. A leaf then holds each class's share of its hessian.
        active : ndarray of bool, shape (count, rows) or (rows,), optional
            The rows that take part in growth. The others still get scores and leaves.
        scores : ndarray of float64, shape (count, leaf width, rows), optional
            Each row's leaf values are added to it. After an exception it is undefined.
        leaves : ndarray of int32, shape (count, rows), optional
            Receives each row's leaf.
        learning_rate : float, optional
            Replaces that of the settings.
        routes_inactive : bool, default=True
            False lets the rows that take no part get any leaf, which can be faster.
        pending : PendingGradients, optional
            It first fills in ``gradients`` and ``hessians``, which must be its own.
        rounds : int, default=1
            Repeat all this, with the tree numbers going on. ``pending`` should read ``scores``.

        Returns
        -------
        Trees
            A round's tree i adds to output i if ``leaf_width`` is 1, and to all outputs otherwise.
        """
        cdef Py_ssize_t left, n_rows = self.blocks.n_rows, width = self.settings.leaf_width
        cdef Py_ssize_t side_by_side = self.count_side_by_side(count)
        cdef Team team = make_team(min(self.threads, count))
        cdef GrowJob job
        if (gradients is None) == (labels is None):
            raise ValueError("give either gradients or labels")
        if pending is not None and not (
            pending.gradients is gradients and pending.hessians is hessians
        ):
            raise ValueError("the pending gradients are not those that were given")
        if self.cluster is not None:
            team.cluster = <void*> self.cluster
            team.rank, team.machines = self.cluster.rank, self.cluster.size
        job.team = &team
        if learning_rate is None:
            learning_rate = self.settings.learning_rate
        job.settings = FinaliseSettings(
            learning_rate, self.settings.prune_gain, self.settings.prune_complexity
        )
        job.gradient_stride = width * n_rows
        job.hessian_stride = stride_of(hessians, n_rows)
        job.active_stride = stride_of(active, n_rows)
        job.values = RowGradients(
            as_doubles(gradients, count * width * n_rows),
            as_int32s(labels, n_rows),
            as_doubles(hessians, count * job.hessian_stride or n_rows),
            as_bools(active, count * job.active_stride or n_rows),
            routes_inactive and (scores is not None or leaves is not None),
            NULL,
            NULL,
            0,
        )
        job.n_rows = n_rows
        job.width = width
        job.scores = as_doubles(scores, count * width * n_rows)
        job.leaves = as_int32s(leaves, count * n_rows)
        job.key = key
        job.first_tree = first_tree
        self.prepare(&job, team.threads if side_by_side else 1, count, rounds)
        cdef bint shares_roots = self.shares_roots(count)
        job.pending = NULL if pending is None else <void*> pending
        job.prepared = self.prepared if shares_roots or (job.pending and count == 1) else NULL
        job.has_update = False
        with nogil:
            for left in range(rounds - 1, -1, -1):
                job.defers_update = left and count == 1 and job.pending != NULL
                self.grow_round(&job, count, side_by_side, shares_roots)
                job.finished += count
                job.first_tree += count
                if not keep_going(&team, 0):
                    break
        if team.status:
            self.growers = []
        raise_failure(&team)
        return join_trees(self.finished, rounds * count, count, width)

    cdef void grow_round(
        self, GrowJob* job, Py_ssize_t count, Py_ssize_t side_by_side, bint shares_roots
    ) noexcept nogil:
        cdef Team* team = job.team
        cdef Py_ssize_t tree
        job.values.pending = job.pending if self.derives_twice(job, count) else NULL
        self.quantise_ahead(job, count, side_by_side, shares_roots)
        team.threads = min(self.threads, count)
        if not team.status and run_tasks(team, grow_on_one_thread, job, side_by_side):
            team.threads = self.threads_per_tree()
            for tree in range(side_by_side, count):
                grow_tree(job, tree, <Grower> job.growers[0], team)

    cdef bint derives_twice(self, const GrowJob* job, Py_ssize_t count) noexcept nogil:
        """Tell whether pending gradients are better computed again than kept.

        Narrow sums need them twice, and the others up to three times.
        """
        cdef Py_ssize_t tree
        if job.pending == NULL:
            return False
        if not (<PendingGradients> job.pending).is_cheap:
            if self.blocks.n_values < STAGED_VALUES * job.n_rows:
                return False
        for tree in range(count):
            if self.guesses[tree].format.words > 1:
                return False
        # The search for pure nodes reads the arrays.
        cdef bint reads_arrays = (<Grower> job.growers[0]).growth.rule.splits_at_zero_gain
        return job.n_rows >= NARROW_ROWS and not reads_arrays

    cdef bint shares_roots(self, Py_ssize_t count) except -1:
        return (
            self.blocks.shares_roots(count, self.threads)
            and self.settings.leaf_width == 1
            and not 0 < 2 * self.settings.features_per_tree < self.blocks.n_features
        )

    cdef void quantise_ahead(
        self, GrowJob* job, Py_ssize_t count, Py_ssize_t side_by_side, bint shares_roots
    ) noexcept nogil:
        """Take the passes that the trees share: for their gradients, and for their roots."""
        cdef Team* team = job.team
        cdef Py_ssize_t tree, n_prepared = 0 if job.prepared == NULL else count
        team.threads = self.threads
        job.parts = count_parts(team, count * job.width * job.n_rows)
        job.n_measured = 0
        cdef Py_ssize_t helpers = min(job.parts, team.threads) - 1
        if job.pending and job.n_rows >= EVEN_BLOCKS * BLOCK_ROWS * helpers:
            job.n_measured = n_prepared
        for tree in range(n_prepared):
            open_prepared(job, tree)
        if job.pending:
            run_tasks(team, fill_part, job, job.parts)
            job.has_update = False
        run_tasks(team, quantise_on_one_thread, job, min(side_by_side, n_prepared))
        for tree in range(side_by_side, n_prepared):
            if not team.status:
                quantise_tree(job, tree, team)
        self.shared_roots.arena.team = team
        if shares_roots and not team.status:
            self.blocks.sum_roots(job.prepared, count, &self.shared_roots)

    cdef int threads_per_tree(self) noexcept nogil:
        cdef Py_ssize_t values = self.blocks.n_values
        return min(self.threads, max(1 + (values >= PAIR_VALUES), values // VALUES_PER_THREAD))

    cdef Py_ssize_t count_side_by_side(self, Py_ssize_t count) noexcept:
        if count == 1 or self.threads == 1 or self.cluster is not None:
            return 0
        # The trees that are left over also grow side by side, unless all threads speed one up more.
        cdef Py_ssize_t left = count % self.threads
        cdef double speed_up = self.blocks.n_values / <double> SPEED_UP_VALUES
        return count if left > max(1.0, min(speed_up, 0.75 * self.threads)) else count - left

    cdef void prepare(
        self, GrowJob* job, Py_ssize_t n_growers, Py_ssize_t count, Py_ssize_t rounds
    ):
        while len(self.growers) < n_growers:
            budget = self.settings.histogram_bytes // n_growers
            self.growers.append(Grower(self.blocks, self.settings, budget))
        job.growers = PySequence_Fast_ITEMS(self.growers)
        self.arena.team = job.team
        reserve_array(&self.arena, &self.finished, rounds * count * sizeof(FinishedTree))
        reserve_array(&self.arena, &self.guesses, count * sizeof(FormatGuess))
        reserve_array(&self.arena, &self.prepared, count * sizeof(PreparedTree))
        raise_failure(job.team)
        job.values.guess = self.guesses
        self.n_finished = max(self.n_finished, rounds * count)
        self.n_prepared = max(self.n_prepared, count)
        job.finished = self.finished


cdef object join_trees(
    const FinishedTree* finished, Py_ssize_t count, Py_ssize_t per_round, Py_ssize_t width
):
    cdef Py_ssize_t i, node, n_nodes = 0, n_categories = 0
    for i in range(count):
        n_nodes += finished[i].n_nodes
        n_categories += finished[i].n_categories
    # NumPy's Python functions would take several percent of a round on a small table.
    cdef cnp.npy_intp[5] sizes = [n_nodes, width, count + 1, n_categories, count]
    nodes = np.empty(n_nodes, NODE_DTYPE)
    values = cnp.PyArray_EMPTY(2, sizes, cnp.NPY_FLOAT64, False)
    starts = cnp.PyArray_ZEROS(1, sizes + 2, cnp.NPY_INT64, False)
    categories = cnp.PyArray_EMPTY(1, sizes + 3, cnp.NPY_INT32, False)
    outputs = cnp.PyArray_EMPTY(1, sizes + 4, cnp.NPY_INT32, False)
    cdef int32_t* first_outputs = as_int32s(outputs, count)
    cdef Node* records = <Node*> cnp.PyArray_DATA(nodes)
    cdef double* leaf_values = as_doubles(values, n_nodes * width)
    cdef int32_t* codes = as_int32s(categories, n_categories)
    cdef int64_t* first_nodes = as_int64s(starts, count + 1)
    cdef const FinishedTree* tree
    n_nodes = n_categories = 0
    for i in range(count):
        tree = finished + i
        memcpy(records + n_nodes, tree.nodes, tree.n_nodes * sizeof(Node))
        memcpy(leaf_values + n_nodes * width, tree.values, tree.n_nodes * width * sizeof(double))
        memcpy(codes + n_categories, tree.categories, tree.n_categories * sizeof(int32_t))
        for node in range(n_nodes, n_nodes + tree.n_nodes):
            if records[node].category_count:
                records[node].category_start += n_categories
        n_nodes += tree.n_nodes
        n_categories += tree.n_categories
        first_nodes[i + 1] = n_nodes
        first_outputs[i] = i % per_round if width == 1 else 0
    return Trees(nodes, values, starts, outputs, categories)
