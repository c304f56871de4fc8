# Binned features in memory.
#
# A feature's bins are numbered from 0, and the number after its last bin means missing. Small codes
# in contiguous columns keep the histogram loop's reads short and sequential. A feature is one of:
#
#   plain    a contiguous column of its own, one byte a row, or two if it has more than 256 codes
#   bundled  in a byte column with others; a code stands for one combination of their bins
#   sparse   only the cells that the input stores: by column for routing, by row for histograms
#
# Best-first growth makes many passes for a few scattered rows each, and a row of columns costs a
# cache line per column. So for it, the byte columns of a large table are also kept row by row.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t

# What a column stores for each row: a bin's number or, in a bundle, a combination's.
ctypedef fused Code:
    uint8_t
    uint16_t

cdef enum:
    BYTE_CODES = 256
    SPARSE = -1
    CONSTANT = -2  # not stored, since it can split nothing


# What a bundle's codes mean for one of its features.
cdef struct BundleDecoder:
    uint8_t bins[BYTE_CODES]  # by code
    uint8_t rare_codes[BYTE_CODES]  # those that do not stand for the feature's default bin
    int32_t n_rare


# One feature's bins, and where its codes are stored.
cdef struct BinnedFeature:
    const double* edges  # n_bins - 1 of them
    const BundleDecoder* decoder  # NULL unless bundled
    const uint8_t* is_rare  # per category, whether no split may list it; or NULL
    int64_t first_bin  # its offset in a stored histogram or, if sparse, in its group's sums
    int32_t n_bins
    int32_t n_codes  # n_bins, and one more if a value may be missing
    int32_t default_bin  # bundled or sparse: the bin that is the node's total less the others
    int32_t column  # or SPARSE, or CONSTANT
    int32_t common_levels  # the categories that count when `one_hot_below` is applied
    int32_t rank  # its number among the features that are stored
    int32_t next_member  # the next feature in its column, or -1
    bint categorical


# One code per row, for a plain feature or for a bundle.
cdef struct CodeColumn:
    uint8_t* codes
    int32_t n_codes
    int32_t first_member  # -1 once its feature has moved into a bundle
    int64_t first_code  # how many codes the columns before it have
    int32_t scan_bins  # a histogram of so many plain bins takes as long to search
    int32_t place_in_row  # of its byte in `BinnedLayout.row_codes`
    bint two_byte


# Some sparse features, with their entries by row. Threads take whole groups, so they share no sums.
cdef struct SparseGroup:
    const int32_t* features
    Py_ssize_t n_features
    Py_ssize_t n_sums  # one per code of each feature, except its default bin
    Py_ssize_t first_sum  # after the codes of all columns, and the sums of earlier groups
    Py_ssize_t n_bins
    int64_t* row_starts
    uint32_t* positions  # for each entry, the sums that it is added to
    bint has_short_rows


# A whole binned table. The `entry_` arrays hold its sparse features by column.
cdef struct BinnedLayout:
    Py_ssize_t n_rows
    Py_ssize_t n_features
    Py_ssize_t n_stored  # the features that are not constant
    int32_t* stored_features  # their numbers
    BinnedFeature* features
    Py_ssize_t n_columns
    CodeColumn* columns
    uint8_t* row_codes  # (rows, row_bytes), or NULL
    Py_ssize_t row_bytes
    Py_ssize_t n_dense_bins  # the bins of all plain and bundled features
    Py_ssize_t n_root_sums  # the codes of all columns, and the sums of all sparse groups
    Py_ssize_t most_bins
    Py_ssize_t n_groups
    SparseGroup* groups
    const int64_t* entry_starts  # by feature
    const int32_t* entry_rows
    uint16_t* entry_bins
