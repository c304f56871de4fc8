# build: per SIMD level
"""The area under the ROC curve of unweighted probabilities, by counting pairs without a sort.

The area is the share of the pairs of a positive and a negative row that are in order, where a tie
counts half. A probability becomes a key that grows about as its log odds do, so equal stretches of
keys make buckets of similar sizes. Threads deal the keys out, with each bucket's negative rows
before its positive ones. Within a bucket the negative keys are put into small cells, and a positive
key is compared only with those of its own cell. All counts are integers, so their order is free.
"""

cimport numpy as cnp
from libc.stdint cimport INT32_MAX, INT64_MAX, int64_t, uint32_t
from libc.string cimport memset

from boostcore.engine.base.exp_log cimport to_bits
from boostcore.engine.runtime.intrinsics cimport prefetch
from boostcore.engine.runtime.pointers cimport address, as_doubles, as_int64s
from boostcore.engine.runtime.threads cimport (
    BLOCK_ROWS, ROWS_PER_THREAD, Range, Team, count_parts, make_team, part_range, raise_failure,
    run_tasks,
)

import numpy as np

cnp.import_array()

cdef enum:
    BUCKET_ROWS = 1024  # the most that a bucket holds on average, until there are MOST_BUCKETS
    MOST_BUCKETS = 1024
    SAMPLES = 256  # the rows whose keys give the buckets' range
    KEYS_AHEAD = 12  # there are too many buckets for the processor to foresee the next line of each
    FEW_PAIRS = 256  # up to this many are all compared
    PROBED_KEYS = 4096  # the most negative keys that are put into cells, and the most cells
    PROBE = 4  # the keys that are compared at a time
    CROWDED_CELL = 32
    CUTS = 256  # the stretches of a large or crowded range

cdef int64_t HALF = to_bits(0.5)
# The buckets' range leaves out keys beyond this distance from HALF, such as those of 0 and 1.
cdef int64_t REACH = HALF - to_bits(2.0**-54)


# A thread's room for the negative keys of one bucket.
cdef struct Cells:
    uint32_t starts[PROBED_KEYS + 1]
    int64_t keys[PROBED_KEYS + PROBE]


# One call of `roc_area`. Slot 2b holds the negative rows of bucket b, and 2b + 1 its positive ones.
cdef struct Job:
    const double* labels
    const double* chances
    Py_ssize_t n_rows, n_buckets, parts
    int64_t low, high  # keys outside this range go to the buckets at its ends
    int shift
    int64_t* places  # (parts, slots): the rows of each, and then where they go
    int64_t* starts  # of the slots
    int64_t* keys
    int64_t* spare
    Cells* cells  # by thread
    int64_t* halves  # by bucket: its own pairs in order, in halves
    bint is_unsuited


cdef inline int64_t key_of(double chance) noexcept nogil:
    """Return an integer that orders like a probability. Above one half, 1 - chance is exact."""
    cdef int64_t near = to_bits(min(chance, 1 - chance)) & INT64_MAX
    return near if chance < 0.5 else (HALF - near) + HALF


cdef inline int shift_for(int64_t span, Py_ssize_t n_cells) noexcept nogil:
    """Return the least shift that takes a span of keys below a number of cells."""
    cdef int shift = 0, step = 32
    while step:
        shift += step * (span >> (shift + step - 1) >= n_cells)
        step //= 2
    return shift


cdef inline void read_block(
    const Job* job, Py_ssize_t start, Py_ssize_t size, int64_t* keys, int64_t* slots
) noexcept nogil:
    cdef const double* chances = job.chances + start
    cdef const double* labels = job.labels + start
    cdef int64_t low = job.low, high = job.high, shift = job.shift
    cdef Py_ssize_t i
    for i in range(size):
        keys[i] = key_of(chances[i])
        slots[i] = 2 * ((min(max(keys[i], low), high) - low) >> shift) + (labels[i] > 0)


cdef void count_slots(void* context, Py_ssize_t part, int thread) noexcept nogil:
    cdef Job* job = <Job*> context
    cdef Range own = part_range(job.n_rows, job.parts, part)
    cdef int64_t* counts = job.places + part * 2 * job.n_buckets
    cdef int64_t[BLOCK_ROWS] keys, slots
    cdef Py_ssize_t i, size, start = own.start
    cdef int64_t n_suited
    cdef double chance, label
    while start < own.stop:
        size, n_suited = min(own.stop - start, <Py_ssize_t> BLOCK_ROWS), 0
        for i in range(start, start + size):
            chance, label = job.chances[i], job.labels[i]
            n_suited += (chance >= 0) & (chance <= 1) & ((label == 0) | (label == 1))
        if n_suited < size:
            job.is_unsuited = True
            return
        read_block(job, start, size, keys, slots)
        for i in range(size):
            counts[slots[i]] += 1
        start += size


cdef void deal_keys(void* context, Py_ssize_t part, int thread) noexcept nogil:
    cdef const Job* job = <const Job*> context
    cdef Range own = part_range(job.n_rows, job.parts, part)
    cdef int64_t* ends[2 * MOST_BUCKETS]
    cdef int64_t* end
    cdef int64_t[BLOCK_ROWS] keys, slots
    cdef Py_ssize_t i, size, start = own.start
    for i in range(2 * job.n_buckets):
        ends[i] = job.keys + job.starts[i] + job.places[part * 2 * job.n_buckets + i]
    while start < own.stop:
        size = min(own.stop - start, <Py_ssize_t> BLOCK_ROWS)
        read_block(job, start, size, keys, slots)
        for i in range(size):
            end = ends[slots[i]]
            ends[slots[i]], end[0] = end + 1, keys[i]
            prefetch(end + KEYS_AHEAD)
        start += size


# Some keys, and room for as many.
cdef struct Keys:
    int64_t* values
    int64_t* spare
    Py_ssize_t count


cdef inline int64_t halves_below(const int64_t* keys, Py_ssize_t count, int64_t key) noexcept nogil:
    cdef int64_t total = 0
    cdef Py_ssize_t i
    for i in range(count):
        total += (keys[i] < key) + (keys[i] <= key)
    return total


cdef inline bint spread(
    Keys keys, int64_t low, int shift, Py_ssize_t n_cells, uint32_t* starts, uint32_t most
) noexcept nogil:
    """Order keys by cell in their spare room, unless a cell would get more than the most."""
    cdef uint32_t place = 0, fullest = 0
    cdef Py_ssize_t i, cell
    memset(starts, 0, n_cells * sizeof(uint32_t))
    for i in range(keys.count):
        starts[(keys.values[i] - low) >> shift] += 1
    for i in range(n_cells):
        place, fullest = place + starts[i], max(fullest, starts[i])
        starts[i] = place
    starts[n_cells] = place
    if fullest > most:
        return False
    for i in range(keys.count):
        cell = (keys.values[i] - low) >> shift
        starts[cell] -= 1
        keys.spare[starts[cell]] = keys.values[i]
    return True


cdef int64_t probe_cells(
    Keys negatives, Keys positives, int64_t low, int64_t span, Cells* cells
) noexcept nogil:
    """Return what `count_halves` does, or -1 if the negative keys are too crowded."""
    cdef uint32_t* starts = cells.starts
    cdef int64_t* ordered = cells.keys
    cdef int shift = shift_for(span, min(2 * negatives.count, <Py_ssize_t> PROBED_KEYS))
    cdef Py_ssize_t i, at
    cdef int64_t key, total = 0
    negatives.spare = ordered
    if not spread(negatives, low, shift, (span >> shift) + 1, starts, CROWDED_CELL):
        return -1
    for i in range(PROBE):
        ordered[negatives.count + i] = INT64_MAX
    # The keys of later cells are larger, so a probe may run past the end of its own.
    for i in range(positives.count):
        key = positives.values[i]
        at = starts[(key - low) >> shift]
        total += 2 * at + halves_below(ordered + at, PROBE, key)
        while at + PROBE < starts[((key - low) >> shift) + 1]:
            at += PROBE
            total += halves_below(ordered + at, PROBE, key)
    return total


cdef int64_t count_halves(Keys negatives, Keys positives, Cells* cells) noexcept nogil:
    """Count 2 for each pair whose positive key is the larger, and 1 for each tie."""
    cdef int64_t total = 0, low = INT64_MAX, high = 0
    cdef Py_ssize_t i
    if <int64_t> negatives.count * positives.count <= FEW_PAIRS:
        for i in range(positives.count):
            total += halves_below(negatives.values, negatives.count, positives.values[i])
        return total
    for i in range(negatives.count):
        low, high = min(low, negatives.values[i]), max(high, negatives.values[i])
    for i in range(positives.count):
        low, high = min(low, positives.values[i]), max(high, positives.values[i])
    if low == high:
        return <int64_t> negatives.count * positives.count
    total = -1
    if negatives.count <= PROBED_KEYS:
        total = probe_cells(negatives, positives, low, high - low, cells)
    return total if total >= 0 else count_by_stretch(negatives, positives, low, high - low, cells)


cdef int64_t count_by_stretch(
    Keys negatives, Keys positives, int64_t low, int64_t span, Cells* cells
) noexcept nogil:
    """Cut the keys' range, and count within each stretch."""
    cdef uint32_t[CUTS + 1] below, above
    cdef int shift = shift_for(span, CUTS)
    cdef Py_ssize_t i, n_cells = (span >> shift) + 1
    cdef int64_t total = 0
    spread(negatives, low, shift, n_cells, below, INT32_MAX)
    spread(positives, low, shift, n_cells, above, INT32_MAX)
    for i in range(n_cells):
        total += 2 * <int64_t> below[i] * (above[i + 1] - above[i]) + count_halves(
            Keys(negatives.spare + below[i], negatives.values + below[i], below[i + 1] - below[i]),
            Keys(positives.spare + above[i], positives.values + above[i], above[i + 1] - above[i]),
            cells,
        )
    return total


cdef inline Keys slot_keys(const Job* job, Py_ssize_t slot) noexcept nogil:
    cdef int64_t start = job.starts[slot]
    return Keys(job.keys + start, job.spare + start, job.starts[slot + 1] - start)


cdef void count_bucket(void* context, Py_ssize_t bucket, int thread) noexcept nogil:
    cdef const Job* job = <const Job*> context
    job.halves[bucket] = count_halves(
        slot_keys(job, 2 * bucket), slot_keys(job, 2 * bucket + 1), job.cells + thread
    )


cdef void choose_buckets(Job* job) noexcept nogil:
    cdef Py_ssize_t i
    cdef int64_t key
    cdef double chance
    job.low, job.high = HALF + REACH, HALF - REACH
    for i in range(SAMPLES):
        chance = job.chances[<int64_t> i * job.n_rows // SAMPLES]
        key = key_of(chance if 0 <= chance <= 1 else 0.5)
        key = min(max(key, HALF - REACH), HALF + REACH)
        job.low, job.high = min(job.low, key), max(job.high, key)
    job.shift = shift_for(
        job.high - job.low, min(2 * job.n_rows // BUCKET_ROWS + 1, <Py_ssize_t> MOST_BUCKETS)
    )
    job.n_buckets = ((job.high - job.low) >> job.shift) + 1


cdef void place_slots(Job* job) noexcept nogil:
    """Turn the parts' counts into places within each slot, and set where the slots start."""
    cdef Py_ssize_t slot, part, n_slots = 2 * job.n_buckets
    cdef int64_t* sizes = job.starts + 1
    cdef int64_t* counts
    for part in range(job.parts):
        counts = job.places + part * n_slots
        for slot in range(n_slots):
            counts[slot], sizes[slot] = sizes[slot], sizes[slot] + counts[slot]
    for slot in range(n_slots):
        sizes[slot] += job.starts[slot]


def roc_area(labels not None, chances not None, int threads):
    """Return the area, or None unless the labels are 0 and 1 and the chances lie from 0 to 1."""
    cdef Job job
    job.n_rows, job.is_unsuited = len(labels), False
    job.labels, job.chances = as_doubles(labels, job.n_rows), as_doubles(chances, job.n_rows)
    if not 0 < job.n_rows <= INT32_MAX:
        return None
    cdef Team team = make_team(min(threads, job.n_rows // ROWS_PER_THREAD))
    choose_buckets(&job)
    job.parts = count_parts(&team, job.n_rows)
    places = np.zeros(job.parts * 2 * job.n_buckets, np.int64)
    starts, halves = np.zeros(2 * job.n_buckets + 1, np.int64), np.empty(job.n_buckets, np.int64)
    room = np.empty(2 * job.n_rows + KEYS_AHEAD, np.int64)
    job.places, job.starts = as_int64s(places, len(places)), as_int64s(starts, len(starts))
    job.halves, job.keys = as_int64s(halves, len(halves)), as_int64s(room, len(room))
    cells = np.empty(team.threads * sizeof(Cells), np.uint8)
    job.cells = <Cells*> address(cells, cnp.NPY_UINT8, len(cells))
    job.spare = job.keys + job.n_rows
    with nogil:
        if run_tasks(&team, count_slots, &job, job.parts) and not job.is_unsuited:
            place_slots(&job)
            if run_tasks(&team, deal_keys, &job, job.parts):
                run_tasks(&team, count_bucket, &job, job.n_buckets)
    raise_failure(&team)
    cdef int64_t total = 0, n_negative = 0
    cdef Py_ssize_t bucket
    for bucket in range(0 if job.is_unsuited else job.n_buckets):
        total += job.halves[bucket] + 2 * n_negative * slot_keys(&job, 2 * bucket + 1).count
        n_negative += slot_keys(&job, 2 * bucket).count
    if not 0 < n_negative < job.n_rows:
        return None
    return <double> total / <double> (2 * n_negative * (job.n_rows - n_negative))
