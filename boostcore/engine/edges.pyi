from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from boostcore.engine.matrix import Matrix
from boostcore.engine.settings import Convention

SAMPLE_KEY: int

class Distinct(NamedTuple):
    values: NDArray[np.float64]
    starts: NDArray[np.int64]
    overflowed: NDArray[np.bool_]
    has_missing: NDArray[np.bool_]

def find_edges(
    matrix: Matrix,
    weights: NDArray[np.float64] | None,
    category_counts: NDArray[np.int32],
    max_bin: int,
    convention: Convention,
    threads: int,
) -> tuple[NDArray[np.float64], NDArray[np.int64], NDArray[np.bool_]]: ...
def sample_share(n_used: int, max_bin: int) -> float: ...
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
    max_bin: int,
    convention: Convention,
    threads: int,
) -> tuple[NDArray[np.float64], NDArray[np.int64], NDArray[np.bool_]]: ...
def room_for_edges(
    sizes: NDArray[np.int64], max_bin: int
) -> tuple[NDArray[np.float64], NDArray[np.int64], NDArray[np.int32], NDArray[np.bool_]]: ...
def pack_edges(
    edges: NDArray[np.float64], starts: NDArray[np.int64], counts: NDArray[np.int32]
) -> tuple[NDArray[np.float64], NDArray[np.int64]]: ...
