"""The line search of Friedman's gradient boosting: sums and percentiles over each leaf's rows.

Both are exact integer work on a grid that each leaf takes from its own largest value. They do not
depend on the order of the rows or on the threads, and an outlier costs other leaves no digits.

Each node has two buckets, one for the rows that count and one for the others, so the loops need no
test for that. For a percentile, a counting sort lays the rows out by bucket, and a weighted
quickselect finds it in linear time.
"""

cimport numpy as cnp
from libc.math cimport frexp, isfinite, ldexp
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from boostcore.engine.base.exp_log cimport add_digits, from_bits, to_bits
from boostcore.engine.base.node cimport Node
from boostcore.engine.base.radix_sort cimport key_of, value_of
from boostcore.engine.base.sampling cimport mix
from boostcore.engine.runtime.buffers cimport (
    Arena, ThreadBuffers, release_arena, reserve_array, reserve_scratch, thread_words,
)
from boostcore.engine.runtime.pointers cimport address, as_bools, as_doubles, as_int32s
from boostcore.engine.runtime.threads cimport (
    NOT_FINITE, PART_ROWS, Range, Team, count_parts, fail, keep_going, make_team, part_range,
    raise_failure, run_tasks,
)

import numpy as np

cnp.import_array()

cdef enum:
    DIGIT_BITS = 31  # a term is two such digits, so no row count can overflow their sums
    WEIGHT_BITS = 61  # of a leaf's total weight
    LARGEST_EXPONENT = 1000  # of a scale, which must stay finite
    TALLY_WORDS = 2  # for each bucket


# The rows of one tree, and the arrays of the operation that is under way.
cdef struct LeafJob:
    Team* team
    Py_ssize_t n_rows
    Py_ssize_t n_nodes
    Py_ssize_t parts
    const int32_t* leaves
    const uint8_t* active
    uint32_t* buckets  # twice the row's leaf, plus 1 if the row does not count
    bint out_of_range
    ThreadBuffers tallies  # by part of the rows: its counts, sums or maxima for each bucket
    const double* values
    const double* weights
    double* scales  # by bucket: the power of two by which a sum's terms are multiplied
    double* shares  # by node: the share that a percentile asks for, and then its result
    double* scores
    int64_t* starts  # where each bucket begins in `keys`
    uint64_t* keys  # the values as sortable integers, laid out by bucket
    uint64_t* key_weights  # each key's weight, first as a float's bits and then as an integer


cdef inline int64_t* tally_of(const LeafJob* job, Py_ssize_t part) noexcept nogil:
    return thread_words(&job.tallies, part)


cdef inline int64_t* clear_tally(const LeafJob* job, Py_ssize_t part) noexcept nogil:
    memset(tally_of(job, part), 0, 2 * job.n_nodes * TALLY_WORDS * sizeof(int64_t))
    return tally_of(job, part)


cdef inline int exponent_for(double largest, int bits) noexcept nogil:
    """Return the power of two that brings a magnitude just below 2**bits."""
    cdef int exponent
    frexp(largest, &exponent)
    return min(bits - exponent, <int> LARGEST_EXPONENT)


cdef void assign_part(void* context, Py_ssize_t part, int thread) noexcept nogil:
    cdef LeafJob* job = <LeafJob*> context
    cdef Range rows = part_range(job.n_rows, job.parts, part)
    cdef const int32_t* leaves = job.leaves
    cdef const uint8_t* active = job.active
    cdef uint32_t* buckets = job.buckets
    cdef uint32_t leaf, wrong = 0, n_nodes = job.n_nodes
    cdef Py_ssize_t row
    for row in range(rows.start, rows.stop):
        leaf = 0 if leaves == NULL else leaves[row]
        wrong |= leaf >= n_nodes
        buckets[row] = 2 * leaf + (0 if active == NULL or active[row] else 1)
    if wrong:
        job.out_of_range = True


cdef void measure_part(void* context, Py_ssize_t part, int thread) noexcept nogil:
    """Find each bucket's largest magnitude, as bits, which order as the magnitudes do."""
    cdef const LeafJob* job = <const LeafJob*> context
    cdef Range rows = part_range(job.n_rows, job.parts, part)
    cdef const uint32_t* buckets = job.buckets
    cdef const double* terms = job.values
    cdef int64_t* largest = clear_tally(job, part)
    cdef int64_t bits
    cdef Py_ssize_t row
    for row in range(rows.start, rows.stop):
        bits = to_bits(terms[row]) & 0x7FFFFFFFFFFFFFFFULL
        if bits > largest[buckets[row]]:
            largest[buckets[row]] = bits


cdef void sum_part(void* context, Py_ssize_t part, int thread) noexcept nogil:
    cdef const LeafJob* job = <const LeafJob*> context
    cdef Range rows = part_range(job.n_rows, job.parts, part)
    cdef const uint32_t* buckets = job.buckets
    cdef const double* terms = job.values
    cdef const double* scales = job.scales
    cdef int64_t* sums = clear_tally(job, part)
    cdef double base = 1LL << DIGIT_BITS
    cdef size_t bucket
    cdef Py_ssize_t row
    for row in range(rows.start, rows.stop):
        bucket = buckets[row]
        add_digits(terms[row] * scales[bucket], base, &sums[2 * bucket], &sums[2 * bucket + 1])


cdef void sum_leaves(LeafJob* job, double* sums) noexcept nogil:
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
        job.scales[2 * node] = ldexp(1.0, exponent_for(from_bits(largest), DIGIT_BITS))
        job.scales[2 * node + 1] = 0.0
    if not run_tasks(job.team, sum_part, job, job.parts):
        return
    for node in range(job.n_nodes):
        high = low = 0
        for part in range(job.parts):
            high += tally_of(job, part)[4 * node]
            low += tally_of(job, part)[4 * node + 1]
        sums[node] = (<double> high + ldexp(<double> low, -DIGIT_BITS)) / job.scales[2 * node]


cdef void count_part(void* context, Py_ssize_t part, int thread) noexcept nogil:
    cdef const LeafJob* job = <const LeafJob*> context
    cdef Range rows = part_range(job.n_rows, job.parts, part)
    cdef const uint32_t* buckets = job.buckets
    cdef int64_t* counts = clear_tally(job, part)
    cdef Py_ssize_t row
    for row in range(rows.start, rows.stop):
        counts[buckets[row]] += 1


cdef void lay_out_part(void* context, Py_ssize_t part, int thread) noexcept nogil:
    cdef const LeafJob* job = <const LeafJob*> context
    cdef Range rows = part_range(job.n_rows, job.parts, part)
    cdef const uint32_t* buckets = job.buckets
    cdef const double* values = job.values
    cdef const double* weights = job.weights
    cdef uint64_t* keys = job.keys
    cdef uint64_t* key_weights = job.key_weights
    cdef int64_t* places = tally_of(job, part)
    cdef Py_ssize_t row, place
    for row in range(rows.start, rows.stop):
        place = places[buckets[row]]
        places[buckets[row]] = place + 1
        keys[place] = key_of(values[row])
        if weights != NULL:
            key_weights[place] = to_bits(weights[row])


cdef uint64_t round_weights(uint64_t* key_weights, Py_ssize_t count) noexcept nogil:
    """Turn a leaf's weights into integers, and return their sum."""
    cdef uint64_t largest = 0, total = 0
    cdef Py_ssize_t i
    cdef double scale
    for i in range(count):
        largest = max(largest, key_weights[i] << 1 >> 1)
    scale = ldexp(1.0, exponent_for(from_bits(largest), exponent_for(count, WEIGHT_BITS)))
    for i in range(count):
        key_weights[i] = <int64_t> (from_bits(key_weights[i]) * scale)
        total += key_weights[i]
    return total


cdef inline uint64_t choose_pivot(const uint64_t* keys, Py_ssize_t count) noexcept nogil:
    cdef uint64_t first = keys[mix(count, 0) % <uint64_t> count]
    cdef uint64_t second = keys[mix(count, 1) % <uint64_t> count]
    cdef uint64_t third = keys[mix(count, 2) % <uint64_t> count]
    return max(min(first, second), min(max(first, second), third))


cdef inline uint64_t quickselect(
    uint64_t* keys, uint64_t* key_weights, Py_ssize_t count, double wanted, Team* team, int thread
) noexcept nogil:
    """Return the least key at which the cumulative weight is positive and reaches `wanted`.

    Each round weighs the keys around a pivot, then keeps one side. Neither loop has a branch to
    mispredict, and the pivot's ties leave together, so equal keys cost nothing.
    """
    cdef uint64_t pivot, key, weight, below, through, least, span, passed = 0
    cdef Py_ssize_t i, kept
    while True:
        pivot = choose_pivot(keys, count)
        below = through = passed
        for i in range(count):
            weight = 1 if key_weights == NULL else key_weights[i]
            below += weight & -(<uint64_t> (keys[i] < pivot))
            through += weight & -(<uint64_t> (keys[i] <= pivot))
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
            if key_weights != NULL:
                key_weights[kept] = key_weights[i]
            kept += key - least < span
        count = kept
        if count == 0 or (count > PART_ROWS and not keep_going(team, thread)):
            return pivot


cdef void select_in_leaf(void* context, Py_ssize_t node, int thread) noexcept nogil:
    """Replace the node's entry in `shares` by its percentile."""
    cdef const LeafJob* job = <const LeafJob*> context
    cdef Py_ssize_t start = job.starts[2 * node], count = job.starts[2 * node + 1] - start
    cdef uint64_t* keys = job.keys + start
    cdef uint64_t total = count, found = key_of(0.0)
    if job.weights != NULL:
        total = round_weights(job.key_weights + start, count)
    cdef double wanted = job.shares[node] * <double> total
    if total and job.weights == NULL:
        found = quickselect(keys, NULL, count, wanted, job.team, thread)
    elif total:
        found = quickselect(keys, job.key_weights + start, count, wanted, job.team, thread)
    job.shares[node] = value_of(found)


cdef void select_in_leaves(LeafJob* job) noexcept nogil:
    cdef Py_ssize_t bucket, part, count, place = 0
    if not run_tasks(job.team, count_part, job, job.parts):
        return
    for bucket in range(2 * job.n_nodes):
        job.starts[bucket] = place
        for part in range(job.parts):
            count = tally_of(job, part)[bucket]
            tally_of(job, part)[bucket] = place
            place += count
    if run_tasks(job.team, lay_out_part, job, job.parts):
        run_tasks(job.team, select_in_leaf, job, job.n_nodes)


cdef void add_part(void* context, Py_ssize_t part, int thread) noexcept nogil:
    cdef const LeafJob* job = <const LeafJob*> context
    cdef Range rows = part_range(job.n_rows, job.parts, part)
    cdef const uint32_t* buckets = job.buckets
    cdef const double* values = job.values
    cdef double* scores = job.scores
    cdef Py_ssize_t row
    for row in range(rows.start, rows.stop):
        scores[row] += values[buckets[row] >> 1]


cdef class LineSearch:
    """Works on the rows of one tree at a time, for one caller at a time.

    Call `assign` first. Results have an entry for every node, which is 0 where no row counts.

    Parameters
    ----------
    n_rows : int
    threads : int
        The most that may be used.
    """

    cdef LeafJob job
    cdef Team team
    cdef int threads
    cdef Arena arena  # owns the working arrays of `job`

    def __cinit__(self, Py_ssize_t n_rows, int threads):
        self.team = make_team(threads)
        self.job.team = &self.team
        self.job.n_rows = n_rows
        self.job.parts = count_parts(&self.team, n_rows)
        self.threads = min(self.team.threads, self.job.parts)

    def __dealloc__(self):
        release_arena(&self.arena)

    def assign(self, leaves, Py_ssize_t n_nodes, active=None):
        """Record which leaf each row is in.

        Parameters
        ----------
        leaves : ndarray of int32, shape (rows,), or None
            As `TreeBuilder.grow` reports them. None puts every row in node 0.
        n_nodes : int
        active : ndarray of bool, shape (rows,), optional
            The rows that count in sums and percentiles. The others may hold any value.
        """
        cdef LeafJob* job = &self.job
        cdef Team each_part = make_team(1)
        job.n_nodes = 0
        job.leaves = as_int32s(leaves, job.n_rows)
        job.active = as_bools(active, job.n_rows)
        if not 0 < n_nodes < 1LL << 31:
            raise ValueError(f"a tree cannot have {n_nodes} nodes")
        each_part.threads = job.parts  # there is a tally for each part, and not for each thread
        self.arena.team = &each_part
        reserve_scratch(&self.arena, &job.tallies, 2 * n_nodes * TALLY_WORDS * sizeof(int64_t))
        reserve_array(&self.arena, &job.buckets, job.n_rows * sizeof(uint32_t))
        reserve_array(&self.arena, &job.scales, 2 * n_nodes * sizeof(double))
        reserve_array(&self.arena, &job.starts, 2 * n_nodes * sizeof(int64_t))
        raise_failure(&each_part)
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
        cdef LeafJob* job = self.begin()
        result = np.empty(job.n_nodes)
        cdef double* sums = as_doubles(result, job.n_nodes)
        job.values = as_doubles(terms, job.n_rows)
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
        cdef LeafJob* job = self.begin()
        result = np.full(job.n_nodes, share, np.float64)
        job.shares = as_doubles(result, job.n_nodes)
        job.values = as_doubles(values, job.n_rows)
        job.weights = as_doubles(weights, job.n_rows)
        reserve_array(&self.arena, &job.keys, job.n_rows * 8)
        reserve_array(&self.arena, &job.key_weights, 0 if weights is None else job.n_rows * 8)
        with nogil:
            select_in_leaves(job)
        raise_failure(job.team)
        return result

    def add(self, values not None, scores not None):
        """Add its leaf's entry in `values` to each row's score, whether or not the row counts."""
        cdef LeafJob* job = self.begin()
        job.values = as_doubles(values, job.n_nodes)
        job.scores = as_doubles(scores, job.n_rows)
        with nogil:
            run_tasks(job.team, add_part, job, job.parts)
        raise_failure(job.team)

    def take_steps(self, trees, Py_ssize_t tree, steps not None, double rate, scores not None):
        """Give one of `trees` the leaf values `rate * steps`, and add them to its rows' scores.

        An inner node gets the mean of its children, weighted by their cover.
        """
        cdef LeafJob* job = self.begin()
        cdef Py_ssize_t node, left, count = job.n_nodes
        cdef double share, cover
        first, last = trees.starts[tree : tree + 2].tolist()
        nodes, written = trees.nodes[first:last].view(np.uint8), trees.values[first:last]
        cdef const Node* records = <const Node*> address(nodes, cnp.NPY_UINT8, count * sizeof(Node))
        cdef const double* found = as_doubles(steps, count)
        cdef double* values = as_doubles(written, count)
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

    cdef LeafJob* begin(self) except NULL:
        if self.job.n_nodes == 0:
            raise ValueError("assign the rows to leaves first")
        self.team = make_team(self.threads)
        self.arena.team = &self.team
        return &self.job
