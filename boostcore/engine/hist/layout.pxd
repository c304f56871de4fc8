# Binned features in memory.
#
# A feature's bins are numbered from 0, and the number after its last bin means missing. A feature
# is stored in one of three ways:
#
#   plain    a contiguous column of its own, one byte a row, or two if it has more than 256 codes
#   bundled  in a byte column with others; a code stands for one combination of their bins
#   sparse   only the cells that the input stores: by column for routing, by row for histograms

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t

cdef enum:
    BYTE_CODES = 256
    SPARSE = -1
    CONSTANT = -2  # not stored, since it can split nothing


cdef struct Decoder:
    uint8_t bins[BYTE_CODES]  # by code
    uint8_t rare_codes[BYTE_CODES]  # those that do not stand for the feature's default bin
    int32_t n_rare


cdef struct Feature:
    const double* edges  # n_bins - 1 of them
    const Decoder* decoder  # NULL unless bundled
    int64_t cell_start  # in a stored histogram, or, if sparse, in its group's sums
    int32_t n_bins
    int32_t n_codes  # n_bins, and one more if a value may be missing
    int32_t default_bin  # bundled or sparse: found as the node's total less the other bins
    int32_t column  # or SPARSE, or CONSTANT
    int32_t next_member  # the next feature in its column, or -1
    bint categorical


cdef struct CodeColumn:
    uint8_t* codes
    int32_t n_codes
    int32_t first_member  # -1 once its feature has moved into a bundle
    bint wide


# Sparse features are cut into groups of like size, so that threads share no sums.
cdef struct SparseGroup:
    const int32_t* features
    Py_ssize_t n_features
    Py_ssize_t n_cells  # one per code of each feature, except its default bin
    Py_ssize_t n_bins
    const int64_t* row_starts
    const uint32_t* cells  # where each entry of each row is summed


cdef struct BinnedLayout:
    Py_ssize_t n_rows
    Py_ssize_t n_features
    Feature* features
    Py_ssize_t n_columns
    CodeColumn* columns
    Py_ssize_t n_dense_cells  # the bins of all plain and bundled features
    Py_ssize_t most_bins
    Py_ssize_t n_groups
    SparseGroup* groups
    const int64_t* entry_starts  # by feature
    const int32_t* entry_rows
    uint16_t* entry_bins
