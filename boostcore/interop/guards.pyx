"""The walk that rewrites one tree so that the marker goes wherever NaN goes (see `marker.py`)."""

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY
from libc.stdint cimport uint8_t

from boostcore.engine.base.node cimport Node
from boostcore.engine.runtime.pointers cimport address, as_bools

cnp.import_array()

cdef enum:
    LEAF = -1

# What the splits on a path have shown about a feature's value. In each of these cases, later splits
# on the feature need no guard.
cdef enum:
    NOT_MARKER, MISSING, BELOW_MARKER, ABOVE_MARKER


cdef inline dict learned(dict known, int feature, int fact):
    cdef dict more = known.copy()
    more[feature] = fact
    return more


@cython.final
cdef class MarkerRouter:
    """Rewrites one sound tree, breadth first.

    A split that would send the marker away from NaN gets two guards above it. For a marker below
    the threshold, and NaN going right, that is::

        x < marker:          a copy of the left subtree
        x == marker, or NaN: a copy of the right subtree
        otherwise:           the split itself

    Below a guard the feature needs no other, and a copy omits the splits whose outcome is known.

    Attributes
    ----------
    sources, covers, lefts : list
        For each new node: the old one that it stands for, its cover and its left child.
    guards : dict
        For the place of each guard: its threshold, and whether NaN goes left.
    steps : int
        The work that has been done.
    """

    cdef readonly list sources, covers, lefts
    cdef readonly dict guards
    cdef readonly long long steps
    cdef list paths, are_guarded  # for each new node: what its path shows, and a guard above it
    cdef object arrays, low, high
    cdef const Node* nodes
    cdef const uint8_t* is_bound
    cdef double marker, copy_share

    def __cinit__(self, nodes not None, marker, is_bound not None):
        if not len(nodes):
            raise ValueError("a tree needs a node")
        self.arrays = nodes, is_bound
        self.nodes = <const Node*> address(nodes, cnp.NPY_VOID, len(nodes))
        self.is_bound = as_bools(is_bound, len(nodes))
        self.marker, self.copy_share = marker.value, marker.copy_share
        self.low, self.high, self.guards = marker.low, marker.high, {}
        self.sources, self.covers, self.lefts, self.paths, self.are_guarded = [], [], [], [], []
        self.enqueue(0, self.nodes[0].cover, {}, False)

    def rewrite(self, long long room, long long patience):
        """Make the new nodes, or return False if there is no room for them."""
        cdef Py_ssize_t node, place = -1
        cdef dict known
        while place + 1 < len(self.sources):
            place += 1
            node, known = self.sources[place], self.paths[place]
            self.lefts.append(len(self.sources) if self.nodes[node].left else 0)
            if not self.nodes[node].left:
                continue
            if (
                self.feature(node) == LEAF
                or self.feature(node) in known
                or self.marker_left(node) == self.nan_left(node)
            ):
                self.split(node, self.covers[place], known)
            else:
                self.guards[place] = self.guard(
                    node, self.covers[place], known, self.are_guarded[place]
                )
            self.steps += len(known) + self.nodes[node].category_count
            if len(self.sources) > room or self.steps > patience:
                return False
        return True

    cdef inline int feature(self, Py_ssize_t node) noexcept:
        return self.nodes[node].feature if self.is_bound[node] else LEAF

    cdef inline bint marker_left(self, Py_ssize_t node) noexcept:
        return self.nodes[node].threshold >= self.marker

    cdef inline bint nan_left(self, Py_ssize_t node) noexcept:
        return self.nodes[node].missing_goes_left != 0

    cdef inline double share(self, Py_ssize_t child, Py_ssize_t parent) noexcept:
        cdef double whole = self.nodes[parent].cover
        return self.nodes[child].cover / whole if whole else 0.5

    cdef int split(self, Py_ssize_t node, double cover, dict known) except -1:
        """Queue the children of a split that stays as it is."""
        cdef int feature = self.feature(node)
        cdef Py_ssize_t child, left = self.nodes[node].left
        cdef dict shown
        for child in range(left, left + 2):
            shown = known
            if feature != LEAF and (child == left) != self.nan_left(node) and feature not in known:
                shown = learned(known, feature, NOT_MARKER)
            self.add(child, cover * self.share(child, node), shown)
        return 0

    cdef tuple guard(self, Py_ssize_t node, double cover, dict known, bint is_guarded):
        """Queue the children of a guard, and return its threshold and whether NaN goes left."""
        cdef int feature = self.feature(node)
        cdef bint is_low = self.marker_left(node)
        cdef Py_ssize_t nan_side = self.nodes[node].left + is_low
        cdef Py_ssize_t other_side = self.nodes[node].left + (not is_low)
        cdef double sliver = cover * self.copy_share
        cdef list column
        outer, inner = (self.low, self.high) if is_low else (self.high, self.low)
        cdef bint is_outer = outer is not None and not is_guarded
        if is_outer:
            beyond = learned(known, feature, BELOW_MARKER if is_low else ABOVE_MARKER)
            self.add(other_side, sliver, beyond)
            self.enqueue(node, cover, known, True)
        elif self.nodes[node].threshold == INFINITY:
            # The split only sets NaN apart, so the guard can take its place and copy nothing.
            rest = learned(known, feature, NOT_MARKER)
            self.add(nan_side, cover * self.share(nan_side, node), known)
            self.add(other_side, cover * self.share(other_side, node), rest)
        else:
            self.add(nan_side, sliver, learned(known, feature, MISSING))
            self.enqueue(node, cover, learned(known, feature, NOT_MARKER), False)
        if not is_low:
            for column in (self.sources, self.covers, self.paths, self.are_guarded):
                column.append(column.pop(len(column) - 2))
        if is_outer:
            return float(outer or 0.0), not is_low
        # No number lies beyond an infinite marker, so every one that is left goes with it.
        return INFINITY if inner is None else inner, is_low

    cdef int add(self, Py_ssize_t node, double cover, dict known) except -1:
        """Queue a subtree, less the splits at its top whose outcome the path determines."""
        cdef int shown
        cdef bint goes_left
        while self.feature(node) != LEAF:
            shown = known.get(self.feature(node), NOT_MARKER)
            goes_left = self.nan_left(node) if shown == MISSING else self.marker_left(node)
            if shown == NOT_MARKER or (shown != MISSING and goes_left != (shown == BELOW_MARKER)):
                break
            node = self.nodes[node].left + (not goes_left)
            self.steps += 1
        return self.enqueue(node, cover, known, False)

    cdef int enqueue(self, Py_ssize_t node, double cover, dict known, bint is_guarded) except -1:
        self.sources.append(node)
        self.covers.append(cover)
        self.paths.append(known)
        self.are_guarded.append(is_guarded)
        return 0
