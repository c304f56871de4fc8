# Weighted quantile summaries (Greenwald and Khanna, 2001; with weights, Chen and Guestrin, 2016).
#
# A summary is an ascending list of some of a feature's values, with bounds on their ranks. Its
# error is the most weight that can lie strictly between two neighbours. Merging adds the errors of
# the parts, so as a share of the weight it is no more than the worse one's. Pruning to `size` adds
# one part in `size`.

from libc.stdint cimport int64_t


cdef struct Mark:
    double value
    int64_t up_to  # at least this much weight is at or below the value
    int64_t before  # at most this much is below it


cdef inline int64_t summary_weight(const Mark* marks, Py_ssize_t count) noexcept nogil:
    """The greatest value is always kept, and its rank is exact."""
    return marks[count - 1].up_to if count else 0


cdef inline Py_ssize_t merge_summaries(
    const Mark* first, Py_ssize_t n_first, const Mark* second, Py_ssize_t n_second, Mark* merged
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


cdef inline Py_ssize_t prune_summary(Mark* marks, Py_ssize_t count, Py_ssize_t size) noexcept nogil:
    """Keep at most `size` + 1 marks, the least and the greatest among them."""
    cdef Py_ssize_t i, kept = 1
    cdef int64_t allowed = 0
    if count <= size + 1:
        return count
    for i in range(1, count):
        allowed = max(allowed, marks[i].before - marks[i - 1].up_to)
    allowed += summary_weight(marks, count) // size
    for i in range(1, count):
        if i == count - 1 or marks[i + 1].before - marks[kept - 1].up_to > allowed:
            marks[kept] = marks[i]
            kept += 1
    return kept
