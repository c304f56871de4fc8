"""Trees rewritten as the list of splits that the TreeSHAP sweep visits, in depth-first order.

Whatever does not depend on the row is worked out here, once per model, so the sweep reads one array
from start to end. Nothing recurses, so a tree may be of any depth.
"""

cimport numpy as cnp

from boostcore.engine.base.node cimport Node
from boostcore.engine.predict.packed_nodes cimport PackedView, allocate, used_number
from boostcore.engine.runtime.pointers cimport address, as_doubles

import numpy as np

from boostcore.engine.shap.quadrature import gauss_rule

cnp.import_array()


# A split on the path from the root to the node that is being planned.
cdef struct PathEntry:
    PlannedSplit* split
    int next_side  # the child to plan next; 2 once both are done
    int n_features  # the number of distinct features on the path down to here
    double reach  # the share of the root's cover that comes here


# The state of the depth-first pass over the trees.
cdef struct Planner:
    const PackedView* packed
    const Node* nodes
    PlannedSplit* next  # where the next split goes
    PathEntry* path  # by depth
    int32_t* last_edges  # by used feature: its lowest edge on the path, as 2 * depth + side


cdef void open_split(Planner* planner, Py_ssize_t node, int depth, int side) noexcept nogil:
    cdef PlannedSplit* split = planner.next
    cdef const PathEntry* parent = planner.path + depth - 1
    cdef const PlannedSplit* above
    planner.next += 1
    split.node, split.depth, split.side = planner.packed.nodes[node], depth, side
    cdef const Node* children = planner.nodes + split.node.left
    # Halving keeps the sum finite. Two children that no training row reached get equal shares.
    cdef double left = max(children[0].cover, 0.0) / 2, right = max(children[1].cover, 0.0) / 2
    if left + right == 0:
        left = right = 1
    split.shares[0], split.shares[1] = left / (left + right), right / (left + right)
    split.is_leaf[0], split.is_leaf[1] = children[0].feature < 0, children[1].feature < 0
    split.previous_edge = planner.last_edges[used_number(&split.node)]
    split.zero_fraction = 1
    if split.previous_edge:
        above = planner.path[split.previous_edge >> 1].split
        split.zero_fraction = above.zero_fraction * above.shares[split.previous_edge & 1]
    cdef double reach = parent.reach * parent.split.shares[side] if depth > 1 else 1.0
    planner.path[depth] = PathEntry(split, 0, parent.n_features + (split.previous_edge == 0), reach)


cdef inline void add_leaf(
    const PackedView* packed, Py_ssize_t node, double reach, double* means
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(packed.leaf_width):
        means[i] += reach * packed.values[node * packed.leaf_width + i]


cdef int plan_tree(Planner* planner, Py_ssize_t root, double* means) noexcept nogil:
    """List a tree's splits, add its mean to `means`, and return the most features on a path."""
    cdef int depth = 1, most_features = 0, side
    cdef PathEntry* last
    cdef PlannedSplit* split
    if planner.nodes[root].feature < 0:
        add_leaf(planner.packed, root, 1, means)
        return 0
    open_split(planner, root, depth, 0)
    while depth:
        last = planner.path + depth
        split, side = last.split, last.next_side
        last.next_side += 1
        if side == 2:
            planner.last_edges[used_number(&split.node)] = split.previous_edge
            (planner.next - 1).n_finished += 1
            most_features = max(most_features, last.n_features)
            depth -= 1
        elif split.is_leaf[side]:
            add_leaf(planner.packed, split.node.left + side, last.reach * split.shares[side], means)
        else:
            planner.last_edges[used_number(&split.node)] = 2 * depth + side
            depth += 1
            open_split(planner, split.node.left + side, depth, side)
    return most_features


cdef class Plan:
    """The planned splits of some valid trees. `means` is their cover-weighted mean, by output."""

    def __cinit__(self, trees not None, Py_ssize_t n_outputs, category_counts not None):
        self.packed, self.buffers = PackedNodes(trees, n_outputs, category_counts), []
        self.means = np.zeros(n_outputs)
        cdef const PackedView* packed = &self.packed.view
        cdef PlanView* plan = &self.view
        cdef Py_ssize_t n_trees = packed.n_trees, n_nodes = len(trees.nodes), n_features, tree
        cdef double* means = as_doubles(self.means, n_outputs)
        cdef int64_t* starts = <int64_t*> allocate(self.buffers, n_trees + 1, sizeof(int64_t))
        cdef int32_t* n_points = <int32_t*> allocate(self.buffers, n_trees, sizeof(int32_t))
        cdef list scratch = []
        cdef Planner planner
        planner.packed = packed
        planner.nodes = <const Node*> address(trees.nodes, cnp.NPY_VOID, n_nodes)
        planner.next = <PlannedSplit*> allocate(self.buffers, n_nodes // 2, sizeof(PlannedSplit))
        planner.path = <PathEntry*> allocate(scratch, packed.max_depth + 1, sizeof(PathEntry))
        planner.last_edges = <int32_t*> allocate(scratch, packed.n_used, sizeof(int32_t))
        plan.splits, plan.starts, plan.n_points = planner.next, starts, n_points
        plan.rules = <const double**> allocate(self.buffers, n_trees, sizeof(double*))
        for tree in range(n_trees):
            # With d features on a path, the integrand is a polynomial of degree d - 1.
            n_features = plan_tree(&planner, packed.roots[tree], means + packed.outputs[tree])
            n_points[tree] = (n_features + 1) // 2
            starts[tree + 1] = planner.next - plan.splits
            plan.max_points = max(plan.max_points, n_points[tree])
            rule = gauss_rule(n_points[tree])
            self.buffers.append(rule)
            plan.rules[tree] = as_doubles(rule, 2 * n_points[tree])
