"""The engine's door for boosting loops: per-row statistics in, trees out."""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from boostcore.engine.base.node cimport Node
from boostcore.engine.base.sampling cimport mix
from boostcore.engine.grow.finalise cimport (
    Finish,
    Harvest,
    harvest_tree,
    release_harvest,
    report_rows,
)
from boostcore.engine.grow.finder cimport Blocks
from boostcore.engine.grow.grower cimport Grower
from boostcore.engine.grow.quantise cimport RowValues
from boostcore.engine.runtime.buffers cimport Buffer, release, reserve
from boostcore.engine.runtime.pointers cimport address
from boostcore.engine.runtime.threads cimport (
    Team,
    make_subteam,
    make_team,
    raise_failure,
    run_tasks,
)

import numpy as np

from boostcore.engine.base.trees import NODE_DTYPE, Trees

cnp.import_array()

cdef enum:
    VALUES_PER_THREAD = 1 << 14  # in a pass over all rows, for a tree to be worth sharing
    PAIR_VALUES = 1 << 12  # but two threads meet quickly, and small tables have bins to scan too


cdef struct Batch:
    Team* team
    void** growers
    Harvest* harvests
    Finish finish
    RowValues values  # of the first tree
    Py_ssize_t gradient_stride  # from one tree to the next; 0 where all share an array
    Py_ssize_t hessian_stride
    Py_ssize_t active_stride
    Py_ssize_t n_rows
    Py_ssize_t width
    double* scores
    int32_t* leaves
    uint64_t key
    Py_ssize_t first_tree


cdef void grow_tree(const Batch* batch, Py_ssize_t tree, void* grower, Team* team) noexcept nogil:
    cdef RowValues values = batch.values
    cdef Harvest* harvest = batch.harvests + tree
    if values.gradients != NULL:
        values.gradients += tree * batch.gradient_stride
    if values.hessians != NULL:
        values.hessians += tree * batch.hessian_stride
    if values.active != NULL:
        values.active += tree * batch.active_stride
    if not (<Grower> grower).grow(values, mix(batch.key, batch.first_tree + tree), team):
        return
    if harvest_tree(<Grower> grower, &batch.finish, harvest):
        report_rows(
            <Grower> grower,
            harvest,
            NULL if batch.scores == NULL else batch.scores + tree * batch.width * batch.n_rows,
            NULL if batch.leaves == NULL else batch.leaves + tree * batch.n_rows,
        )


cdef void grow_alone(void* context, Py_ssize_t tree, int thread) noexcept nogil:
    cdef const Batch* batch = <const Batch*> context
    cdef Team team = make_subteam(batch.team, thread)
    grow_tree(batch, tree, batch.growers[thread], &team)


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
        The most that may be used.
    cluster : Cluster, optional
        The machines that hold the table's other rows. All must make the same calls, and all get
        the trees that one machine with every row would.
    """

    cdef Blocks blocks
    cdef object settings
    cdef object cluster
    cdef int threads
    cdef list growers
    cdef Buffer grower_addresses
    cdef Buffer harvests

    def __cinit__(self, Blocks blocks not None, settings, int threads, cluster=None):
        if cluster is not None and (settings.splits_at_zero_gain or not blocks.joins_clusters):
            raise ValueError("a cluster needs plain binned blocks and splits that gain")
        self.cluster = cluster
        self.blocks = blocks
        self.settings = settings
        self.threads = make_team(threads).threads
        self.growers = []

    def __dealloc__(self):
        cdef size_t tree
        for tree in range(self.harvests.capacity // sizeof(Harvest)):
            release_harvest(<Harvest*> self.harvests.data + tree)
        release(&self.harvests)
        release(&self.grower_addresses)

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
            Classes whose shares of the hessians the leaves are to hold.
        active : ndarray of bool, shape (count, rows) or (rows,), optional
            The rows that count.
        scores : ndarray of float64, shape (count, leaf width, rows), optional
            Each row's leaf values are added to it.
        leaves : ndarray of int32, shape (count, rows), optional
            Receives each row's leaf.
        learning_rate : float, optional
            Replaces that of the settings.

        Returns
        -------
        Trees
            Tree i adds to output i if ``leaf_width`` is 1, and to all outputs otherwise.
        """
        cdef Py_ssize_t tree, n_rows = self.blocks.n_rows, width = self.settings.leaf_width
        cdef Py_ssize_t side_by_side = self.count_side_by_side(count)
        cdef Team team = make_team(min(self.threads, count))
        cdef Batch batch
        if (gradients is None) == (labels is None):
            raise ValueError("give either gradients or labels")
        if self.cluster is not None:
            team.cluster = <void*> self.cluster
            team.rank, team.machines = self.cluster.rank, self.cluster.size
        batch.team = &team
        if learning_rate is None:
            learning_rate = self.settings.learning_rate
        batch.finish = Finish(
            learning_rate, self.settings.prune_gain, self.settings.prune_complexity
        )
        batch.gradient_stride = width * n_rows
        batch.hessian_stride = stride_of(hessians, n_rows)
        batch.active_stride = stride_of(active, n_rows)
        batch.values = RowValues(
            <const double*> address(gradients, cnp.NPY_FLOAT64, count * width * n_rows),
            <const int32_t*> address(labels, cnp.NPY_INT32, n_rows),
            <const double*> address(
                hessians, cnp.NPY_FLOAT64, count * batch.hessian_stride or n_rows
            ),
            <const uint8_t*> address(active, cnp.NPY_BOOL, count * batch.active_stride or n_rows),
            scores is not None or leaves is not None,
        )
        batch.n_rows = n_rows
        batch.width = width
        batch.scores = <double*> address(scores, cnp.NPY_FLOAT64, count * width * n_rows)
        batch.leaves = <int32_t*> address(leaves, cnp.NPY_INT32, count * n_rows)
        batch.key = key
        batch.first_tree = first_tree
        self.prepare(&batch, team.threads if side_by_side else 1, count)
        with nogil:
            if run_tasks(&team, grow_alone, &batch, side_by_side):
                team.threads = self.threads_per_tree()
                for tree in range(side_by_side, count):
                    grow_tree(&batch, tree, batch.growers[0], &team)
        if team.status:
            self.growers = []
        raise_failure(&team)
        return collect(batch.harvests, count, width)

    cdef int threads_per_tree(self) noexcept nogil:
        cdef Py_ssize_t values = self.blocks.n_values
        return min(self.threads, max(1 + (values >= PAIR_VALUES), values // VALUES_PER_THREAD))

    cdef Py_ssize_t count_side_by_side(self, Py_ssize_t count) noexcept:
        if count == 1 or self.threads == 1 or self.cluster is not None:
            return 0
        # The last, partial wave also goes side by side if one tree could not use more threads.
        if count % self.threads >= self.threads_per_tree():
            return count
        return count - count % self.threads

    cdef int prepare(self, Batch* batch, Py_ssize_t n_growers, Py_ssize_t count) except -1:
        while len(self.growers) < n_growers:
            budget = self.settings.histogram_bytes // n_growers
            self.growers.append(Grower(self.blocks, self.settings, budget))
        reserve(&self.grower_addresses, n_growers * sizeof(void*), batch.team)
        reserve(&self.harvests, count * sizeof(Harvest), batch.team)
        raise_failure(batch.team)
        batch.growers = <void**> self.grower_addresses.data
        batch.harvests = <Harvest*> self.harvests.data
        for i in range(n_growers):
            grower = self.growers[i]
            batch.growers[i] = <void*> grower
        return 0


cdef object collect(const Harvest* harvests, Py_ssize_t count, Py_ssize_t width):
    cdef Py_ssize_t tree, node, n_nodes = 0, n_categories = 0
    for tree in range(count):
        n_nodes += harvests[tree].n_nodes
        n_categories += harvests[tree].n_categories
    cdef cnp.ndarray nodes = np.empty(n_nodes, NODE_DTYPE), values = np.empty((n_nodes, width))
    cdef cnp.ndarray starts = np.zeros(count + 1, np.int64), outputs = np.zeros(count, np.int32)
    cdef cnp.ndarray categories = np.empty(n_categories, np.int32)
    cdef const Harvest* harvest
    cdef Node* records
    n_nodes = n_categories = 0
    for tree in range(count):
        harvest = harvests + tree
        records = <Node*> cnp.PyArray_DATA(nodes) + n_nodes
        memcpy(records, harvest.nodes.data, harvest.n_nodes * sizeof(Node))
        memcpy(
            <double*> cnp.PyArray_DATA(values) + n_nodes * width,
            harvest.values.data,
            harvest.n_nodes * width * 8,
        )
        memcpy(
            <int32_t*> cnp.PyArray_DATA(categories) + n_categories,
            harvest.categories.data,
            harvest.n_categories * 4,
        )
        for node in range(harvest.n_nodes):
            if records[node].category_count:
                records[node].category_start += n_categories
        n_nodes += harvest.n_nodes
        n_categories += harvest.n_categories
        (<int64_t*> cnp.PyArray_DATA(starts))[tree + 1] = n_nodes
        (<int32_t*> cnp.PyArray_DATA(outputs))[tree] = tree if width == 1 else 0
    return Trees(nodes, values, starts, outputs, categories)
