from libc.stdint cimport int64_t

from boostcore.engine.split.candidate cimport Search

cdef enum:
    SCAN_BLOCK = 256  # how many thresholds are scored at a time
    SCAN_PADDING = 16  # how many bins past the end a scan may read

cdef bint scan_run(
    Search* search,
    const int64_t* cumulative,
    Py_ssize_t count,
    const int64_t* missing,
    bint missing_goes_left,
) noexcept nogil
cdef void scan_bins(Search* search, const int64_t* cumulative, Py_ssize_t n_bins) noexcept nogil
