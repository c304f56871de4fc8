# Weighted quantile summaries (Greenwald and Khanna, 2001; with weights, Chen and Guestrin, 2016).
#
# A summary is an ascending list of some of a feature's values, with bounds on their ranks. Its
# error is the most weight that can lie strictly between two neighbours. Merging adds the errors of
# the parts, so as a share of the weight it is no more than the worse one's. Pruning to `size` adds
# one part in `size`.

from libc.stdint cimport int64_t


# A value that a summary keeps, with bounds on its weighted rank.
cdef struct SummaryEntry:
    double value
    int64_t up_to  # at least this much weight is at or below the value
    int64_t before  # at most this much is below it


cdef inline int64_t summary_weight(const SummaryEntry* summary, Py_ssize_t count) noexcept nogil:
    """Return the total weight, which is exact because the greatest value is always kept."""
    return summary[count - 1].up_to if count else 0


cdef inline Py_ssize_t merge_summaries(
    const SummaryEntry* first, Py_ssize_t n_first, const SummaryEntry* second, Py_ssize_t n_second,
    SummaryEntry* merged,
) noexcept nogil:
    cdef Py_ssize_t i = 0, j = 0, count = 0
    cdef bint in_first, in_second
    while i < n_first or j < n_second:
        in_first = j == n_second or (i < n_first and first[i].value <= second[j].value)
        in_second = i == n_first or (j < n_second and second[j].value <= first[i].value)
        merged[count].value = first[i].value if in_first else second[j].value
        merged[count].before = first[i].before if i < n_first else summary_weight(first, i)
        merged[count].before += second[j].before if j < n_second else summary_weight(second, j)
        i += in_first
        j += in_second
        merged[count].up_to = summary_weight(first, i) + summary_weight(second, j)
        count += 1
    return count


cdef inline Py_ssize_t prune_summary(
    SummaryEntry* summary, Py_ssize_t count, Py_ssize_t size
) noexcept nogil:
    """Keep at most `size` + 1 entries, among them the least and the greatest."""
    cdef Py_ssize_t i, kept = 1
    cdef int64_t allowed = 0
    if count <= size + 1:
        return count
    for i in range(1, count):
        allowed = max(allowed, summary[i].before - summary[i - 1].up_to)
    allowed += summary_weight(summary, count) // size
    for i in range(1, count):
        if i == count - 1 or summary[i + 1].before - summary[kept - 1].up_to > allowed:
            summary[kept] = summary[i]
            kept += 1
    return kept
