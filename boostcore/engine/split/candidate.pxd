# A candidate split, and the order among candidates: by tier, then by gain, then by the feature's
# place in the draw. The order is total, so the winner does not depend on which thread saw what.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint64_t
from libc.stdlib cimport qsort

from boostcore.engine.base.exp_log cimport from_bits, to_bits
from boostcore.engine.split.gain cimport SplitRule
from boostcore.engine.split.monotone cimport Bounds

cdef enum:
    NO_FEATURE = -1
    LAST_TIER = 0x7FFFFFFF
    GAIN_BITS = 36  # gains that agree this far are tied: only rounding tells them apart
    FEW_CATEGORIES = 64  # up to here it is fastest to count the smaller codes, in a vector loop


# The best split found so far. In memory the left child's sums follow it, and then its categories.
cdef struct Split:
    double gain
    int32_t feature
    int32_t place  # the feature's place in the node's draw; the earlier one wins a tie
    int32_t tier  # 0, or the place of a redrawn feature, which counts only if no earlier one splits
    int32_t bin  # the last bin that goes left; in sorted blocks, a row of the last value that does
    int32_t next_bin  # in sorted blocks, a row of the first value that goes right
    int32_t category_count
    bint saw_missing
    bint missing_goes_left
    bint has_category_l2  # its children's values bear that penalty too
    int32_t padding  # the sums that follow are aligned


# The search for one node's best split: what the scans of all its features have in common.
cdef struct NodeSearch:
    int32_t number  # of the node
    double score  # of the node as a leaf, plus `shift`
    double shift  # added to scores, so that the node's own is not negative
    Bounds bounds
    uint64_t level_key  # seeds the features that its depth draws
    uint64_t key  # seeds its own features and random thresholds
    int64_t rows  # known only where a rule needs them
    double rows_per_hessian
    double step  # its value as a leaf, under path smoothing
    double monotone_factor  # on the gains of constrained features, where gains have factors


# The search of one feature in one node, on one thread.
cdef struct Search:
    const SplitRule* rule
    const int64_t* total  # the node's gradient sums
    NodeSearch node
    int direction  # of the feature's monotone constraint
    const uint8_t* is_rare  # per category, whether it may not be listed; or NULL
    Split* best
    int64_t* scratch
    int32_t feature
    int32_t place
    int32_t tier


cdef inline int64_t* left_sums(const Split* split) noexcept nogil:
    return <int64_t*> (split + 1)


cdef inline uint16_t* split_categories(const Split* split, const SplitRule* rule) noexcept nogil:
    return <uint16_t*> (left_sums(split) + rule.format.words)


cdef inline int compare_codes(const void* first, const void* second) noexcept nogil:
    return <int> (<const uint16_t*> first)[0] - <int> (<const uint16_t*> second)[0]


cdef inline void sort_categories(Split* split, const SplitRule* rule) noexcept nogil:
    cdef uint16_t* codes = split_categories(split, rule)
    cdef uint16_t copies[FEW_CATEGORIES]
    cdef uint16_t code, rank
    cdef Py_ssize_t i, other, count = split.category_count
    if count > FEW_CATEGORIES:
        qsort(codes, count, sizeof(uint16_t), compare_codes)
        return
    for i in range(FEW_CATEGORIES):
        copies[i] = codes[i] if i < count else 0xFFFF
    for i in range(count):
        code, rank = copies[i], 0
        for other in range(FEW_CATEGORIES):
            rank += copies[other] < code
        codes[rank] = code


cdef inline Py_ssize_t split_bytes(const SplitRule* rule) noexcept nogil:
    return sizeof(Split) + 8 * (rule.format.words + (rule.max_categories + 3) // 4)


cdef inline void clear_split(Split* split) noexcept nogil:
    split.gain = -1.0
    split.feature = NO_FEATURE
    split.place = split.tier = LAST_TIER


cdef inline double rounding_noise(double parent_score) noexcept nogil:
    return parent_score * 2.0**-48


cdef inline double rounded_gain(double score, double parent_score) noexcept nogil:
    """Return the gain of children with this score, rounded to `GAIN_BITS` bits."""
    cdef uint64_t dropped = <uint64_t> 1 << (52 - GAIN_BITS)
    cdef double gain = score - parent_score
    if gain <= rounding_noise(parent_score):
        return 0.0
    return from_bits((to_bits(gain) + dropped // 2) & ~(dropped - 1))


cdef inline bint beats(int32_t tier, double gain, int32_t place, const Split* other) noexcept nogil:
    if tier != other.tier:
        return tier < other.tier
    return gain > other.gain or (gain == other.gain and place < other.place)


cdef inline void claim_best(Search* search, double gain) noexcept nogil:
    search.best.gain = gain
    search.best.feature = search.feature
    search.best.place = search.place
    search.best.tier = search.tier
    search.best.category_count = 0
    search.best.has_category_l2 = False
