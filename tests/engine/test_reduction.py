"""Machines, played by threads, must grow the tree of one machine."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from boostcore.engine.base.matrix import Matrix
from boostcore.engine.edges.bin_edges import find_edges
from boostcore.engine.grow.builder import TreeBuilder
from boostcore.engine.hist.blocks import BinnedBlocks
from boostcore.engine.runtime.cluster import Cluster
from tests.engine.reference import bytes_of
from tests.engine.test_large_trees import N_ROWS, VARIANTS, grown, mixed_table


class Threads(Cluster):
    def __init__(self, rank, board, barrier):
        self.rank, self.size, self.board, self.barrier = rank, len(board), board, barrier

    def add(self, words):
        self.board[self.rank] = words
        self.barrier.wait()
        total = sum(self.board)
        self.barrier.wait()
        return total


def grow_part(variant, rows, cluster):
    X, counts, gradients, hessians, active = mixed_table()
    counts, threads = np.int32(counts), 1 + cluster.rank
    edges = find_edges(Matrix(X), None, counts, 256, "below_upper", 1)
    blocks = BinnedBlocks(Matrix(X[rows]), *edges, counts, threads, plain=True)
    active = active[rows] if variant == "sampled" else None
    builder = TreeBuilder(blocks, VARIANTS[variant], threads, cluster)
    return builder.grow(gradients[rows], hessians[rows], key=7, active=active)


@pytest.mark.parametrize("variant", VARIANTS)
def test_uneven_and_empty_parts_give_the_same_bytes(variant):
    parts = [slice(0, 777), slice(0, 0), slice(777, N_ROWS)]
    board, barrier = [None] * 3, threading.Barrier(3, timeout=60)
    clusters = [Threads(rank, board, barrier) for rank in range(3)]
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(grow_part, [variant] * 3, parts, clusters))
    assert set(map(bytes_of, results)) == {bytes_of(grown(variant)[0])}


def test_what_the_cluster_raises_reaches_the_caller():
    barrier = threading.Barrier(2)
    barrier.abort()
    with pytest.raises(threading.BrokenBarrierError):
        grow_part("plain", slice(0, 100), Threads(0, [None] * 2, barrier))
