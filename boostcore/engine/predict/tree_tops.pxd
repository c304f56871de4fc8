from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t

from boostcore.engine.predict.thresholds cimport SearchTree

cdef extern from "tree_top.h" nogil:
    enum:
        BITMAP_BYTES
        BLOCK_ROWS
        CHUNK_BYTES

    ctypedef struct Bitmap:
        pass

    Bitmap load_bitmap(const uint8_t* bytes)
    void store_bitmap(uint8_t* bytes, Bitmap bitmap)
    Bitmap fill_bitmap(uint8_t byte)
    Bitmap in_both(Bitmap first, Bitmap second)
    Bitmap in_either(Bitmap first, Bitmap second)
    Bitmap in_one(Bitmap first, Bitmap second)
    void join_digits(const Bitmap* digits, uint8_t* bytes)
    void split_digits(const uint8_t* bytes, Bitmap* digits)
    Bitmap outside_set(const uint8_t* planes, const uint8_t* bit_set, uint32_t chunks, size_t count)

cdef enum:
    MAX_SPLITS = 255  # so that a position is one byte
    TABLE_SLACK = 128  # words that a vector lookup may read past the last values
    # The bitmaps of a block start with these. Those of the features follow.
    ALL_ROWS = 0
    NO_ROWS = 1
    FIRST_SET_BITMAP = 2  # one for each categorical split of the tree at hand
    FIRST_FEATURE_BITMAP = FIRST_SET_BITMAP + MAX_SPLITS


# One split of a tree top. All fields are offsets in bytes. The rows that would go right are those
# in the bitmap after `coarse`, and those that are in both `coarse` and `fine`.
cdef struct TopSplit:
    uint32_t coarse
    uint32_t fine
    uint16_t first  # the boundary before its first exit
    uint16_t middle  # the boundary that it draws
    uint32_t stop  # the boundary after its last exit


# The test of a categorical split, which fills that split's `fine` bitmap.
cdef struct SetTest:
    uint32_t first_plane
    uint32_t first_chunk  # in `PackedView.bit_sets`
    uint32_t n_chunks


# The splits of one tree that all rows of a block take together.
cdef struct TreeTop:
    Py_ssize_t tree
    const TopSplit* splits  # each after its parent
    Py_ssize_t n_splits
    const SetTest* sets
    Py_ssize_t n_sets
    const int32_t* exits  # by position: the node that its rows have reached after the last split
    const double* values  # by position: the first value of that node, if it is a leaf
    const uint32_t* lower_halves  # of those values
    const uint32_t* upper_halves
    int depth_below  # the longest walk from an exit to a leaf; 0 if every exit is a leaf


# Where a block keeps a used feature for the tree tops: in bitmaps if it is numeric, and otherwise
# in planes. It has neither if no tree top tests it.
#
# A feature with few thresholds has a bitmap of all rows, one of the missing rows, and one for each
# threshold with the rows above it. Any other has ranks of two digits, and three runs of bitmaps:
#
# 1. for each high digit and one more, the rows with at least that digit;
# 2. the same again, each with the missing rows as well;
# 3. for each low digit, the rows with at least that digit.
cdef struct TopFeature:
    Py_ssize_t first  # bitmap or plane
    int32_t count  # of bitmaps or planes
    int32_t n_coarse  # the length of the first run, or 0 if there are few thresholds
    int32_t low_bits  # the width of the low digit
    int32_t zero_rank  # the rank of the value 0


# What the kernels read of a `TreeTops`, without the GIL.
cdef struct TreeTopsView:
    const TreeTop* tops  # sorted by output, and for one output in the order of the trees
    int32_t* places  # by tree: its place in `tops`
    TopFeature* features  # by used feature
    const SearchTree* thresholds  # by used feature
    Py_ssize_t n_bitmaps
    Py_ssize_t n_planes
    uint8_t* walked_inputs  # by input: whether a node below some tree top tests it
    bint has_walks


cdef class TreeTops:
    cdef TreeTopsView view
    cdef list buffers
