from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from boostcore.engine.base.matrix import Matrix
from boostcore.engine.edges.edge_sample import Plan
from boostcore.engine.edges.thin_columns import Thin
from boostcore.engine.grow.settings import EdgeRule, ThresholdPlacement

_Edges = tuple[NDArray[np.float64], NDArray[np.int64], NDArray[np.bool_]]

class Distinct(NamedTuple):
    values: NDArray[np.float64]
    starts: NDArray[np.int64]
    overflowed: NDArray[np.bool_]
    has_missing: NDArray[np.bool_]

class Draft(NamedTuple):
    edges: NDArray[np.float64]
    starts: NDArray[np.int64]
    counts: NDArray[np.int32]
    has_missing: NDArray[np.bool_]
    thin: Thin

class LibraryEdges(NamedTuple):
    edges: NDArray[np.float64]
    starts: NDArray[np.int64]
    has_missing: NDArray[np.bool_]
    ranges: NDArray[np.float64]
    is_rare: NDArray[np.bool_]

def find_edges(
    matrix: Matrix,
    weights: NDArray[np.float64] | None,
    category_counts: NDArray[np.int32],
    max_bin: int,
    placement: ThresholdPlacement,
    threads: int,
) -> _Edges: ...
def find_library_edges(
    matrix: Matrix,
    weights: NDArray[np.float64] | None,
    category_counts: NDArray[np.int32],
    max_bin: int,
    rule: EdgeRule,
    threads: int,
) -> LibraryEdges: ...
def collect_values(
    matrix: Matrix,
    used: NDArray[np.bool_] | None,
    category_counts: NDArray[np.int32],
    max_bin: int,
    threads: int,
) -> Distinct: ...
def merge_values(parts: Sequence[Distinct], max_bin: int) -> Distinct: ...
def cut_edges(
    distinct: Distinct,
    matrix: Matrix,
    rows: NDArray[np.int64],
    weights: NDArray[np.float64] | None,
    plan: Plan | None,
    max_bin: int,
    placement: ThresholdPlacement,
    threads: int,
) -> Draft: ...
def finish_edges(draft: Draft) -> _Edges: ...
def room_for_edges(
    sizes: NDArray[np.int64], max_bin: int
) -> tuple[NDArray[np.float64], NDArray[np.int64], NDArray[np.int32], NDArray[np.bool_]]: ...
def pack_edges(
    edges: NDArray[np.float64], starts: NDArray[np.int64], counts: NDArray[np.int32]
) -> tuple[NDArray[np.float64], NDArray[np.int64]]: ...
