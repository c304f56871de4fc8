"""Trees rewritten as the list of splits that the SHAP sweep visits, depth first.

Whatever does not depend on the row is worked out here, once per model. Nothing recurses, so a tree
may be of any depth.
"""

cimport numpy as cnp

from boostcore.engine.base.node cimport Node
from boostcore.engine.predict.packed_nodes cimport StepTable, allocate, source_of_step
from boostcore.engine.runtime.pointers cimport address

import numpy as np

from boostcore.engine.shap.quadrature import gauss_rule

cnp.import_array()


# A split on the path from the root.
cdef struct Turn:
    Visit* visit
    int next_side
    int n_features  # distinct ones down to here
    double reach  # the share of the root's cover that comes here


cdef struct Planner:
    const StepTable* steps
    const Node* nodes
    Visit* next_visit
    Turn* path  # by depth
    int32_t* latest_turns  # by source, coded as `Visit.earlier`


cdef void open_split(Planner* planner, Py_ssize_t node, int depth, int side) noexcept nogil:
    cdef Visit* visit = planner.next_visit
    cdef const Turn* parent = planner.path + depth - 1
    cdef const Visit* earlier
    planner.next_visit += 1
    visit.step, visit.depth, visit.side = planner.steps.steps[node], depth, side
    cdef const Node* children = planner.nodes + visit.step.left
    # Halves cannot overflow. Children that no training row reached count alike.
    cdef double left = max(children[0].cover, 0.0) / 2, right = max(children[1].cover, 0.0) / 2
    if left + right == 0:
        left = right = 1
    visit.shares[0], visit.shares[1] = left / (left + right), right / (left + right)
    visit.is_leaf[0], visit.is_leaf[1] = children[0].feature < 0, children[1].feature < 0
    visit.earlier = planner.latest_turns[source_of_step(&visit.step)]
    visit.kept = 1
    if visit.earlier:
        earlier = planner.path[visit.earlier >> 1].visit
        visit.kept = earlier.kept * earlier.shares[visit.earlier & 1]
    planner.path[depth] = Turn(
        visit,
        0,
        parent.n_features + (visit.earlier == 0),
        parent.reach * parent.visit.shares[side] if depth > 1 else 1.0,
    )


cdef inline void add_leaf(
    const StepTable* steps, Py_ssize_t node, double reach, double* means
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(steps.leaf_width):
        means[i] += reach * steps.values[node * steps.leaf_width + i]


cdef int plan_tree(Planner* planner, Py_ssize_t root, double* means) noexcept nogil:
    """List a tree's splits, add its mean to `means`, and return the most features on a path."""
    cdef int depth = 1, most_features = 0, side
    cdef Turn* turn
    cdef Visit* visit
    if planner.nodes[root].feature < 0:
        add_leaf(planner.steps, root, 1, means)
        return 0
    open_split(planner, root, depth, 0)
    while depth:
        turn = planner.path + depth
        visit, side = turn.visit, turn.next_side
        turn.next_side += 1
        if side == 2:
            planner.latest_turns[source_of_step(&visit.step)] = visit.earlier
            (planner.next_visit - 1).closes += 1
            most_features = max(most_features, turn.n_features)
            depth -= 1
        elif visit.is_leaf[side]:
            add_leaf(planner.steps, visit.step.left + side, turn.reach * visit.shares[side], means)
        else:
            planner.latest_turns[source_of_step(&visit.step)] = 2 * depth + side
            depth += 1
            open_split(planner, visit.step.left + side, depth, side)
    return most_features


cdef class Plan:
    """The visits of some sound trees. `means` holds their cover-weighted mean, by output."""

    def __cinit__(self, trees not None, Py_ssize_t n_outputs, category_counts not None):
        self.steps, self.buffers = Steps(trees, category_counts), []
        self.means = np.zeros(n_outputs)
        cdef const StepTable* steps = &self.steps.table
        cdef PlanTable* table = &self.table
        cdef Py_ssize_t n_trees = steps.n_trees, n_nodes = len(trees.nodes), tree
        for tree in range(n_trees):
            if not 0 <= steps.outputs[tree] <= n_outputs - steps.leaf_width:
                raise ValueError(f"tree {tree} does not fit in {n_outputs} outputs")
            table.most_depth = max(table.most_depth, steps.depths[tree])

        cdef double* means = <double*> address(self.means, cnp.NPY_FLOAT64, n_outputs)
        cdef int64_t* starts = <int64_t*> allocate(self.buffers, n_trees + 1, sizeof(int64_t))
        cdef int32_t* n_points = <int32_t*> allocate(self.buffers, n_trees, sizeof(int32_t))
        cdef list scratch = []
        cdef Planner planner
        planner.steps = steps
        planner.nodes = <const Node*> address(trees.nodes, cnp.NPY_VOID, n_nodes)
        planner.next_visit = <Visit*> allocate(self.buffers, n_nodes // 2, sizeof(Visit))
        planner.path = <Turn*> allocate(scratch, table.most_depth + 1, sizeof(Turn))
        planner.latest_turns = <int32_t*> allocate(scratch, steps.n_sources, sizeof(int32_t))
        table.visits, table.starts, table.n_points = planner.next_visit, starts, n_points
        table.rules = <const double**> allocate(self.buffers, n_trees, sizeof(double*))
        for tree in range(n_trees):
            # With d features on a path, the integrand is a polynomial of degree d - 1.
            n_points[tree] = (
                plan_tree(&planner, steps.roots[tree], means + steps.outputs[tree]) + 1
            ) // 2
            starts[tree + 1] = planner.next_visit - table.visits
            table.most_points = max(table.most_points, n_points[tree])
            rule = gauss_rule(n_points[tree])
            self.buffers.append(rule)
            table.rules[tree] = <const double*> address(rule, cnp.NPY_FLOAT64, 2 * n_points[tree])
