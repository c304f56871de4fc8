from libc.stdint cimport int32_t, int64_t, uint64_t

from boostcore.engine.grow.finder cimport Blocks, Finder
from boostcore.engine.grow.quantise cimport QuantisedGradients, RowGradients
from boostcore.engine.grow.state cimport Growth
from boostcore.engine.runtime.threads cimport Team
from boostcore.engine.split.candidate cimport NodeSearch
from boostcore.engine.split.gain cimport Penalty
from boostcore.engine.split.monotone cimport Bounds


# Limits on growth in the user's units. `start_tree` converts some to each tree's fixed point.
cdef struct Limits:
    Penalty penalty
    Py_ssize_t width
    Py_ssize_t max_leaves
    bint best_first
    bint narrow_sums
    double min_child_hessian
    int64_t min_child_rows
    int64_t min_split_rows
    double min_gain
    bint estimates_rows
    bint records_rows
    bint clips_parent_gain
    bint zeroes_unsplit
    double category_smoothing
    double category_l2


cdef class Grower:
    cdef Growth growth
    cdef Finder finder
    cdef Limits limits
    cdef double min_split_hessian  # in the tree's fixed-point units
    cdef int32_t* chosen  # the nodes that the next pass splits
    cdef int32_t* queue
    cdef int32_t* examples  # see `reject_pure_nodes`
    cdef const double* monotone_factors  # by depth
    cdef Py_ssize_t n_monotone_factors
    cdef int64_t* draw_times  # see `draw_by_weight`
    cdef tuple constraints  # keeps alive the arrays that `growth` points into
    # The working arrays of finalise.pyx.
    cdef double* surplus
    cdef int32_t* order
    cdef int64_t* wide_totals
    cdef Bounds* bounds
    cdef double* slot_values
    cdef int32_t* slot_leaves

    cdef void read_rules(self, Blocks blocks, settings) except *
    cdef void read_draws(self, Py_ssize_t n_features, settings) except *
    cdef bint grow(self, RowGradients values, uint64_t key, Team* team) noexcept nogil
    cdef bint prepare(self, QuantisedGradients* quantised, RowGradients values) noexcept nogil
    cdef bint start_tree(self, RowGradients values, uint64_t key) noexcept nogil
    cdef bint reserve_nodes(self, Py_ssize_t count) noexcept nogil
    cdef void add_node(self, Py_ssize_t parent, uint64_t key) noexcept nogil
    cdef void constrain(self, Py_ssize_t parent) noexcept nogil
    cdef NodeSearch make_search(self, Py_ssize_t node) noexcept nogil
    cdef bint deserves_search(self, Py_ssize_t node) noexcept nogil
    cdef bint begin_searches(self, Py_ssize_t first_node) noexcept nogil
    cdef bint draw_weighted_features(self) noexcept nogil
    cdef bint end_searches(self) noexcept nogil
    cdef bint reject_pure_nodes(self) noexcept nogil
    cdef Py_ssize_t choose_all(self) noexcept nogil
    cdef Py_ssize_t choose_within_limit(self) noexcept nogil
    cdef Py_ssize_t rank_splits(self, double* cutoff) noexcept nogil
