"""What it takes to give a grown tree new leaf values: sums and percentiles over each leaf's rows.

Both are exact integer work on a grid that each leaf takes from its own largest value. They do not
depend on the order of the rows or on the threads, and an outlier costs other leaves no digits.
A percentile is found by selection, in linear time, once the rows are laid out leaf by leaf.
"""

cimport numpy as cnp
from libc.math cimport frexp, isfinite, ldexp
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from boostcore.engine.base.exp_log cimport from_bits, to_bits
from boostcore.engine.base.node cimport Node
from boostcore.engine.base.radix_sort cimport key_of, value_of
from boostcore.engine.base.sampling cimport mix
from boostcore.engine.runtime.buffers cimport (
    Buffer,
    ThreadBuffers,
    release,
    reserve,
    reserve_per_thread,
    thread_buffer,
)
from boostcore.engine.runtime.pointers cimport address
from boostcore.engine.runtime.threads cimport (
    NOT_FINITE,
    PART_ROWS,
    Range,
    Team,
    count_parts,
    fail,
    keep_going,
    make_team,
    part_range,
    raise_failure,
    run_tasks,
)

import numpy as np

cnp.import_array()

cdef enum:
    DIGIT_BITS = 31  # a term is two such digits, so no row count can overflow their sums
    WEIGHT_BITS = 61  # of a leaf's total weight
    LARGEST_EXPONENT = 1000
    TALLY_WORDS = 2  # per slot


cdef struct Job:
    Team* team
    Py_ssize_t n_rows
    Py_ssize_t n_nodes
    Py_ssize_t parts
    const int32_t* leaves
    const uint8_t* active
    uint32_t* slots  # twice the row's leaf, plus 1 if the row does not count
    bint out_of_range
    ThreadBuffers tallies  # one for each part
    const double* values
    const double* weights
    double* per_slot
    double* scores
    int64_t* starts  # of each slot among the rows as laid out
    uint64_t* keys
    uint64_t* masses  # each key's weight, first as a float's bits and then as an integer


cdef inline int64_t* tally_of(const Job* job, Py_ssize_t part) noexcept nogil:
    return <int64_t*> thread_buffer(&job.tallies, part)


cdef inline int64_t* clear_tally(const Job* job, Py_ssize_t part) noexcept nogil:
    return <int64_t*> memset(tally_of(job, part), 0, 2 * job.n_nodes * TALLY_WORDS * 8)


cdef inline int exponent_for(double largest, int bits) noexcept nogil:
    """The power of two that brings a magnitude just below 2**bits."""
    cdef int exponent
    frexp(largest, &exponent)
    return min(bits - exponent, <int> LARGEST_EXPONENT)


cdef void assign_part(void* context, Py_ssize_t part, int thread) noexcept nogil:
    cdef Job* job = <Job*> context
    cdef Range rows = part_range(job.n_rows, job.parts, part)
    cdef const int32_t* leaves = job.leaves
    cdef const uint8_t* active = job.active
    cdef uint32_t* slots = job.slots
    cdef uint32_t leaf, wrong = 0, n_nodes = job.n_nodes
    cdef Py_ssize_t row
    for row in range(rows.start, rows.stop):
        leaf = 0 if leaves == NULL else leaves[row]
        wrong |= leaf >= n_nodes
        slots[row] = 2 * leaf + (0 if active == NULL or active[row] else 1)
    if wrong:
        job.out_of_range = True


cdef void measure_part(void* context, Py_ssize_t part, int thread) noexcept nogil:
    """Find each slot's largest magnitude, as bits, which order like the magnitudes."""
    cdef const Job* job = <const Job*> context
    cdef Range rows = part_range(job.n_rows, job.parts, part)
    cdef const uint32_t* slots = job.slots
    cdef const double* terms = job.values
    cdef int64_t* largest = clear_tally(job, part)
    cdef int64_t bits
    cdef Py_ssize_t row
    for row in range(rows.start, rows.stop):
        bits = to_bits(terms[row]) & 0x7FFFFFFFFFFFFFFFULL
        if bits > largest[slots[row]]:
            largest[slots[row]] = bits


cdef void sum_part(void* context, Py_ssize_t part, int thread) noexcept nogil:
    cdef const Job* job = <const Job*> context
    cdef Range rows = part_range(job.n_rows, job.parts, part)
    cdef const uint32_t* slots = job.slots
    cdef const double* terms = job.values
    cdef const double* scales = job.per_slot
    cdef int64_t* sums = clear_tally(job, part)
    cdef double rounder = 6755399441055744.0  # 1.5 * 2**52: adding it rounds to a whole number
    cdef double scaled, high, low, base = 1LL << DIGIT_BITS
    cdef size_t slot
    cdef Py_ssize_t row
    for row in range(rows.start, rows.stop):
        slot = slots[row]
        scaled = terms[row] * scales[slot]
        high = scaled + rounder
        low = (scaled - (high - rounder)) * base + rounder
        sums[2 * slot] += <int64_t> (to_bits(high) - to_bits(rounder))
        sums[2 * slot + 1] += <int64_t> (to_bits(low) - to_bits(rounder))


cdef void sum_leaves(Job* job, double* sums) noexcept nogil:
    cdef Py_ssize_t node, part
    cdef int64_t largest, high, low
    if not run_tasks(job.team, measure_part, job, job.parts):
        return
    for node in range(job.n_nodes):
        largest = 0
        for part in range(job.parts):
            largest = max(largest, tally_of(job, part)[2 * node])
        if not isfinite(from_bits(largest)):
            fail(job.team, NOT_FINITE)
            return
        job.per_slot[2 * node] = ldexp(1.0, exponent_for(from_bits(largest), DIGIT_BITS))
        job.per_slot[2 * node + 1] = 0.0
    if not run_tasks(job.team, sum_part, job, job.parts):
        return
    for node in range(job.n_nodes):
        high = low = 0
        for part in range(job.parts):
            high += tally_of(job, part)[4 * node]
            low += tally_of(job, part)[4 * node + 1]
        sums[node] = (<double> high + ldexp(<double> low, -DIGIT_BITS)) / job.per_slot[2 * node]


cdef void count_part(void* context, Py_ssize_t part, int thread) noexcept nogil:
    cdef const Job* job = <const Job*> context
    cdef Range rows = part_range(job.n_rows, job.parts, part)
    cdef const uint32_t* slots = job.slots
    cdef int64_t* counts = clear_tally(job, part)
    cdef Py_ssize_t row
    for row in range(rows.start, rows.stop):
        counts[slots[row]] += 1


cdef void lay_out_part(void* context, Py_ssize_t part, int thread) noexcept nogil:
    cdef const Job* job = <const Job*> context
    cdef Range rows = part_range(job.n_rows, job.parts, part)
    cdef const uint32_t* slots = job.slots
    cdef const double* values = job.values
    cdef const double* weights = job.weights
    cdef uint64_t* keys = job.keys
    cdef uint64_t* masses = job.masses
    cdef int64_t* places = tally_of(job, part)
    cdef Py_ssize_t row, place
    for row in range(rows.start, rows.stop):
        place = places[slots[row]]
        places[slots[row]] = place + 1
        keys[place] = key_of(values[row])
        if weights != NULL:
            masses[place] = to_bits(weights[row])


cdef uint64_t round_masses(uint64_t* masses, Py_ssize_t count) noexcept nogil:
    """Turn a leaf's weights into integers, and return their sum."""
    cdef uint64_t largest = 0, total = 0
    cdef Py_ssize_t i
    cdef double scale
    for i in range(count):
        largest = max(largest, masses[i] << 1 >> 1)
    scale = ldexp(1.0, exponent_for(from_bits(largest), exponent_for(count, WEIGHT_BITS)))
    for i in range(count):
        masses[i] = <int64_t> (from_bits(masses[i]) * scale)
        total += masses[i]
    return total


cdef inline uint64_t choose_pivot(const uint64_t* keys, Py_ssize_t count) noexcept nogil:
    cdef uint64_t first = keys[mix(count, 0) % <uint64_t> count]
    cdef uint64_t second = keys[mix(count, 1) % <uint64_t> count]
    cdef uint64_t third = keys[mix(count, 2) % <uint64_t> count]
    return max(min(first, second), min(max(first, second), third))


cdef inline uint64_t select_key(
    uint64_t* keys, uint64_t* masses, Py_ssize_t count, double wanted, Team* team, int thread
) noexcept nogil:
    """The least key at which the cumulative mass is positive and reaches `wanted`.

    Each step weighs the keys around a pivot, then keeps one side. Neither loop has a branch to
    mispredict, and the pivot's ties leave together, so equal keys cost nothing.
    """
    cdef uint64_t pivot, key, mass, below, through, least, span, passed = 0
    cdef Py_ssize_t i, kept
    while True:
        pivot = choose_pivot(keys, count)
        below = through = passed
        for i in range(count):
            mass = 1 if masses == NULL else masses[i]
            below += mass & -(<uint64_t> (keys[i] < pivot))
            through += mass & -(<uint64_t> (keys[i] <= pivot))
        if below > 0 and <double> below >= wanted:
            least, span = 0, pivot
        elif through > 0 and <double> through >= wanted:
            return pivot
        else:
            least, span, passed = pivot + 1, ~pivot, through
        kept = 0
        for i in range(count):
            key = keys[i]
            keys[kept] = key
            if masses != NULL:
                masses[kept] = masses[i]
            kept += key - least < span
        count = kept
        if count == 0 or (count > PART_ROWS and not keep_going(team, thread)):
            return pivot


cdef void select_in_leaf(void* context, Py_ssize_t node, int thread) noexcept nogil:
    """Replace the node's share, in `per_slot`, by its percentile."""
    cdef const Job* job = <const Job*> context
    cdef Py_ssize_t start = job.starts[2 * node], count = job.starts[2 * node + 1] - start
    cdef uint64_t* keys = job.keys + start
    cdef uint64_t total = count, found = key_of(0.0)
    if job.weights != NULL:
        total = round_masses(job.masses + start, count)
    cdef double wanted = job.per_slot[node] * <double> total
    if total and job.weights == NULL:
        found = select_key(keys, NULL, count, wanted, job.team, thread)
    elif total:
        found = select_key(keys, job.masses + start, count, wanted, job.team, thread)
    job.per_slot[node] = value_of(found)


cdef void select_in_leaves(Job* job) noexcept nogil:
    cdef Py_ssize_t slot, part, count, place = 0
    if not run_tasks(job.team, count_part, job, job.parts):
        return
    for slot in range(2 * job.n_nodes):
        job.starts[slot] = place
        for part in range(job.parts):
            count = tally_of(job, part)[slot]
            tally_of(job, part)[slot] = place
            place += count
    if run_tasks(job.team, lay_out_part, job, job.parts):
        run_tasks(job.team, select_in_leaf, job, job.n_nodes)


cdef void add_part(void* context, Py_ssize_t part, int thread) noexcept nogil:
    cdef const Job* job = <const Job*> context
    cdef Range rows = part_range(job.n_rows, job.parts, part)
    cdef const uint32_t* slots = job.slots
    cdef const double* values = job.values
    cdef double* scores = job.scores
    cdef Py_ssize_t row
    for row in range(rows.start, rows.stop):
        scores[row] += values[slots[row] >> 1]


cdef class LineSearch:
    """Works on the rows of one tree at a time, for one caller at a time.

    Call `assign` first. Results have an entry for every node, which is 0 where no row counts.

    Parameters
    ----------
    n_rows : int
    threads : int
        The most that may be used.
    """

    cdef Job job
    cdef Team team
    cdef int threads
    cdef Buffer slots, scales, starts, keys, masses

    def __cinit__(self, Py_ssize_t n_rows, int threads):
        self.team = make_team(threads)
        self.job.team = &self.team
        self.job.n_rows = n_rows
        self.job.parts = count_parts(&self.team, n_rows)
        self.threads = min(self.team.threads, self.job.parts)

    def __dealloc__(self):
        release(&self.job.tallies.buffer)
        release(&self.slots)
        release(&self.scales)
        release(&self.starts)
        release(&self.keys)
        release(&self.masses)

    def assign(self, leaves, Py_ssize_t n_nodes, active=None):
        """Say where each row is.

        Parameters
        ----------
        leaves : ndarray of int32, shape (rows,), or None
            As `TreeBuilder.grow` reports them. None puts every row in node 0.
        n_nodes : int
        active : ndarray of bool, shape (rows,), optional
            The rows that count in sums and percentiles. The others may hold any value.
        """
        cdef Job* job = &self.job
        cdef Team each_part = make_team(1)
        job.n_nodes = 0
        job.leaves = <const int32_t*> address(leaves, cnp.NPY_INT32, job.n_rows)
        job.active = <const uint8_t*> address(active, cnp.NPY_BOOL, job.n_rows)
        if not 0 < n_nodes < 1LL << 31:
            raise ValueError(f"a tree cannot have {n_nodes} nodes")
        each_part.threads = job.parts
        reserve_per_thread(&job.tallies, 2 * n_nodes * TALLY_WORDS * 8, &each_part)
        reserve(&self.slots, job.n_rows * 4, &each_part)
        reserve(&self.scales, 2 * n_nodes * 8, &each_part)
        reserve(&self.starts, 2 * n_nodes * 8, &each_part)
        raise_failure(&each_part)
        job.slots = <uint32_t*> self.slots.data
        job.starts = <int64_t*> self.starts.data
        job.n_nodes = n_nodes
        job.out_of_range = False
        self.begin()
        with nogil:
            run_tasks(job.team, assign_part, job, job.parts)
        if self.team.status or job.out_of_range:
            job.n_nodes = 0
            raise_failure(job.team)
            raise ValueError("a row's leaf is not a node of the tree")

    def sums(self, terms not None):
        """Add up a number per row, to 62 bits below the largest in each leaf."""
        cdef Job* job = self.begin()
        result = np.empty(job.n_nodes)
        cdef double* sums = <double*> address(result, cnp.NPY_FLOAT64, job.n_nodes)
        job.values = <const double*> address(terms, cnp.NPY_FLOAT64, job.n_rows)
        job.per_slot = <double*> self.scales.data
        with nogil:
            sum_leaves(job, sums)
        raise_failure(job.team)
        return result

    def percentiles(self, values not None, weights, share):
        """Find the least value in each leaf at which the cumulative weight reaches a share of all.

        Parameters
        ----------
        values : ndarray of float64, shape (rows,)
        weights : ndarray of float64, shape (rows,), or None
            Finite and not negative. None stands for 1 in every row.
        share : float, or ndarray of shape (nodes,)
            From 0 to 1. To interpolate, ask for two neighbouring ranks: of a leaf's n rows, the
            k-th has the share (k - 1/2) / n.
        """
        cdef Job* job = self.begin()
        result = np.full(job.n_nodes, share, np.float64)
        job.per_slot = <double*> address(result, cnp.NPY_FLOAT64, job.n_nodes)
        job.values = <const double*> address(values, cnp.NPY_FLOAT64, job.n_rows)
        job.weights = <const double*> address(weights, cnp.NPY_FLOAT64, job.n_rows)
        reserve(&self.keys, job.n_rows * 8, job.team)
        reserve(&self.masses, 0 if weights is None else job.n_rows * 8, job.team)
        job.keys = <uint64_t*> self.keys.data
        job.masses = <uint64_t*> self.masses.data
        with nogil:
            select_in_leaves(job)
        raise_failure(job.team)
        return result

    def add(self, values not None, scores not None):
        """Add its leaf's entry in `values` to each row's score, whether or not the row counts."""
        cdef Job* job = self.begin()
        job.values = <const double*> address(values, cnp.NPY_FLOAT64, job.n_nodes)
        job.scores = <double*> address(scores, cnp.NPY_FLOAT64, job.n_rows)
        with nogil:
            run_tasks(job.team, add_part, job, job.parts)
        raise_failure(job.team)

    def take_steps(self, trees, Py_ssize_t tree, steps not None, double rate, scores not None):
        """Give one of `trees` the leaf values `rate * steps`, and add them to its rows' scores.

        An inner node gets the mean of its children, weighted by their cover.
        """
        cdef Job* job = self.begin()
        cdef Py_ssize_t node, left, count = job.n_nodes
        cdef double share, cover
        first, last = trees.starts[tree : tree + 2].tolist()
        nodes, written = trees.nodes[first:last].view(np.uint8), trees.values[first:last]
        cdef const Node* records = <const Node*> address(nodes, cnp.NPY_UINT8, count * sizeof(Node))
        cdef const double* found = <const double*> address(steps, cnp.NPY_FLOAT64, count)
        cdef double* values = <double*> address(written, cnp.NPY_FLOAT64, count)
        for node in range(count - 1, -1, -1):
            left = records[node].left
            if left == 0:
                values[node] = rate * found[node] + 0.0
            else:
                cover = records[left].cover + records[left + 1].cover
                share = records[left].cover / cover if cover > 0 else 0.5
                values[node] = share * values[left] + (1.0 - share) * values[left + 1]
            if not isfinite(values[node]):
                fail(job.team, NOT_FINITE)
        raise_failure(job.team)
        self.add(written, scores)

    cdef Job* begin(self) except NULL:
        if self.job.n_nodes == 0:
            raise ValueError("assign the rows to leaves first")
        self.team = make_team(self.threads)
        return &self.job
