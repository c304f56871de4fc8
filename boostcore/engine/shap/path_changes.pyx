"""Saabas's attributions, which credit each split on a row's path with its change of the mean score.

A node's mean is that of the leaves below it, weighted by cover. A row's path is followed upwards
from its leaf, which the predictor has found.
"""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t

from boostcore.engine.base.node cimport Node
from boostcore.engine.predict.packed_nodes cimport allocate
from boostcore.engine.runtime.pointers cimport address, as_doubles, as_int32s, as_int64s
from boostcore.engine.runtime.threads cimport Team, count_tiles, make_team, raise_failure, run_tasks

import numpy as np

cnp.import_array()

cdef enum:
    TASK_ROWS = 64  # they take each tree together, while it is in the cache


# The edge above a node.
cdef struct Edge:
    int32_t parent  # counted from the tree's root
    int32_t feature  # the parent's


# One call of `path_changes`.
cdef struct PathJob:
    const int64_t* roots
    const int32_t* outputs
    Edge* edges  # by node
    double* means  # (nodes, width)
    Py_ssize_t width
    Py_ssize_t n_trees
    Py_ssize_t n_rows
    Py_ssize_t n_features
    Py_ssize_t n_outputs
    const int32_t* leaves  # (rows, trees)
    double* results  # (rows, features, outputs)


cdef void link_tree(PathJob* job, const Node* nodes, Py_ssize_t tree) noexcept nogil:
    """Fill in a tree's edges, and the means of its splits. Children follow their parents."""
    cdef Py_ssize_t root = job.roots[tree], width = job.width, node, left, i
    cdef double left_share, right_share
    cdef const double* below
    for node in reversed(range(root, job.roots[tree + 1])):
        if nodes[node].feature < 0:
            continue
        left = root + nodes[node].left
        job.edges[left] = job.edges[left + 1] = Edge(<int32_t> (node - root), nodes[node].feature)
        left_share, right_share = nodes[left].cover, nodes[left + 1].cover
        if left_share + right_share == 0:
            left_share = right_share = 1
        below = job.means + left * width
        for i in range(width):
            job.means[node * width + i] = (
                left_share * below[i] + right_share * below[width + i]
            ) / (left_share + right_share)


cdef void credit_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef PathJob job = (<const PathJob*> context)[0]
    cdef Py_ssize_t start = task * TASK_ROWS, width = job.width, tree, row, node, i
    cdef const double* means
    cdef double* credits
    cdef Edge edge
    for tree in range(job.n_trees):
        means = job.means + job.roots[tree] * width
        for row in range(start, min(start + TASK_ROWS, job.n_rows)):
            node = job.leaves[row * job.n_trees + tree]
            while node:
                edge = job.edges[job.roots[tree] + node]
                credits = job.results + (row * job.n_features + edge.feature) * job.n_outputs
                credits += job.outputs[tree]
                for i in range(width):
                    credits[i] += means[node * width + i] - means[edge.parent * width + i]
                node = edge.parent


def path_changes(
    trees not None, leaves not None, Py_ssize_t n_features, Py_ssize_t n_outputs, int threads
):
    """Return rows by features by outputs. The trees and the rows' `leaves` are trusted."""
    cdef Py_ssize_t n_nodes = len(trees.nodes), tree
    cdef const Node* nodes = <const Node*> address(trees.nodes, cnp.NPY_VOID, n_nodes)
    cdef list buffers = []
    cdef PathJob job
    job.n_rows, job.n_trees, job.width = len(leaves), len(trees), trees.leaf_width
    job.n_features, job.n_outputs = n_features, n_outputs
    means, results = trees.values.copy(), np.zeros((job.n_rows, n_features, n_outputs))
    job.roots = as_int64s(trees.starts, job.n_trees + 1)
    job.outputs = as_int32s(trees.outputs, job.n_trees)
    job.edges = <Edge*> allocate(buffers, n_nodes, sizeof(Edge))
    job.means = as_doubles(means, n_nodes * job.width)
    job.leaves = as_int32s(leaves, job.n_rows * job.n_trees)
    job.results = as_doubles(results, results.size)
    cdef Py_ssize_t n_tasks = count_tiles(job.n_rows, TASK_ROWS)
    cdef Team team = make_team(min(threads, n_tasks))
    with nogil:
        for tree in range(job.n_trees):
            link_tree(&job, nodes, tree)
        run_tasks(&team, credit_task, &job, n_tasks)
    raise_failure(&team)
    return results
