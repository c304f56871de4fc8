# build: per SIMD level
"""The scan of a histogram under LightGBM's limits: estimated row counts and factors on the gain.

Its histograms hold no counts. A bin's rows are estimated as its share of the node's hessians times
the node's rows, rounded, and the estimates are added up from one end. They only rise, so the
thresholds that leave both children enough rows are one range, which the common scan then searches.
The scan also tells whether the feature can split the node at all, since LightGBM gives up a feature
for a whole subtree once it cannot. Packed sums hold true counts, which give the range directly.
"""

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy

from boostcore.engine.runtime.intrinsics cimport word_to_double
from boostcore.engine.runtime.threads cimport Range, count_tiles
from boostcore.engine.split.candidate cimport beats, clear_split, split_bytes
from boostcore.engine.split.category_scan cimport scan_categories
from boostcore.engine.split.gain cimport SplitRule, pair_score
from boostcore.engine.split.gradient_sums cimport gradient_of, hessian_of, subtract_sums
from boostcore.engine.split.numeric_scan cimport SCAN_PADDING, scan_bins, scan_run

cdef enum:
    FEW_BINS = 4  # up to here, a padded vector loop is slower than a scalar one
    SMALL_NODE = 32  # in children of the least weight
    STRIDE = 8  # bins

cdef double MARGIN = 1 + 2.0**-30  # far more than rounding can move a score


# The thresholds that may be tried with the missing values on the right, and on the left.
cdef struct Allowed:
    Range right
    Range left
    const int64_t* missing  # their sums, or NULL


cdef inline int32_t rounded_rows(
    int64_t hessian, Py_ssize_t words, double rows_per_hessian
) noexcept nogil:
    # A narrow sum has fewer exact digits than a float32, which doubles the bins in a vector.
    if words == 1:
        return <int32_t> (<float> <int32_t> hessian * <float> rows_per_hessian + <float> 0.5)
    return <int32_t> (word_to_double(hessian) * rows_per_hessian + 0.5)


cdef inline int64_t estimate_rows(
    const FeatureBins* bins, Py_ssize_t words, double rows_per_hessian, Py_ssize_t padded
) noexcept nogil:
    """Write each bin's estimated rows, and 0 up to `padded` after the first. Return their sum."""
    cdef const int64_t* cumulative = bins.cumulative
    cdef int32_t* rows = bins.rows
    cdef uint32_t total = rounded_rows(cumulative[0], words, rows_per_hessian)
    cdef uint64_t hessian
    cdef int32_t own
    cdef Py_ssize_t i, last = bins.count - 1
    rows[0] = total
    for i in range(padded):
        hessian = <uint64_t> cumulative[(i + 1) * words] - <uint64_t> cumulative[i * words]
        # A mask and not a choice, which would keep the loop from being vectorised.
        hessian &= <uint64_t> (<int64_t> (i - last) >> 63)
        own = rounded_rows(hessian, words, rows_per_hessian)
        rows[i + 1] = own
        total += own
    return total


cdef inline int64_t block_rows(const int32_t* rows) noexcept nogil:
    cdef uint32_t total = 0
    cdef Py_ssize_t i
    for i in range(SCAN_PADDING):
        total += rows[i]
    return total


cdef inline Range range_of(
    const Search* search, const FeatureBins* bins, int64_t total, int64_t before, Py_ssize_t count
) noexcept nogil:
    """Return the allowed ones of the first `count` thresholds, if `before` more rows go left."""
    cdef const int32_t* rows = bins.rows
    cdef int64_t more, least = search.rule.min_rows, left = before + rows[0]
    cdef int64_t right = search.node.rows - before - total
    cdef Py_ssize_t start = 0, stop = bins.count
    while left < least and start + SCAN_PADDING < bins.count:
        more = block_rows(rows + start + 1)
        if left + more >= least:
            break
        start, left = start + SCAN_PADDING, left + more
    while left < least and start + 1 < bins.count:
        start += 1
        left += rows[start]
    if left < least:
        return Range(0, 0)
    while stop - SCAN_PADDING > start:
        more = block_rows(rows + stop - SCAN_PADDING)
        if right + more >= least:
            break
        stop, right = stop - SCAN_PADDING, right + more
    while stop > start and right < least:
        stop -= 1
        right += rows[stop]
    return Range(start, min(stop, count))


cdef inline Py_ssize_t count_below(
    const FeatureBins* bins, int64_t mask, int64_t rows
) noexcept nogil:
    """Count by binary search the packed prefix sums that hold fewer rows than this."""
    cdef Py_ssize_t half, low = 0, count = bins.count
    while count > 1:
        half = count >> 1
        low += half * ((bins.cumulative[2 * (low + half - 1)] & mask) < rows)
        count -= half
    return low + ((bins.cumulative[2 * low] & mask) < rows)


cdef inline Range counted_range(
    const Search* search, const FeatureBins* bins, int64_t before, Py_ssize_t count
) noexcept nogil:
    """Do as `range_of` does, by the counts in packed sums."""
    cdef int64_t mask = search.rule.format.count_mask, least = search.rule.min_rows
    cdef Py_ssize_t stop = count_below(bins, mask, search.node.rows - least - before + 1)
    return Range(count_below(bins, mask, least - before), min(stop, count))


cdef inline Range heavy_range(const Search* search, const FeatureBins* bins) noexcept nogil:
    """Return whole strides of thresholds, outside which a child is too light. None is missing."""
    cdef Py_ssize_t place, words = search.rule.format.words, light = 0, not_past = 0
    cdef int64_t hessian, least = <int64_t> (search.rule.min_hessian / MARGIN)
    cdef int64_t most = hessian_of(search.total, words) - least
    for place in range(1, count_tiles(bins.count, STRIDE)):
        hessian = hessian_of(bins.cumulative + place * STRIDE * words, words)
        light += hessian < least
        not_past += hessian <= most
    return Range(light * STRIDE, min((not_past + 1) * STRIDE, bins.count - 1))


cdef inline Allowed find_allowed(Search* search, const FeatureBins* bins) noexcept nogil:
    cdef Py_ssize_t count = bins.count, words = search.rule.format.words
    cdef const int64_t* last = bins.cumulative + (count - 1) * words
    cdef int64_t total, missing_rows, hessian = hessian_of(search.total, words)
    cdef Py_ssize_t padded = (count - 2 + SCAN_PADDING) & ~<Py_ssize_t> (SCAN_PADDING - 1)
    cdef double rows_per_hessian = search.node.rows_per_hessian
    cdef Allowed allowed = Allowed(Range(0, count), Range(0, count - 1), NULL)
    cdef Range other
    if hessian_of(last, words) != hessian:
        subtract_sums(search.scratch, search.total, last, words)
        allowed.missing = search.scratch
    if search.rule.format.count_mask:
        missing_rows = search.node.rows - (last[0] & search.rule.format.count_mask)
        allowed.left = counted_range(search, bins, missing_rows, count - 1)
        if missing_rows:
            allowed.right = counted_range(search, bins, 0, count)
    elif allowed.missing == NULL and not search.rule.estimates_rows and count > SCAN_PADDING:
        # The scan would refuse the others too, but in a small node they are most of them.
        if search.rule.min_hessian * SMALL_NODE > hessian:
            allowed.left = heavy_range(search, bins)
    if not search.rule.estimates_rows:
        return allowed
    if count <= FEW_BINS:
        total = estimate_rows(bins, words, rows_per_hessian, (count - 1) & (FEW_BINS - 1))
    elif words == 1:
        total = estimate_rows(bins, 1, rows_per_hessian, padded)
    else:
        total = estimate_rows(bins, 2, rows_per_hessian, padded)
    # The side that is not added up gets the node's other rows, and with them all rounding errors.
    allowed.left = range_of(search, bins, total, search.node.rows - total, count - 1)
    if allowed.missing != NULL:
        missing_rows = <int64_t> (hessian_of(allowed.missing, words) * rows_per_hessian + 0.5)
        missing_rows = search.node.rows - total - missing_rows if bins.starts_at_zero else 0
        allowed.right = range_of(search, bins, total, missing_rows, count)
    elif bins.may_be_missing and not bins.starts_at_zero:
        # LightGBM scans from both ends, though this node has no missing value to place.
        other = range_of(search, bins, total, 0, count - 1)
        if allowed.left.start >= allowed.left.stop:
            allowed.left = other
        elif other.start < other.stop:
            allowed.left.start = min(allowed.left.start, other.start)
            allowed.left.stop = max(allowed.left.stop, other.stop)
    return allowed


cdef inline void scan_range(
    Search* search, const FeatureBins* bins, Range tried, const int64_t* missing, bint goes_left
) noexcept nogil:
    cdef const int64_t* first = bins.cumulative + tried.start * search.rule.format.words
    if scan_run(search, first, tried.stop - tried.start, missing, goes_left):
        search.best.bin += tried.start


cdef inline void scan_allowed(
    Search* search, const FeatureBins* bins, const Allowed* allowed
) noexcept nogil:
    if allowed.missing != NULL:
        scan_range(search, bins, allowed.right, allowed.missing, False)
    scan_range(search, bins, allowed.left, allowed.missing, allowed.missing != NULL)


cdef inline double score_at(
    const Search* search, const FeatureBins* bins, const Allowed* allowed, Py_ssize_t bin
) noexcept nogil:
    """Return a threshold's score under a plain rule, with any missing values on the left."""
    cdef const SplitRule* rule = search.rule
    cdef Py_ssize_t words = rule.format.words
    cdef const int64_t* sums = bins.cumulative + bin * words
    cdef int64_t hessian = hessian_of(sums, words), gradient = gradient_of(sums, words, 0)
    if allowed.missing != NULL:
        hessian += hessian_of(allowed.missing, words)
        gradient += gradient_of(allowed.missing, words, 0)
    cdef int64_t other = hessian_of(search.total, words) - hessian
    if min(hessian, other) < rule.min_hessian:
        return 0.0
    return pair_score(
        gradient, hessian, gradient_of(search.total, words, 0) - gradient, other, rule.penalty
    )


cdef inline bint is_settled_quickly(
    Search* search, const FeatureBins* bins, const Allowed* allowed
) noexcept nogil:
    """Search the feature if its middle threshold clearly gains enough, as it usually does."""
    cdef Range tried = allowed.left
    if not search.rule.plain or tried.start >= tried.stop:
        return False
    cdef double score = score_at(search, bins, allowed, (tried.start + tried.stop) >> 1)
    if score <= (search.node.score + search.rule.min_gain) * MARGIN:
        return False
    # Most sparse features have a single threshold, which has now been scored.
    cdef bint has_others = tried.stop - tried.start > 1 or allowed.missing != NULL
    if has_others or search.tier < search.best.tier or (
        score * MARGIN >= search.node.score + search.best.gain
    ):
        scan_allowed(search, bins, allowed)
    return True


cdef inline bint gains_enough(const SplitRule* rule, const Split* split) noexcept nogil:
    return split.gain > 0 and split.gain >= rule.min_gain


cdef bint scan_limited(Search* search, const FeatureBins* bins) noexcept nogil:
    """Search a feature, and tell whether the node's children should still try it."""
    cdef const SplitRule* rule = search.rule
    cdef Split* best = search.best
    cdef bint is_plain = not (bins.common_levels or rule.random_thresholds)
    cdef bint can_split
    cdef Allowed allowed
    if is_plain:
        allowed = find_allowed(search, bins)
        if allowed.missing == NULL and allowed.left.start >= allowed.left.stop:
            return False
    if is_plain and rule.gain_factors == NULL:
        if not rule.abandons_features:
            scan_allowed(search, bins, &allowed)
            return True
        if is_settled_quickly(search, bins, &allowed):
            return True
    # The feature's own best split is needed, and not only one that beats the other features'.
    search.best = bins.trial
    clear_split(search.best)
    if is_plain:
        scan_allowed(search, bins, &allowed)
    elif bins.common_levels:
        scan_categories(search, bins.cumulative, bins.count, NULL, bins.common_levels)
    else:
        scan_bins(search, bins.cumulative, bins.count)
    can_split = gains_enough(rule, search.best)
    if can_split:
        if rule.gain_factors != NULL:
            search.best.gain *= rule.gain_factors[search.feature]
            search.best.gain *= search.node.monotone_factor if search.direction else 1.0
        if beats(search.best.tier, search.best.gain, search.best.place, best):
            memcpy(best, search.best, split_bytes(rule))
    return can_split or rule.random_thresholds > 0
